#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "scenarios/report/comparison.h"
#include "scenarios/report/standings.h"

namespace fmsim::scenarios {

/// More curves than this cannot be told apart, so further groups are only listed.
inline constexpr std::size_t most_plotted_groups = 24;

/// Every page starts with this.
std::string_view page_signature();

/// The content of report.html: the sources under page/, with the figures as JSON.
std::string report_page(std::span<const Group> groups, const FlowSelection& selection, const Standings& standings = {});

}  // namespace fmsim::scenarios
