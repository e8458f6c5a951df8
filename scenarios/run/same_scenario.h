// Whether the run in a folder is that of the scenario which a command names.
#pragma once

#include <string_view>

#include "scenarios/load/scenario.h"

namespace fmsim::scenarios {

/// For two that one release has resolved.
bool same_scenario(const ResolvedScenario& a, const ResolvedScenario& b);

/// Whether some release, given the files that now resolve to `wanted`, has stored them as `text`. `loaded` is what that
/// text resolves to now, which differs from `wanted` where it spells out a default that has since changed.
bool was_stored_as(const ResolvedScenario& wanted, std::string_view text, ResolvedScenario loaded,
                   const models::Registry& registry);

}  // namespace fmsim::scenarios
