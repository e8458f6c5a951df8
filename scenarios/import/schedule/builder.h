#pragma once

#include "scenarios/import/schedule/schedule.h"
#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {

using models::ImportedSchedule;
using models::Operation;
using models::OperationGraph;
using models::RankOperation;

/// Gathers a schedule, one graph after another, within the limits.
class ScheduleBuilder {
public:
    ScheduleBuilder(const ScheduleOptions& given, std::vector<std::string>& all_warnings)
        : options(given), warnings(all_warnings) {}

    const ScheduleOptions& options;
    std::vector<std::string>& warnings;
    ImportedSchedule schedule;

    void begin_graph(const std::string& file);
    OperationGraph& graph() { return schedule.graphs.back(); }
    /// Returns its position. `name` must be fit to be printed.
    std::uint32_t add(Operation operation, std::string_view name);
    /// Scales its time. One that takes none becomes a join.
    std::uint32_t add_compute(Operation operation, std::string_view name);
    void add_dependency(OperationGraph::Edge edge);
    /// Refuses a graph with a cycle.
    void end_graph();
    /// Counts a send or a collective as its file lists it.
    void count(std::uint64_t bytes);

    /// Refuses the schedule at the operation's file and line.
    [[noreturn]] void refuse(RankOperation at, std::string_view cause) const;
    /// Each of the operations waits for the next, and the last for the first.
    [[noreturn]] void refuse_cycle(std::span<const RankOperation> cycle, std::string_view advice = {}) const;

private:
    Location location_of(std::uint32_t rank, const Operation& operation) const;

    /// The files, each with the first of its graphs.
    std::vector<std::pair<std::uint32_t, std::string>> files_;
    std::uint32_t operations_ = 0;
    std::uint32_t dependencies_ = 0;
};

/// Sorts the dependencies, and works out all that follows from them.
void index_dependencies(OperationGraph& graph);

/// Each operation after those that it depends on, and else the lowest first. Those in and behind a cycle are missing.
std::vector<std::uint32_t> topological_order(const OperationGraph& graph);

}  // namespace fmsim::scenarios
