#include "models/run/schedule.h"

namespace fmsim::models {

Schedule::Schedule(const NetworkSpec& spec, const Destinations& destinations, Time start)
    : spec_(spec), topology_(spec), routes_(Routes::unsearched(known_at(start), destinations)) {
    for (; link_time(next_link_change_) < start; ++next_link_change_) topology_.apply(spec.changes[next_link_change_]);
    for (std::uint32_t change = 0; change < spec.changes.size(); ++change) {
        if (routes_.may_need_repairs(spec.changes[change].link)) costly_changes_.push_back(change);
    }
}

Topology Schedule::known_at(Time start) {
    Topology known = topology_;
    for (; route_time(next_route_change_) < start; ++next_route_change_) known.apply(spec_.changes[next_route_change_]);
    return known;
}

bool Schedule::repair_some(Time now) {
    for (; route_time(next_route_change_) == now; ++next_route_change_)
        routes_.follow(spec_.changes[next_route_change_]);
    return routes_.repair_some();
}

Time Schedule::end_of_round() const {
    const std::size_t next = std::ranges::lower_bound(costly_changes_, next_route_change_) - costly_changes_.begin();
    const std::size_t last = next + routes_.changes_repaired_soon() - 1;
    return last < costly_changes_.size() ? route_time(costly_changes_[last]) : sim::never;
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
