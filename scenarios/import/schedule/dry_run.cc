#include "scenarios/import/schedule/dry_run.h"

#include <algorithm>
#include <queue>
#include <utility>

#include "models/program/schedule/matcher.h"
#include "scenarios/import/schedule/deadlock.h"

namespace fmsim::scenarios {
namespace {

using Kind = Operation::Kind;
using sim::Time;

class DryRun {
public:
    explicit DryRun(const ImportedSchedule& schedule)
        : schedule_(schedule), matchers_(schedule.ranks), gathered_(schedule.collectives.size()) {
        for (std::uint32_t rank = 0; rank < schedule.ranks; ++rank) {
            const OperationGraph& graph = schedule.graphs[rank];
            stages.emplace_back(graph.operations.size());
            met_.emplace_back(graph.operations.size());
            for (const std::uint32_t root : graph.roots) events_.push({Time{}, {rank, root}});
        }
        while (!events_.empty()) {
            const auto [time, at] = events_.top();
            events_.pop();
            now_ = time;
            stages[at.rank][at.operation] == Stage::waiting ? start(at) : reach(at, Stage::ended);
        }
    }

    Stages stages;
    /// The collectives that all their ranks have reached, in that order.
    std::vector<std::uint32_t> order;

private:
    /// An operation starts, or a computation ends.
    using Event = std::pair<Time, RankOperation>;

    void reach(RankOperation at, Stage stage) {
        stages[at.rank][at.operation] = stage;
        const OperationGraph& graph = schedule_.graphs[at.rank];
        for (const OperationGraph::Edge& edge : graph.successors(at.operation)) {
            if (edge.is_on_start == (stage == Stage::started) &&
                ++met_[at.rank][edge.after] == graph.operations[edge.after].dependencies) {
                events_.push({now_, {at.rank, edge.after}});
            }
        }
    }

    void start(RankOperation at) {
        reach(at, Stage::started);
        const Operation& operation = schedule_[at];
        switch (operation.kind) {
            case Kind::join:
            case Kind::compute:
                events_.push({std::min(now_ + operation.time, sim::max_time), at});
                break;
            case Kind::send:
                if (operation.mode != Operation::Mode::rendezvous) reach(at, Stage::ended);
                if (const auto receive = matchers_[operation.peer].arrive(schedule_, at, 0))
                    match(at, {operation.peer, *receive});
                break;
            case Kind::receive:
                if (const auto send = matchers_[at.rank].post(schedule_, at, 0)) match(*send, at);
                break;
            case Kind::collective:
                gather(at, operation.number);
                break;
        }
    }

    void match(RankOperation send, RankOperation receive) {
        if (schedule_[send].mode == Operation::Mode::rendezvous) reach(send, Stage::ended);
        reach(receive, Stage::ended);
    }

    void gather(RankOperation at, std::uint32_t collective) {
        const models::RankGroups& group = schedule_.groups[schedule_.collectives[collective].groups];
        gathered_[collective].push_back(at);
        if (gathered_[collective].size() < (group.ranks.empty() ? schedule_.ranks : group.ranks.size())) return;
        order.push_back(collective);
        for (const RankOperation member : std::exchange(gathered_[collective], {})) reach(member, Stage::ended);
    }

    const ImportedSchedule& schedule_;
    std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
    Time now_{};
    std::vector<std::vector<std::uint32_t>> met_;
    std::vector<models::Matcher> matchers_;
    std::vector<std::vector<RankOperation>> gathered_;
};

/// Numbers the collectives in `order`, and then the rest. Each then depends on the one before it in its group.
void put_in_order(ImportedSchedule& schedule, std::vector<std::uint32_t> order) {
    std::vector<bool> is_ordered(schedule.collectives.size());
    for (const std::uint32_t collective : order) is_ordered[collective] = true;
    for (std::uint32_t collective = 0; collective < is_ordered.size(); ++collective) {
        if (!is_ordered[collective]) order.push_back(collective);
    }
    std::vector<std::uint32_t> numbers(order.size());
    std::vector<models::ScheduledCollective> collectives;
    for (const std::uint32_t collective : order) {
        numbers[collective] = static_cast<std::uint32_t>(collectives.size());
        collectives.push_back(schedule.collectives[collective]);
    }
    schedule.collectives = std::move(collectives);

    struct Part {
        std::uint32_t group, collective, operation;
        auto operator<=>(const Part&) const = default;
    };
    for (OperationGraph& graph : schedule.graphs) {
        std::vector<Part> parts;
        for (std::uint32_t i = 0; i < graph.operations.size(); ++i) {
            if (Operation& operation = graph.operations[i]; operation.kind == Kind::collective) {
                operation.number = numbers[operation.number];
                parts.push_back({schedule.collectives[operation.number].groups, operation.number, i});
            }
        }
        std::ranges::sort(parts);
        for (std::size_t i = 1; i < parts.size(); ++i) {
            if (parts[i].group == parts[i - 1].group)
                graph.dependencies.push_back({parts[i - 1].operation, parts[i].operation, false});
        }
        index_dependencies(graph);
    }
}

}  // namespace

void dry_run(ScheduleBuilder& builder) {
    count_partners(builder);
    DryRun run(builder.schedule);
    refuse_certain_deadlock(builder, run.stages);
    if (!builder.schedule.collectives.empty()) put_in_order(builder.schedule, std::move(run.order));
}

}  // namespace fmsim::scenarios
