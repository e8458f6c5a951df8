#include "models/run/schedule.h"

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

}  // namespace fmsim::models
