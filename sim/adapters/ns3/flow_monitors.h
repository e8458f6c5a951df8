// FlowMonitor on several ranks. Its own code keeps the books on each, while a packet's record follows the packet across
// cut links. Whenever the program looks, the books of all ranks are added up and shown in their place.
#pragma once

#include <cstdint>
#include <functional>

namespace ns3 {
class Packet;
}

namespace fmsim::sim::adapters::flow_monitors {

/// What a monitor remembers of a packet on its way.
struct Record {
    std::int32_t monitor = -1;  ///< Negative if none knows the packet.
    std::uint32_t flow = 0;
    std::uint32_t packet = 0;
    std::uint32_t times_forwarded = 0;
    std::int64_t first_seen = 0;
    std::int64_t last_seen = 0;
};

/// Before each run. Keeps this rank's copies of other ranks' nodes from counting packets.
void prepare(const std::function<bool(std::uint32_t)>& is_foreign);

Record release(const ns3::Packet& packet);
void adopt(const Record& record);
/// Flows are numbered in the order of the events that began them. This corrects those since the last call.
void renumber(const std::function<std::uint64_t(std::uint64_t)>& final_number);

/// On all ranks together. The monitors then hold the whole network's figures, with flows numbered as on one rank.
void look();
/// The next look must add the books up again.
void outdate_totals();
/// Gives the monitors this rank's own books back, if the totals are showing.
void hide_totals();
/// The same, but only during `work`.
void with_own_books(const std::function<void()>& work);
void forget();

}  // namespace fmsim::sim::adapters::flow_monitors
