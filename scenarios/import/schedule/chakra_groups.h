#pragma once

#include <map>

#include "scenarios/import/schedule/builder.h"
#include "scenarios/import/schedule/chakra_file.h"

namespace fmsim::scenarios {

/// Finds the ranks that a node communicates among, and adds each such group to the schedule once.
class ChakraGroups {
public:
    /// Reads the file of `groups`, if there is one. The schedule must have its number of ranks.
    explicit ChakraGroups(ScheduleBuilder& builder);

    // These two throw a std::invalid_argument with a predicate about the node.
    /// Takes the groups that a trace from PyTorch lists in a node. They hold until `next_rank`.
    void read_listed(const ChakraNode& node);
    /// A position in the schedule's `groups`.
    std::uint32_t group_of(const ChakraNode& node);

    void next_rank();

private:
    using Ranks = std::vector<std::uint32_t>;

    /// No `ranks` means all.
    std::uint32_t add(const std::string& name, Ranks ranks);
    std::uint32_t find_named(const std::string& name);
    std::uint32_t find_in_dimensions(const std::vector<bool>& involved);

    ScheduleBuilder& builder_;
    std::uint32_t rank_ = 0;
    std::map<std::string, std::uint32_t> from_file_;
    std::map<std::string, std::uint32_t> from_trace_;
    std::map<std::pair<std::string, Ranks>, std::uint32_t> added_;
    /// By the dimensions, and the group's lowest rank.
    std::map<std::pair<std::vector<bool>, std::uint32_t>, std::uint32_t> in_dimensions_;
    /// Each listed group's ranks, in ascending order.
    std::vector<Ranks> sorted_;
};

}  // namespace fmsim::scenarios
