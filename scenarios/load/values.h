// Typed values from a scenario's tree. Each function refuses what it cannot read, with the place and the cause.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "models/spec.h"
#include "scenarios/load/declared_keys.h"
#include "scenarios/load/node.h"
#include "scenarios/text/units.h"

namespace fmsim::scenarios {

using models::FlowId;
using models::LinkId;
using models::NodeId;
using models::PortId;

Time read_time(const Node& node, Time most = sim::max_time);
Time read_positive_time(const Node& node);
BitRate read_rate(const Node& node);
BitRate read_positive_rate(const Node& node);
std::uint64_t read_size(const Node& node, std::uint64_t least = 0, std::uint64_t most = max_size_bytes);
/// The node, or the size in `{exactly: SIZE}`, which is taken however unlikely it is.
const Node& size_in(const Node& node);
QueueSize read_queue_size(const Node& node);
/// Whether a value is left for fmsim to choose.
bool is_auto(const Node& node);
std::uint64_t read_count(const Node& node, std::uint64_t least, std::uint64_t most);
/// A number or a percentage, from 0 to 1.
double read_probability(const Node& node);
/// A number or a percentage, above 0.
double read_positive_number(const Node& node);
bool read_flag(const Node& node);
/// Text that is not empty.
const std::string& read_name(const Node& node);
/// The position of the word among the `choices`, in any letter case.
std::size_t read_choice(const Node& node, const Words& choices);

[[noreturn]] void refuse_range(const Node& node, bool too_small, std::string_view bound);
/// A number or a percentage.
double read_number(const Node& node);

/// The `name` of each element.
template <class Range>
Words names_of(const Range& range) {
    Words names;
    for (const auto& element : range) names.emplace_back(element.name);
    return names;
}

/// The element that the node names.
template <class Range>
const auto& read_named(const Node& node, const Range& range) {
    return range[read_choice(node, names_of(range))];
}

/// The position of `value` in `table`, after adding it if it is not among the latest: sharing only saves memory.
template <class T>
std::uint32_t intern(std::vector<T>& table, const T& value) {
    constexpr std::size_t searched = 256;
    for (std::size_t i = table.size(), end = i - std::min(i, searched); i-- > end;) {
        if (table[i] == value) return static_cast<std::uint32_t>(i);
    }
    table.push_back(value);
    return static_cast<std::uint32_t>(table.size() - 1);
}

}  // namespace fmsim::scenarios
