// What a schedule promises its program, whatever file it came from.
#pragma once

#include <algorithm>

#include "scenarios/import/schedule/builder.h"
#include "scenarios/text/units.h"
#include "tests/fuzz/require.h"

namespace fmsim::test {

inline void check_operation(const models::ImportedSchedule& schedule, models::RankOperation at) {
    using Kind = models::Operation::Kind;
    const models::Operation& operation = schedule[at];
    require(operation.time >= sim::Time{} && operation.time <= sim::max_time && !schedule.describe(at).empty());
    if (operation.kind == Kind::send) {
        require(operation.peer < schedule.ranks && operation.bytes <= scenarios::max_size_bytes);
        require(operation.peer == at.rank || schedule.messages.at(operation.number) == at);
    }
    if (operation.kind == Kind::collective) {
        const models::ScheduledCollective& collective = schedule.collectives.at(operation.number);
        const std::vector<std::uint32_t>& ranks = schedule.groups.at(collective.groups).ranks;
        require(collective.bytes >= 1 && collective.bytes <= scenarios::max_size_bytes);
        require(ranks.empty() || std::ranges::count(ranks, at.rank) == 1);
    }
}

/// `import` either refuses its input or keeps the promises.
template <class Import>
void check_schedule(Import import) {
    std::vector<std::string> warnings;
    models::ImportedSchedule schedule;
    try {
        schedule = import(warnings);
    } catch (const scenarios::InputError&) {
        return;
    } catch (const models::KeyError&) {
        return;
    }
    require(schedule.graphs.size() == 1 || schedule.graphs.size() == schedule.ranks);
    for (std::uint32_t rank = 0; rank < schedule.graphs.size(); ++rank) {
        const models::OperationGraph& graph = schedule.graphs[rank];
        require(scenarios::topological_order(graph).size() == graph.operations.size());
        for (std::uint32_t i = 0; i < graph.operations.size(); ++i) check_operation(schedule, {rank, i});
    }
}

}  // namespace fmsim::test
