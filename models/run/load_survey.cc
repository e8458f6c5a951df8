#include "models/run/load_survey.h"

#include "sim/plain_bytes.h"

namespace fmsim::models {
namespace {

/// In a key: the rest is a node, and not a port.
constexpr std::uint32_t node_bit = 0x80000000;
/// A packet costs its ends about this much more than a switch on its way.
constexpr double host_weight = 2;

struct Count {
    std::uint32_t key;
    std::uint32_t amount;
};

}  // namespace

void LoadSurvey::for_each_count(auto visit) const {
    const RankContext& context = rank_.context;
    for (NodeId node = 0; node < context.spec.nodes.size(); ++node) {
        if (context.owns(node)) visit(node_bit | node, context.events_sent(node));
    }
    Ports& ports = rank_.forwarding.ports;
    for (const Port& port : ports.all()) visit(ports.id_of(port), static_cast<std::uint32_t>(port.packets));
}

void LoadSurvey::begin() {
    at_start_.clear();
    for_each_count([&](std::uint32_t, std::uint32_t count) { at_start_.push_back(count); });
}

sim::Bytes LoadSurvey::report() const {
    sim::Bytes report;
    auto before = at_start_.begin();
    for_each_count([&](std::uint32_t key, std::uint32_t count) {
        if (const std::uint32_t amount = count - *before++) sim::append_plain(report, Count{key, amount});
    });
    return report;
}

void LoadSurvey::add(std::span<const std::byte> report, const NetworkSpec& spec, std::span<double> load,
                     std::span<sim::Channel> links) {
    // Half of an event's cost is put down to its sender, and half to the node that it comes to.
    const auto charge = [&](NodeId node, double events) {
        load[node] += events / 2 * (spec.nodes[node] == Role::host ? host_weight : 1);
    };
    sim::for_each_plain<Count>(report, [&](const Count& count) {
        if (count.key & node_bit) return charge(count.key ^ node_bit, count.amount);
        charge(spec.peer_of(count.key), count.amount);
        links[count.key / 2].traffic += count.amount;
    });
}

}  // namespace fmsim::models
