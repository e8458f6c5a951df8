#pragma once

#include <algorithm>
#include <tuple>

#include "models/spec.h"

namespace fmsim::test {

/// Whether two loads gave the same network.
inline bool same_network(const models::NetworkSpec& a, const models::NetworkSpec& b) {
    const auto same = [](const auto& x, const auto& y, auto fields) {
        return std::ranges::equal(x, y, {}, fields, fields);
    };
    const auto whole = [](const models::NetworkSpec& s) {
        return std::tuple(s.seed, s.duration, s.nodes, s.scale_up_ports, s.bandwidths, s.queues, s.profiles,
                          s.transports, s.switches, s.switch_profiles, s.routing.metric, s.routing.multipath,
                          s.routing.convergence, s.record.interval, s.record.ports, s.record.flows, s.record.captures,
                          s.record.captured_flows, s.record.start, s.record.stop);
    };
    return whole(a) == whole(b) && same(a.links, b.links, [](auto l) { return std::tuple(l.a, l.b, l.profiles); }) &&
           same(a.changes, b.changes, [](auto c) { return std::tuple(c.at, c.link, c.kind, c.profiles); }) &&
           same(a.flows, b.flows,
                [](auto f) { return std::tuple(f.from, f.to, f.bytes, f.start, f.transport, f.trigger); }) &&
           same(a.triggers, b.triggers, [](auto g) { return std::tuple(g.node, g.needs, g.gap); }) &&
           same(a.dependencies, b.dependencies, [](auto s) { return std::tuple(s.flow, s.when, s.trigger); });
}

}  // namespace fmsim::test
