#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "fm/gm/fabric/gm.h"
#include "fm/gm/fabric/wire.h"

namespace fmsim::fm::gm {

struct PortName {
    unsigned node, port;
    auto operator<=>(const PortName&) const = default;
};

struct Callback {
    gm_send_completion_callback_t function;
    void* context;
};

struct Send {
    std::span<const std::byte> bytes;
    unsigned size;
    Callback callback;
};

struct Completion {
    Callback callback;
    gm_status_t status;
};

struct Buffer {
    std::byte* bytes;
    unsigned tag;
};

struct Arrival {
    PortName from;
    unsigned priority, size;
    std::uint32_t length;
    Buffer buffer;
};

/// What a Myrinet NIC's firmware does: it cuts messages into packets, finds each message a buffer of its size and
/// priority, and tells the sender how that went. libfabric alone would let sizes overtake each other, store messages
/// without a buffer in unbounded memory, and report success for both.
///
/// The receiver decides that a message has failed, so a failed message never arrives, and a receiver that is merely
/// busy fails none.
class Delivery {
public:
    static constexpr unsigned size_classes = 32;

    explicit Delivery(const FabricOptions& options);

    const Wire::Address& address() const { return wire_->address(); }
    /// Every port adds the same peers in the same order, itself included.
    void add_peer(PortName name, const Wire::Address& address);

    void set_acceptable_sizes(unsigned priority, gm_size_t mask) { acceptable_[priority] = mask; }
    void provide(unsigned priority, unsigned size, Buffer buffer) { buffers_[priority][size].push_back(buffer); }
    void send(PortName to, unsigned priority, const Send& send);
    /// Restarts a path after a failed send; `drop` fails the sends that wait on it. False if no send has failed.
    bool thaw(PortName to, unsigned priority, bool drop);

    /// Does a bounded amount of work, which may add to `arrivals` and `completions`.
    void advance();
    /// Tells the peers that the port is closed, and waits briefly for that to leave.
    void close();

    std::deque<Arrival> arrivals;
    std::deque<Completion> completions;

private:
    using Clock = std::chrono::steady_clock;

    /// A receiver's account of one path. Every packet in the other direction carries it.
    struct Receipt {
        std::uint32_t packets = 0;   ///< Stored or discarded.
        std::uint32_t messages = 0;  ///< Stored whole.
        std::uint16_t failures = 0;
        std::uint16_t last_failure = GM_SUCCESS;
    };
    enum class Kind : std::uint16_t { data, receipt, closed };
    struct Header {
        std::uint32_t sender;
        std::uint32_t message_length;
        std::array<Receipt, GM_NUM_PRIORITIES> receipts;
        Kind kind;
        std::uint16_t priority, size;
        std::uint16_t failures_known;  ///< Packets sent before the sender knew of a failure are discarded.
    };
    static_assert(sizeof(Header) == 40 && std::has_unique_object_representations_v<Header>);

    struct Outgoing {
        std::deque<Send> sends;
        std::size_t next_send = 0, next_byte = 0;
        std::uint32_t packets_sent = 0;
        Receipt receipt;
        bool frozen = false;
    };
    struct Incoming {
        Receipt receipt;
        std::optional<Buffer> buffer;  ///< Of the message in progress.
        std::uint32_t filled = 0;
        std::deque<std::vector<std::byte>> held;  ///< Packets behind a message that has no buffer yet.
        Clock::time_point held_since;
    };
    struct Peer {
        PortName name;
        std::size_t on_wire = 0;
        gm_status_t reachability = GM_SUCCESS;
        std::array<Outgoing, GM_NUM_PRIORITIES> out;
        std::array<Incoming, GM_NUM_PRIORITIES> in;
        bool owed_receipt = false, active = false, contacted = false;
    };

    Peer& peer_named(PortName name);
    void activate(Peer& peer);
    void note_unreachable_peers();
    /// Returns whether the peer has more to do.
    bool serve(Peer& peer);

    bool transmit(Peer& peer, Header header, std::span<const std::byte> payload = {});
    void transmit_sends(Peer& peer, unsigned priority);
    void apply(Outgoing& path, const Receipt& receipt);
    void finish_first_send(Outgoing& path, gm_status_t status);

    void take(std::span<const std::byte> packet);
    /// Returns false if the packet has to wait for a buffer.
    bool store(Peer& peer, std::span<const std::byte> packet, bool out_of_time);
    void store_held(Peer& peer, Incoming& path);

    std::unique_ptr<Wire> wire_;
    Clock::duration send_timeout_;
    std::uint32_t own_index_ = 0;
    std::map<PortName, Peer> peers_;
    std::vector<Peer*> by_index_;
    std::deque<Peer*> active_;  ///< Peers with packets to send, store or report.
    std::array<gm_size_t, GM_NUM_PRIORITIES> acceptable_{~gm_size_t{0}, ~gm_size_t{0}};
    std::array<std::array<std::vector<Buffer>, size_classes>, GM_NUM_PRIORITIES> buffers_;
};

}  // namespace fmsim::fm::gm
