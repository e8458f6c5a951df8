#include "scenarios/import/schedule/deadlock.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace fmsim::scenarios {
namespace {

using Kind = Operation::Kind;

/// The sends and the receives that have the same one can match.
struct Envelope {
    std::uint32_t to;
    std::uint32_t from;
    std::uint64_t tag;
    auto operator<=>(const Envelope&) const = default;
};

bool is_transfer(const Operation& operation) { return operation.kind == Kind::send || operation.kind == Kind::receive; }

Envelope envelope_of(std::uint32_t rank, const Operation& operation) {
    return operation.kind == Kind::send ? Envelope{operation.peer, rank, operation.tag}
                                        : Envelope{rank, operation.peer, operation.tag};
}

template <class Visit>
void for_each_operation(const ImportedSchedule& schedule, Visit visit) {
    for (std::uint32_t rank = 0; rank < schedule.ranks; ++rank) {
        const std::vector<Operation>& operations = schedule.graphs[rank].operations;
        for (std::uint32_t i = 0; i < operations.size(); ++i) visit(RankOperation{rank, i}, operations[i]);
    }
}

struct Tally {
    std::uint32_t sends = 0;
    std::uint32_t receives = 0;
    RankOperation last_send{};
    RankOperation last_receive{};

    void add(RankOperation at, const Operation& operation) {
        ++(operation.kind == Kind::send ? sends : receives);
        (operation.kind == Kind::send ? last_send : last_receive) = at;
    }
    RankOperation spare() const { return sends > receives ? last_send : last_receive; }
};

/// A run that has stopped before its end.
class Standstill {
public:
    Standstill(const ImportedSchedule& schedule, const Stages& stages) : schedule_(schedule), stages_(stages) {
        for_each_operation(schedule, [&](RankOperation at, const Operation& operation) {
            if (stage(at) == Stage::started) pending_.push_back(at);
            if (stage(at) == Stage::waiting && operation.kind == Kind::collective)
                absentees_.try_emplace(operation.number, at);
            if (!is_transfer(operation)) return;
            Transfers& alike = transfers_[{envelope_of(at.rank, operation), operation.kind}];
            alike.have_started += stage(at) != Stage::waiting;
            if (stage(at) == Stage::waiting && !alike.next) alike.next = at;
        });
        for (std::uint32_t rank = 0; rank < schedule.ranks; ++rank) {
            std::vector<std::uint32_t>& awaited = awaited_.emplace_back(stages[rank].size());
            for (const OperationGraph::Edge& edge : schedule.graphs[rank].dependencies) {
                if (stages[rank][edge.before] < (edge.is_on_start ? Stage::started : Stage::ended))
                    awaited[edge.after] = edge.before;
            }
        }
    }

    /// Other timing gets further only if a pending send or receive could take the partner of one that got it here.
    bool is_certain() {
        return std::ranges::all_of(pending_, [&](RankOperation at) {
            const Operation& operation = schedule_[at];
            if (!is_transfer(operation)) return true;
            if (schedule_.graphs[envelope_of(at.rank, operation).to].has_wildcards) return false;
            const std::uint32_t partners = partners_of(at).have_started;
            return partners == 0 || count_earlier_alike(at) >= partners;
        });
    }

    std::vector<RankOperation> cycle() const {
        std::vector<RankOperation> path;
        std::map<RankOperation, std::size_t> positions;
        RankOperation at = pending_.at(0);
        for (; positions.try_emplace(at, path.size()).second; at = awaited_by(at)) path.push_back(at);
        path.erase(path.begin(), path.begin() + static_cast<std::ptrdiff_t>(positions.at(at)));
        // What merely lies between two ranks' meetings explains nothing.
        std::vector<RankOperation> meetings;
        for (std::size_t i = 0; i < path.size(); ++i) {
            const RankOperation waiter = path[(i + path.size() - 1) % path.size()];
            if (stage(path[i]) == Stage::started || stage(waiter) == Stage::started) meetings.push_back(path[i]);
        }
        const auto is_pending = [&](RankOperation other) { return stage(other) == Stage::started; };
        std::rotate(meetings.begin(), std::ranges::find_if(meetings, is_pending), meetings.end());
        return meetings;
    }

private:
    struct Transfers {
        std::uint32_t have_started = 0;
        std::optional<RankOperation> next;
    };

    Stage stage(RankOperation at) const { return stages_[at.rank][at.operation]; }

    const Transfers& partners_of(RankOperation at) const {
        const Operation& operation = schedule_[at];
        return transfers_.at(
            {envelope_of(at.rank, operation), operation.kind == Kind::send ? Kind::receive : Kind::send});
    }

    RankOperation awaited_by(RankOperation at) const {
        if (stage(at) == Stage::waiting) return {at.rank, awaited_[at.rank][at.operation]};
        return is_transfer(schedule_[at]) ? partners_of(at).next.value() : absentees_.at(schedule_[at].number);
    }

    /// Those of its kind and envelope that it depends on, however indirectly. 0 once the search has taken too long.
    std::uint32_t count_earlier_alike(RankOperation at) {
        const OperationGraph& graph = schedule_.graphs[at.rank];
        steps_ += graph.operations.size() + graph.dependencies.size();
        if (steps_ > max_steps) return 0;
        const Operation& last = schedule_[at];
        const std::vector<std::uint32_t> order = topological_order(graph);
        std::vector<bool> is_earlier(order.size());
        std::uint32_t count = 0;
        for (std::size_t position = order.size(); position-- > 0;) {
            const std::uint32_t i = order[position];
            is_earlier[i] = std::ranges::any_of(graph.successors(i), [&](const OperationGraph::Edge& edge) {
                return edge.after == at.operation || is_earlier[edge.after];
            });
            const Operation& other = graph.operations[i];
            count += is_earlier[i] && other.kind == last.kind && other.peer == last.peer && other.tag == last.tag;
        }
        return count;
    }

    static constexpr std::uint64_t max_steps = 50'000'000;

    const ImportedSchedule& schedule_;
    const Stages& stages_;
    std::vector<RankOperation> pending_;
    std::map<std::pair<Envelope, Kind>, Transfers> transfers_;
    /// For each collective, a rank that has not reached it.
    std::map<std::uint32_t, RankOperation> absentees_;
    /// For each operation that is waiting, one of its reasons.
    std::vector<std::vector<std::uint32_t>> awaited_;
    std::uint64_t steps_ = 0;
};

}  // namespace

void count_partners(ScheduleBuilder& builder) {
    ImportedSchedule& schedule = builder.schedule;
    std::vector<std::pair<Envelope, RankOperation>> transfers;
    std::vector<Tally> totals(schedule.ranks);
    for_each_operation(schedule, [&](RankOperation at, const Operation& operation) {
        if (!is_transfer(operation)) return;
        totals[envelope_of(at.rank, operation).to].add(at, operation);
        if (!operation.is_wildcard()) transfers.emplace_back(envelope_of(at.rank, operation), at);
    });
    const auto refuse = [&](const Tally& tally, std::string_view scope) {
        builder.refuse(tally.spare(),
                       fmt::format("the schedule cannot finish: {} stays unmatched, as there {} {} and {} {}",
                                   schedule.describe(tally.spare()), tally.sends == 1 ? "is" : "are",
                                   counted(tally.sends, "send"), counted(tally.receives, "receive"), scope));
    };
    std::ranges::sort(transfers);
    for (std::size_t i = 0; i < transfers.size();) {
        const Envelope envelope = transfers[i].first;
        const std::size_t first = i;
        Tally tally;
        for (; i < transfers.size() && transfers[i].first == envelope; ++i)
            tally.add(transfers[i].second, schedule[transfers[i].second]);
        if (tally.sends < tally.receives ||
            (tally.sends > tally.receives && !schedule.graphs[envelope.to].has_wildcards))
            refuse(tally, fmt::format("from rank {} to rank {} with that tag", envelope.from, envelope.to));
        for (std::size_t j = first; j < i && tally.sends > tally.receives; ++j) {
            const RankOperation at = transfers[j].second;
            schedule.graphs[at.rank].operations[at.operation].suits_wildcards = true;
        }
    }
    for (std::uint32_t rank = 0; rank < schedule.ranks; ++rank) {
        if (totals[rank].sends == totals[rank].receives) continue;
        builder.refuse(totals[rank].spare(),
                       fmt::format("the schedule cannot finish: rank {} is sent {} and has {}, so one such as {} stays "
                                   "unmatched",
                                   rank, counted(totals[rank].sends, "message"),
                                   counted(totals[rank].receives, "receive"), schedule.describe(totals[rank].spare())));
    }
}

void refuse_certain_deadlock(const ScheduleBuilder& builder, const Stages& stages) {
    const auto has_pending = [](const std::vector<Stage>& rank) {
        return std::ranges::count(rank, Stage::started) > 0;
    };
    if (std::ranges::none_of(stages, has_pending)) return;
    Standstill standstill(builder.schedule, stages);
    if (!standstill.is_certain()) return;
    const std::vector<RankOperation> cycle = standstill.cycle();
    const bool has_rendezvous = std::ranges::any_of(cycle, [&](RankOperation at) {
        return builder.schedule[at].kind == Kind::send && stages[at.rank][at.operation] == Stage::started;
    });
    builder.refuse_cycle(cycle, has_rendezvous ? "; a send of more than eager_limit waits for its receive" : "");
}

}  // namespace fmsim::scenarios
