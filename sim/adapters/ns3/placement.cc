#include "sim/adapters/ns3/placement.h"

#include <ns3/application.h>
#include <ns3/channel-list.h>
#include <ns3/channel.h>
#include <ns3/net-device.h>
#include <ns3/node-list.h>
#include <ns3/node.h>
#include <ns3/nstime.h>

#include <algorithm>
#include <optional>

#include "sim/adapters/bytes.h"
#include "sim/adapters/rank.h"
#include "sim/partition.h"

namespace fmsim::sim::adapters {
namespace {

std::string type_of(const ns3::Object& object) { return object.GetInstanceTypeId().GetName(); }

/// Zero for a channel that cannot be cut: every other kind schedules closures on its receivers.
Time delay_to_cut(const ns3::Channel& channel) {
    if (type_of(channel) != "ns3::PointToPointChannel") return Time{0};
    ns3::TimeValue delay;
    channel.GetAttribute("Delay", delay);
    return Time{delay.Get().GetTimeStep()};
}

std::vector<Channel> find_channels() {
    std::vector<Channel> channels;
    const auto join = [&](std::optional<std::uint32_t>& first, std::uint32_t node, Time delay) {
        if (first && *first != node) channels.push_back({*first, node, delay, 1});
        if (!first) first = node;
    };
    std::vector<std::optional<std::uint32_t>> first_node(ns3::ChannelList::GetNChannels());
    // LTE's radios do not tell their channel, and the applications of its core network call each other.
    std::optional<std::uint32_t> first_without_channel;
    for (std::uint32_t id = 0; id < ns3::NodeList::GetNNodes(); ++id) {
        const auto node = ns3::NodeList::GetNode(id);
        for (std::uint32_t index = 0; index < node->GetNDevices(); ++index) {
            const auto device = node->GetDevice(index);
            if (const auto channel = device->GetChannel())
                join(first_node[channel->GetId()], id, delay_to_cut(*channel));
            else if (type_of(*device) != "ns3::LoopbackNetDevice")
                join(first_without_channel, id, Time{0});
        }
        for (std::uint32_t index = 0; index < node->GetNApplications(); ++index)
            if (type_of(*node->GetApplication(index)).starts_with("ns3::Epc")) join(first_without_channel, id, Time{0});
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

}  // namespace

Placement Placement::of_nodes() {
    const std::vector<Channel> channels = find_channels();
    const char* const uncut = "the network has no point-to-point link with a delay at which it could be cut";
    if (std::ranges::none_of(channels, [](const Channel& channel) { return channel.delay > Time{0}; }))
        fall_back(uncut);

    Rank& rank = Rank::get();
    std::string own;
    if (rank.team().rank() == 0)
        for (const std::int32_t place : partition(guess_load(), channels, rank.team().size())) own += bytes_of(place);
    const auto texts = rank.meet("places " + std::to_string(ns3::NodeList::GetNNodes()) + " nodes", own);
    Placement placement;
    for (Reader places(texts.front()); !places.empty();) placement.rank_of.push_back(places.take<std::int32_t>());

    Time lookahead = never;
    for (const Channel& channel : channels)
        if (placement.rank_of[channel.a] != placement.rank_of[channel.b])
            lookahead = std::min(lookahead, channel.delay);
    if (lookahead == never || lookahead <= Time{0}) fall_back(uncut);
    placement.lookahead = lookahead.count();
    return placement;
}

}  // namespace fmsim::sim::adapters
