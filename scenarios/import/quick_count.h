// Counts what a file holds, many times faster than parsing it and in little memory, so that one past a limit is refused
// before either is spent. Counting may stop once it is past the limit.
#pragma once

#include <cstdint>
#include <string_view>

namespace fmsim::scenarios {

/// The lines that have a digit and are not comments, which in a list of links or flows are its items.
std::uint64_t count_rows(std::string_view text, std::uint64_t limit);

/// What a format does not show at a glance, or what cannot be past its limit, may be 0.
struct GraphCounts {
    std::uint64_t nodes = 0;
    std::uint64_t links = 0;
};

GraphCounts count_gml(std::string_view text);
GraphCounts count_graphml(std::string_view text);
GraphCounts count_dot(std::string_view text);
GraphCounts count_node_link(std::string_view text);
GraphCounts count_rocketfuel_cch(std::string_view text);
GraphCounts count_link_list(std::string_view text);

}  // namespace fmsim::scenarios
