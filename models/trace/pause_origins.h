#pragma once

#include <deque>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "models/trace/flow_keys.h"

namespace fmsim::models {

/// Why a port was paused.
struct PauseOrigin {
    /// See PauseOrigins::chain.
    std::uint32_t chain;
    /// The bytes that waited at the chain's last port, by flow. Never empty.
    std::shared_ptr<const std::map<FlowKey, std::uint64_t>> waiting;
};

/// Follows the pauses of one traffic class to where they began. A switch pauses a neighbour for the port at which most
/// of that neighbour's bytes wait. If a pause has held up that port's queue, the cause lies where that pause's does.
class PauseOrigins {
public:
    void on_buffered(PortId upstream, PortId port, FlowKey flow, std::int64_t bytes);
    /// A packet that came to the port at `came_at` leaves it.
    void on_departure(PortId port, Time came_at);
    /// A frame is sent that will pause `port` at `arrival`, unless the link fails.
    void on_frame(PortId port, Time arrival);
    const PauseOrigin& on_pause(PortId port, Time now);
    void on_pause_end(PortId port, Time now) { ports_[port].paused_until = now; }

    /// From the paused port to the congested one.
    const std::vector<PortId>& chain(std::uint32_t number) const { return *chains_[number]; }

private:
    struct PortState {
        /// What it has sent that waits in the next switch, by the port there.
        std::map<PortId, std::uint64_t> bytes_beyond;
        std::map<FlowKey, std::uint64_t> waiting;
        /// When the packet came that left last. None that waits is older.
        Time queued_since{};
        std::deque<std::pair<Time, PauseOrigin>> frames_under_way;
        /// Of its latest pause.
        PauseOrigin origin{};
        Time paused_until{};
    };

    PauseOrigin origin_for(PortId port);
    std::uint32_t number_of(std::vector<PortId> chain);

    std::unordered_map<PortId, PortState> ports_;
    std::map<std::vector<PortId>, std::uint32_t> numbers_;
    std::vector<const std::vector<PortId>*> chains_;
};

}  // namespace fmsim::models
