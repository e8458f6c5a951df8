#include "models/routing/link_costs.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fmsim::models {
namespace {

/// What a weight of 1 costs: a million, so that sums are exact and 0.1 + 0.2 ties with 0.3, or as much less as lets
/// the sum of all weights be counted.
double weight_scale(const NetworkSpec& spec) {
    // Scaled down first, so that the sum is finite for any weights.
    double total = 0;
    for (PortId port = 0; port < 2 * spec.links.size(); port += 2)
        total += std::max(spec.profile_of(port).weight, spec.profile_of(port + 1).weight) * 1e-18;
    double scale = 1e6;
    while (total * scale > 4) scale /= 10;
    return scale;
}

}  // namespace

std::vector<Cost> costs_by_profile(const NetworkSpec& spec) {
    std::vector<Cost> costs(spec.profiles.size(), 1);
    if (spec.routing.metric == Metric::delay) {
        std::ranges::transform(spec.profiles, costs.begin(),
                               [](const LinkProfile& link) { return std::max<Cost>(link.delay.count(), 1); });
    } else if (spec.routing.metric == Metric::weight) {
        // Only a profile that no link has can reach the upper bound.
        std::ranges::transform(spec.profiles, costs.begin(), [scale = weight_scale(spec)](const LinkProfile& link) {
            return static_cast<Cost>(std::clamp(std::floor(link.weight * scale + 0.5), 1.0, 8e18));
        });
    }
    Cost unit = 0;
    for (const Cost cost : costs) unit = std::gcd(unit, cost);
    for (Cost& cost : costs) cost /= unit;
    return costs;
}

std::vector<bool> varying_links(const NetworkSpec& spec, const std::vector<Cost>& costs) {
    std::vector<bool> varying;
    const auto costs_of = [&](ProfilePair profiles) { return std::pair(costs[profiles[0]], costs[profiles[1]]); };
    for (const auto* changes : {&spec.changes, &spec.drive.changes}) {
        for (const LinkChange& change : *changes) {
            if (spec.is_scale_up(change.link)) continue;
            if (change.kind == LinkChange::Kind::set &&
                costs_of(change.profiles) == costs_of(spec.links[change.link].profiles))
                continue;
            varying.resize(spec.links.size());
            varying[change.link] = true;
        }
    }
    return varying;
}

}  // namespace fmsim::models
