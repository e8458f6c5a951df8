// The collectives of one job, and how a host takes part in them. A collective's own entry, a training job and a
// schedule all use this, and only decide when each host begins which.
#pragma once

#include <fmsim/models/program.h>

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "models/program/collective/algorithm.h"
#include "models/program/collective/host_order.h"

namespace fmsim::models {

/// The first is the default.
std::vector<Algorithm> algorithms_of(CollectiveKind kind);

/// Groups of one size that run the same collectives, each on connections of its own: NCCL's communicators.
struct Groups {
    std::string name;
    /// One group after another, each in its ring's order. No host comes twice.
    std::vector<NodeId> hosts;
    std::uint32_t size;  ///< At least 2.
    /// By default one for each NIC of a server; one for groups that stay in a server; and fewer for a small buffer.
    std::optional<std::uint32_t> channels = {};
};

/// Runs that are alike: in each iteration, each of the groups has `runs` of them.
struct Series {
    std::uint32_t groups;  ///< What add_groups gave.
    CollectiveKind kind;
    std::uint64_t bytes;  ///< The whole buffer, as nccl-tests counts it.
    std::uint64_t runs = 1;
    std::optional<Algorithm> algorithm = {};
    /// A position in the group, for `broadcast`, `reduce` and `send`.
    std::uint32_t root = 0;
    /// By default it follows from the size.
    std::optional<std::uint64_t> chunk_bytes = {};
};

/// Names a run to a host, whose group is then clear.
struct RunId {
    std::uint64_t series;
    std::uint64_t iteration;
    std::uint64_t index;  ///< Below Series::runs.
    friend bool operator==(const RunId&, const RunId&) = default;
};

/// A host's part in a run that it has begun, or of which something has arrived.
struct RunProgress {
    std::vector<ChannelProgress> channels;
    std::uint64_t awaited = 0;  ///< Messages that have yet to arrive or, at a root, to be acknowledged.
    Time begun_at = sim::never;

    bool has_begun() const { return begun_at != sim::never; }
};

/// Goes in a program's state for each host. By the run's number in the job.
using RunsUnderWay = std::map<std::uint64_t, RunProgress>;

/// Its memory grows with the groups and series, but not with their runs or messages. Both of these are numbered by
/// iteration, then series, then run, then group.
class Collectives final : public Job {
public:
    /// `opens_after` is for JobMessage::starts_after: when hosts begin the first series, if that is known.
    Collectives(const Plan& plan, std::uint64_t iterations, Time opens_after = sim::never);

    // These two return a number, counted from 0. They throw std::invalid_argument, or KeyError for the key `algorithm`.
    std::uint32_t add_groups(const Plan& plan, Groups groups);
    /// Refuses the entry unless paths join those that have to talk.
    std::uint64_t add_series(const Plan& plan, const Series& series);

    std::uint64_t messages() const override { return iterations_ * messages_per_iteration_; }
    JobMessage message(std::uint64_t number) const override;
    Volume volume() const override;
    std::uint64_t collectives() const override { return iterations_ * runs_per_iteration_; }
    CollectiveRun collective(std::uint64_t number) const override;

    /// Returns whether the host's part has ended at once, as its data was there already. A host must have ended a run
    /// before it begins another of the same groups; but a `send` only has to begin in order, and only at its root.
    [[nodiscard]] bool begin(RunsUnderWay& runs, RunId run, ProgramContext& host) const;
    /// These two return the run in which the host's part has now ended: it has received all, or it is a root that
    /// receives nothing and all that it sent is acknowledged.
    [[nodiscard]] std::optional<RunId> on_chunk(RunsUnderWay& runs, const Arrival& arrival, ProgramContext& host) const;
    [[nodiscard]] std::optional<RunId> on_completion(RunsUnderWay& runs, std::uint64_t number,
                                                     ProgramContext& host) const;
    std::vector<Wait> waits(const RunsUnderWay& runs, NodeId host) const;

private:
    struct PlacedGroups {
        Groups groups;
        /// The most that a server has, of those whose group reaches beyond it.
        std::uint32_t nics = 1;
        std::vector<GroupLayout> layouts = {};
        /// In `groups.hosts`.
        HostPositions positions = {};
        /// The series whose paths have been checked, by kind, algorithm, channels and root.
        std::set<std::tuple<CollectiveKind, Algorithm, std::uint32_t, Member>> checked = {};
    };
    struct PlacedSeries {
        Series series;
        Algorithm algorithm;
        std::uint32_t channels;
        std::uint64_t messages_per_run;
        /// Within an iteration.
        std::uint64_t first_run;
        std::uint64_t first_message;
    };
    class Run;

    /// `nth` counts the runs of all groups.
    Run run_at(std::uint64_t iteration, const PlacedSeries& series, std::uint64_t nth) const;
    Run run_of_number(std::uint64_t number) const;
    Run run_of_message(std::uint64_t number) const;
    static void require_paths(const Plan& plan, const Run& run);

    std::uint64_t iterations_;
    Time opens_after_;
    std::uint32_t payload_bytes_;
    std::deque<PlacedGroups> groups_;
    std::vector<PlacedSeries> series_;
    std::uint64_t runs_per_iteration_ = 0;
    std::uint64_t messages_per_iteration_ = 0;
};

}  // namespace fmsim::models
