#include "models/run/schedule.h"

namespace fmsim::models {

Schedule::Schedule(const NetworkSpec& spec, const Destinations& destinations, Time start)
    : spec_(spec),
      links_(spec),
      known_(spec),
      topology_(spec),
      routes_(Routes::unsearched(known_at(start), destinations)) {
    while (links_.time() < start) topology_.apply(links_.take());
    find_costly_changes();
}

Topology Schedule::known_at(Time time) {
    Topology known = topology_.as_at_start();
    for (known_ = ChangeCursor(spec_); converged(known_.time()) < time;) known.apply(known_.take());
    return known;
}

void Schedule::find_costly_changes() {
    costly_changes_.clear();
    for (ChangeCursor rest = known_; rest.time() != sim::never;) {
        if (const LinkChange& change = rest.take(); routes_.may_need_repairs(change.link))
            costly_changes_.push_back(change.at);
    }
}

LinkState Schedule::as_driven(LinkId link) const {
    LinkState state = topology_.state_of(link);
    for (const LinkChange& change : links_.driven_to_come()) {
        if (change.link == link) state = state.after(change);
    }
    return state;
}

void Schedule::expect(const LinkChange& change, Time now) {
    if (routes_.can_follow(spec_, change)) return;
    routes_ = Routes::unsearched(known_at(now), all_destinations(spec_));
    find_costly_changes();
}

bool Schedule::repair_some(Time now) {
    while (converged(known_.time()) == now) routes_.follow(known_.take());
    return routes_.repair_some();
}

Time Schedule::end_of_round() const {
    const std::size_t next = std::ranges::lower_bound(costly_changes_, known_.time()) - costly_changes_.begin();
    const std::size_t last = next + routes_.changes_repaired_soon() - 1;
    return last < costly_changes_.size() ? converged(costly_changes_[last]) : sim::never;
}

std::vector<sim::Channel> least_delays_of(const NetworkSpec& spec) {
    std::vector<sim::Channel> channels;
    channels.reserve(spec.links.size());
    const auto least_delay = [&](ProfilePair profiles) {
        return std::min(spec.profiles[profiles[0]].delay, spec.profiles[profiles[1]].delay);
    };
    for (const LinkSpec& link : spec.links) channels.push_back({link.a, link.b, least_delay(link.profiles)});
    for (ChangeCursor rest(spec); rest.time() != sim::never;) {
        const LinkChange& change = rest.take();
        Time& delay = channels[change.link].delay;
        if (change.kind == LinkChange::Kind::set) delay = std::min(delay, least_delay(change.profiles));
    }
    return channels;
}

std::vector<sim::Channel> channels_of(const NetworkSpec& spec) {
    std::vector<sim::Channel> channels = least_delays_of(spec);
    for (const PortId port : spec.scale_up_ports) {
        if (port != none) channels[port / 2].delay = {};
    }
    return channels;
}

}  // namespace fmsim::models
