#pragma once

#include <ns3/packet.h>
#include <ns3/point-to-point-net-device.h>

#include "sim/adapters/ns3/event_queue.h"

namespace fmsim::sim::adapters {

/// Packets on their way between ranks.
class CutLinks {
public:
    void add(const EventKey& arrival, const ns3::PointToPointNetDevice& device, const ns3::Packet& packet);
    /// The time at which the first of those added arrives.
    std::uint64_t earliest() const { return earliest_; }
    /// Those added since the last call, for all ranks to `receive`.
    std::string take();
    /// Schedules the arrival of each packet for one of this rank's nodes.
    void receive(std::string_view batch, const std::function<std::uint64_t(std::uint64_t)>& final_number,
                 EventQueue& events);

private:
    std::string batch_;
    std::uint64_t earliest_ = ~std::uint64_t{0};
    std::uint16_t types_told_ = 0;
    std::vector<std::uint32_t> aligned_;  ///< ns-3 reads and writes a serialised packet in words.
};

}  // namespace fmsim::sim::adapters
