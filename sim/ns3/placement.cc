#include "sim/ns3/placement.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ns3/channel-list.h>
#include <ns3/channel.h>
#include <ns3/csma-net-device.h>
#include <ns3/node-list.h>
#include <ns3/node.h>
#include <ns3/nstime.h>
#include <ns3/point-to-point-net-device.h>

#include <algorithm>
#include <optional>

#include "sim/partition.h"

namespace fmsim::sim::adapter {
namespace {

bool is_a(const ns3::Object& object, const char* type) { return object.GetInstanceTypeId().GetName() == type; }

/// Zero for a channel that cannot be cut: every other kind schedules closures on its receivers.
Time delay_to_cut(const ns3::Channel& channel) {
    if (!is_a(channel, "ns3::PointToPointChannel")) return Time{0};
    ns3::TimeValue delay;
    channel.GetAttribute("Delay", delay);
    return Time{delay.Get().GetTimeStep()};
}

std::vector<Channel> find_channels() {
    std::vector<Channel> channels;
    std::vector<std::optional<std::uint32_t>> first_node(ns3::ChannelList::GetNChannels());
    std::optional<std::uint32_t> first_without_channel;
    for (std::uint32_t id = 0; id < ns3::NodeList::GetNNodes(); ++id) {
        const auto node = ns3::NodeList::GetNode(id);
        for (std::uint32_t index = 0; index < node->GetNDevices(); ++index) {
            const auto device = node->GetDevice(index);
            if (is_a(*device, "ns3::LoopbackNetDevice")) continue;
            // Some radios, such as LTE's, do not tell their channel, so all such devices count as sharing one.
            const auto channel = device->GetChannel();
            auto& first = channel ? first_node[channel->GetId()] : first_without_channel;
            if (first) channels.push_back({*first, id, channel ? delay_to_cut(*channel) : Time{0}, 1});
            if (!first) first = id;
        }
    }
    return channels;
}

/// The traffic is unknown before the run. An application's sockets cost more than forwarding does.
std::vector<double> guess_load() {
    std::vector<double> load;
    for (auto node = ns3::NodeList::Begin(); node != ns3::NodeList::End(); ++node)
        load.push_back((*node)->GetNDevices() + 4.0 * (*node)->GetNApplications());
    return load;
}

template <class Device>
void silence_if_a(ns3::NetDevice& device, const char* type) {
    if (is_a(device, type))
        static_cast<Device&>(device).m_snifferTrace = static_cast<Device&>(device).m_promiscSnifferTrace = {};
}

}  // namespace

Placement Placement::of_nodes(Team& team) {
    Placement placement{std::vector<std::int32_t>(ns3::NodeList::GetNNodes()), std::vector(team.size(), never)};
    if (team.size() == 1) return placement;

    const auto channels = find_channels();
    if (team.rank() == 0) placement.rank_of = partition(guess_load(), channels, team.size());
    team.broadcast_in_place(std::as_writable_bytes(std::span(placement.rank_of)));

    for (const Channel& channel : channels) {
        const int a = placement.rank_of[channel.a];
        const int b = placement.rank_of[channel.b];
        if (a == b) continue;
        placement.longest_cut = std::max(placement.longest_cut, channel.delay);
        if (a != team.rank() && b != team.rank()) continue;
        Time& lookahead = placement.lookahead_to[a == team.rank() ? b : a];
        lookahead = std::min(lookahead, channel.delay);
    }
    return placement;
}

void Placement::silence_captures(int rank) const {
    for (std::uint32_t id = 0; id < rank_of.size(); ++id) {
        if (rank_of[id] == rank) continue;
        for (const auto& device : ns3::NodeList::GetNode(id)->m_devices) {
            silence_if_a<ns3::PointToPointNetDevice>(*device, "ns3::PointToPointNetDevice");
            silence_if_a<ns3::CsmaNetDevice>(*device, "ns3::CsmaNetDevice");
        }
    }
}

std::string Placement::describe() const {
    std::vector<std::vector<std::string>> runs(lookahead_to.size());
    for (std::size_t first = 0, last = 0; first < rank_of.size(); first = ++last) {
        while (last + 1 < rank_of.size() && rank_of[last + 1] == rank_of[first]) ++last;
        runs[rank_of[first]].push_back(first == last ? fmt::format("{}", first) : fmt::format("{}-{}", first, last));
    }
    std::vector<std::string> ranks;
    for (const auto& own : runs)
        ranks.push_back(fmt::format("rank {} runs {} {}", ranks.size(), own.empty() ? "no" : "nodes",
                                    own.empty() ? "node" : fmt::format("{}", fmt::join(own, ", "))));
    return fmt::format("{}", fmt::join(ranks, "; "));
}

}  // namespace fmsim::sim::adapter
