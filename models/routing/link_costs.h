#pragma once

#include <cstdint>
#include <vector>

#include "models/spec.h"

namespace fmsim::models {

/// What crossing a link adds to the length of a path. Never 0, so that no shortest path has a loop.
using Cost = std::uint64_t;

/// The cost of each of the spec's profiles under its metric, in the largest unit that keeps them all whole.
std::vector<Cost> costs_by_profile(const NetworkSpec& spec);

/// By link: whether the spec's changes ever take it down or alter its cost. Empty if there is no such link.
std::vector<bool> varying_links(const NetworkSpec& spec, const std::vector<Cost>& costs);

}  // namespace fmsim::models
