#include "models/run/schedule.h"

#include <map>

#include "models/core/wire_time.h"

namespace fmsim::models {

Schedule::Schedule(const NetworkSpec& spec, std::vector<bool> destinations, Time start, sim::Team& team)
    : spec_(spec), destinations_(std::move(destinations)), topology_(spec), routes_(first_routes(start, team)) {
    for (; link_time(next_link_change_) < start; ++next_link_change_) topology_.apply(spec.changes[next_link_change_]);
}

Routes Schedule::first_routes(Time start, sim::Team& team) {
    if (spec_.changes.empty()) return {topology_, destinations_, &team};
    known_.emplace(topology_);
    follow_routes(start);
    return {*known_, destinations_, &team};
}

bool Schedule::follow_routes(Time time) {
    bool differs = false;
    for (; route_time(next_route_change_) < time; ++next_route_change_) {
        const LinkChange& change = spec_.changes[next_route_change_];
        const bool matters = change.kind != LinkChange::Kind::set || spec_.routing.metric != Metric::hops;
        differs |= known_->apply(change) && matters;
    }
    return differs;
}

std::vector<sim::Channel> channels_of(const NetworkSpec& spec) {
    std::vector<sim::Channel> channels;
    channels.reserve(spec.links.size());
    const auto least_delay = [&](ProfilePair profiles) {
        return std::min(spec.profiles[profiles[0]].delay, spec.profiles[profiles[1]].delay);
    };
    for (const LinkSpec& link : spec.links) channels.push_back({link.a, link.b, least_delay(link.profiles)});
    for (const LinkChange& change : spec.changes) {
        Time& delay = channels[change.link].delay;
        if (change.kind == LinkChange::Kind::set) delay = std::min(delay, least_delay(change.profiles));
    }
    return channels;
}

std::vector<double> capacities_in_bytes(const NetworkSpec& spec, Time end) {
    std::vector<double> capacities;
    capacities.reserve(2 * spec.links.size());
    for (PortId port = 0; port < 2 * spec.links.size(); ++port)
        capacities.push_back(bytes_in(end, spec.profile_of(port).rate));
    std::map<PortId, BitRate> rates;
    for (const LinkChange& change : spec.changes) {
        if (change.at >= end || change.kind != LinkChange::Kind::set) continue;
        for (const PortId port : {2 * change.link, 2 * change.link + 1}) {
            BitRate& rate = rates.try_emplace(port, spec.profile_of(port).rate).first->second;
            capacities[port] -= bytes_in(end - change.at, rate);
            rate = spec.profiles[change.profiles[port % 2]].rate;
            capacities[port] += bytes_in(end - change.at, rate);
        }
    }
    return capacities;
}

}  // namespace fmsim::models
