// The synchronizers that a Team makes.
#pragma once

#include <algorithm>
#include <memory>

#include "sim/sync/rank_graph.h"
#include "sim/sync/team_endpoint.h"
#include "sim/synchronizer.h"
#include "sim/team.h"
#include "sim/waiting/ledger.h"

namespace fmsim::sim {

/// The latest grant. It covers every event, and is finite so that a round can end there.
inline constexpr Time last_grant = max_time + Time{1};

/// The furthest that any rank may go while the earliest event of all is at `next`.
constexpr Time horizon(Time next, Time longest_step) {
    return std::min(saturating_add(next, longest_step), last_grant);
}

/// What every protocol starts from.
struct SyncSetup {
    Participant& participant;
    Ledger& ledger;
    Time start;
    Time longest_step;
};

/// The grants of a protocol that gives all ranks the same ones.
class CommonGrants {
public:
    explicit CommonGrants(const SyncSetup& setup) : setup_(setup), granted_(setup.start) {}

    Time granted() const { return granted_; }

    /// `earliest` is the earliest event of all ranks, and no batch still to come has one before `bound`.
    Grant next(Time earliest, Time bound, Time limit, bool pause) {
        if (earliest >= limit || (pause && progressed_)) {
            if (earliest >= limit && limit != never) granted_ = std::max(granted_, limit);
            progressed_ = false;
            return {granted_, true, earliest};
        }
        progressed_ = true;
        ++setup_.ledger.grants;
        granted_ = std::min({limit, bound, horizon(earliest, setup_.longest_step)});
        return {granted_};
    }

private:
    SyncSetup setup_;
    Time granted_;
    bool progressed_ = false;
};

/// For a team of one. It answers to the name of `protocol`.
std::unique_ptr<Synchronizer> make_solo(const SyncSetup& setup, Protocol protocol);
std::unique_ptr<Synchronizer> make_window(TeamEndpoint& endpoint, const SyncSetup& setup, RankGraph graph);
std::unique_ptr<Synchronizer> make_null_message(TeamEndpoint& endpoint, const SyncSetup& setup, RankGraph graph);

}  // namespace fmsim::sim
