// The traffic kinds that draw their end points, sizes or times at random.
#pragma once

#include "scenarios/load/entry.h"

namespace fmsim::scenarios {

FlowPlan plan_permutation(const Entry& entry);
FlowPlan plan_incast(const Entry& entry);
FlowPlan plan_random_flows(const Entry& entry);

/// Whether `sizes` is meant as a size, and not as a file.
bool names_a_size(std::string_view text);
/// The keys beside `sizes`.
CdfOptions read_cdf_options(Node& keys);

}  // namespace fmsim::scenarios
