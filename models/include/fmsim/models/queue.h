#pragma once

#include <fmsim/models/model_type.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace fmsim::models {

/// An amount of waiting packets, the one being sent apart. Bytes are those on the wire.
struct Backlog {
    std::uint64_t packets = 0;
    std::uint64_t bytes = 0;

    std::uint64_t in_units_of(QueueSize size) const { return size.in_packets ? packets : bytes; }
};

struct QueuedPacket {
    std::uint64_t flow_hash;  ///< The same for all packets of one direction of a flow.
    std::uint32_t bytes;
    bool ecn_capable;
    Time arrived;
};

/// The port that a queue serves. The port owns the packets, in first-in first-out lanes.
class QueueContext : public Context {
public:
    virtual Backlog backlog() const = 0;
    virtual Backlog backlog(std::uint32_t lane) const = 0;
    virtual BitRate rate() const = 0;
    /// When the last packet sent so far is, or was, off the port.
    virtual Time busy_until() const = 0;

    /// What the queue keeps for one lane, as a `T{}` at first. It takes memory only once it is asked for, and
    /// checkpoints hold its bytes. A queue uses one type for all its lanes.
    template <class T>
    T& lane_state(std::uint32_t lane) {
        static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= 8);
        static const T fresh{};
        return *static_cast<T*>(lane_bytes(lane, &fresh, sizeof fresh));
    }

protected:
    ~QueueContext() = default;
    virtual void* lane_bytes(std::uint32_t lane, const void* fresh, std::size_t bytes) = 0;
};

/// Marking a packet that is not ECN-capable drops it.
enum class Verdict { pass, mark, drop };

/// Derive from this as from CongestionControl. One object serves one traffic class in one direction of a link.
struct Queue : Model {
    static constexpr std::uint32_t lanes = 1;
    static constexpr std::uint32_t no_lane = 0xffffffff;

    /// Whether this configuration marks packets. If not, the port gives its default marks.
    bool marks() const { return false; }

    /// Judges an arriving packet, which the backlog does not count yet. The port applies the limit afterwards.
    Verdict admit(const QueuedPacket&, QueueContext&) { return Verdict::pass; }
    /// The lane of an admitted packet.
    std::uint32_t classify(const QueuedPacket&, QueueContext&) { return 0; }
    /// When an arriving packet does not fit: the lane whose oldest packet makes room, or `no_lane` to drop the new one.
    std::uint32_t evict(QueueContext&) { return no_lane; }
    /// The lane to send from, which must not be empty. Called only while a packet waits.
    std::uint32_t pick(QueueContext&) { return 0; }
    /// Judges the packet just taken from `lane`, which the backlog no longer counts. A drop leads to another pick.
    Verdict release(const QueuedPacket&, std::uint32_t /*lane*/, QueueContext&) { return Verdict::pass; }
};

struct QueueType : StatefulType {
    std::uint32_t lanes;
    bool (*marks)(const void* state);
    Verdict (*admit)(void* state, const QueuedPacket&, QueueContext&);
    std::uint32_t (*classify)(void* state, const QueuedPacket&, QueueContext&);
    std::uint32_t (*evict)(void* state, QueueContext&);
    std::uint32_t (*pick)(void* state, QueueContext&);
    Verdict (*release)(void* state, const QueuedPacket&, std::uint32_t lane, QueueContext&);
};

}  // namespace fmsim::models
