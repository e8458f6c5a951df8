// Admission to a switch's shared buffer, and when that calls for a PFC pause.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "models/spec.h"

namespace fmsim::models {

/// What one class of one port has brought into its switch's buffer.
struct IngressAccount {
    std::uint64_t shared_bytes = 0;
    std::uint64_t headroom_bytes = 0;
    std::uint64_t headroom_limit = 0;
    /// The neighbour has been told to pause, and not yet to resume.
    bool pausing = false;

    std::uint64_t bytes() const { return shared_bytes + headroom_bytes; }
};

/// The packet memory of one switch, with dynamic thresholds (Choudhury and Hahne, 1998): a port may use a share of
/// what is still free. A packet takes room while it waits, not while it is being sent.
struct SharedBuffer {
    /// Without the ports' headroom.
    std::uint64_t capacity = 0;
    double alpha = 0;
    std::uint64_t used = 0;

    /// For a packet that no pause can hold back. Returns false if it must be dropped.
    bool admit_lossy(std::uint32_t bytes, std::uint64_t egress_bytes) {
        if (egress_bytes + bytes > capacity - used) return false;
        used += bytes;
        return true;
    }

    bool admit_lossless(std::uint32_t bytes, IngressAccount& from) {
        const bool has_headroom = from.headroom_bytes + bytes <= from.headroom_limit;
        if (bytes <= capacity - used && !(from.pausing && has_headroom)) {
            used += bytes;
            from.shared_bytes += bytes;
            return true;
        }
        if (has_headroom) from.headroom_bytes += bytes;
        return has_headroom;
    }

    void release_lossless(std::uint32_t bytes, IngressAccount& from) {
        const std::uint64_t from_headroom = std::min<std::uint64_t>(bytes, from.headroom_bytes);
        from.headroom_bytes -= from_headroom;
        from.shared_bytes -= bytes - from_headroom;
        used -= bytes - from_headroom;
    }

    bool should_pause(const IngressAccount& from) const {
        return !from.pausing && (from.headroom_bytes > 0 || from.shared_bytes > pause_threshold());
    }
    bool should_resume(const IngressAccount& from) const {
        return from.pausing && from.headroom_bytes == 0 &&
               (from.shared_bytes == 0 || from.shared_bytes + resume_gap_bytes <= pause_threshold());
    }

private:
    static constexpr std::uint64_t resume_gap_bytes = 3000;

    std::uint64_t pause_threshold() const {
        return static_cast<std::int64_t>(alpha * static_cast<double>(static_cast<std::int64_t>(capacity - used)));
    }
};

inline constexpr std::uint32_t pause_frame_bytes = 64;

/// The largest packet of any flow, without a link's overhead.
std::uint32_t largest_packet_bytes(const NetworkSpec& spec);

/// By port: the most that can still arrive in one class after it decides to pause its neighbour, whatever the schedule
/// makes of the link.
std::vector<std::uint64_t> headroom_bytes(const NetworkSpec& spec);

/// By switch profile: the least buffer that holds the headroom of every port and lossless class of the switch that
/// needs most.
std::vector<std::uint64_t> pause_headroom_by_profile(const NetworkSpec& spec);

/// A packet has 16 bits for the port by which it came.
inline constexpr std::size_t max_pfc_ports = Packet::pulled;

}  // namespace fmsim::models
