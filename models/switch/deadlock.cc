#include "models/switch/deadlock.h"

#include <algorithm>
#include <map>
#include <set>

namespace fmsim::models {
namespace {

std::vector<PortId> cycle_in_class(std::span<const PauseFact> facts) {
    std::set<PortId> silent;
    for (const PauseFact& fact : facts) {
        if (fact.kind == PauseFact::silent) silent.insert(fact.port);
    }
    std::map<PortId, std::set<PortId>> stuck;
    for (const PauseFact& fact : facts) {
        if (fact.kind == PauseFact::waits_for && silent.contains(fact.port)) stuck[fact.port].insert(fact.blocker);
    }
    const auto may_move = [&](const auto& entry) {
        return std::ranges::any_of(entry.second, [&](PortId blocker) { return !stuck.contains(blocker); });
    };
    while (std::erase_if(stuck, may_move)) {
    }
    if (stuck.empty()) return {};
    std::vector<PortId> walk;
    PortId port = stuck.begin()->first;
    for (; std::ranges::find(walk, port) == walk.end(); port = *stuck[port].begin()) walk.push_back(port);
    return {std::ranges::find(walk, port), walk.end()};
}

}  // namespace

std::vector<PortId> find_pause_cycle(std::span<const PauseFact> facts) {
    std::map<std::uint32_t, std::vector<PauseFact>> by_class;
    for (const PauseFact& fact : facts) by_class[fact.slot].push_back(fact);
    for (const auto& [slot, of_class] : by_class) {
        if (std::vector<PortId> cycle = cycle_in_class(of_class); !cycle.empty()) return cycle;
    }
    return {};
}

}  // namespace fmsim::models
