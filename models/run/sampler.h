#pragma once

#include <optional>
#include <vector>

#include "models/connection/connections.h"
#include "models/run/sample_times.h"
#include "sim/team.h"

namespace fmsim::models {

/// Takes one rank's samples, at a cost that follows their number: a flow is looked at only while it runs.
/// Those of SampleTimes::baseline are among them.
class Sampler {
public:
    Sampler(RankContext& rank, Forwarding& forwarding, Connections& connections);

    /// After flows were added to the spec.
    void follow_spec();

    /// When the next samples are due.
    Time due() const { return due_; }
    /// Whether those would be none, unless a flow starts.
    bool is_idle() const {
        return due_ != sim::never && !samples_ports_ && running_.empty() && connections_.recorded_starts.empty();
    }
    /// For an idle sampler: no flow starts before `time`.
    void skip_to(Time time) { due_ = times_->next_after(time); }
    void take();
    Observations take_observations();

    /// All ranks call this between rounds. Returns whether the run has taken more samples than it may.
    bool tally(sim::Team& team);
    /// A round keeps its samples in memory, so it should end by this time. The same on every rank.
    Time end_of_round() const;

    /// Reading adds to what is here.
    void archive_counts(Archive& archive);
    /// Forgets the flows that have left this rank.
    void release();

private:
    struct Counts {
        std::uint64_t flow_samples = 0;
        /// The flows that have ended, and get no more samples.
        std::uint64_t flows_done = 0;
    };

    /// The same on every rank between rounds, which `due_` is not.
    bool has_samples_to_come() const { return times_ && times_->next_after(rank_.kernel.reached()) != sim::never; }
    void adopt_started_flows();
    void forget_ended_flows();

    RankContext& rank_;
    Forwarding& forwarding_;
    Connections& connections_;
    const RecordSpec& record_;
    const bool samples_ports_;
    /// Empty if nothing is sampled.
    std::optional<SampleTimes> times_;
    Time due_ = sim::never;
    std::vector<FlowId> running_;
    /// Of the recorded flows of all ranks, the earliest that each can start; sorted.
    std::vector<Time> starts_;
    Counts own_, all_;
    Observations samples_;
};

}  // namespace fmsim::models
