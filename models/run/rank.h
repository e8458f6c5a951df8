#pragma once

#include <span>

#include "models/run/actions.h"
#include "models/run/sampler.h"
#include "models/run/schedule.h"
#include "models/run/wire.h"
#include "models/saved_states.h"
#include "sim/kernel/rounds.h"

namespace fmsim::models {

/// One rank's models, joined to its kernel. It runs their events, and between them takes the samples and makes the
/// scheduled changes, which are not events: they use up no counter, and keep no run going.
class Rank final : public sim::Stepper {
public:
    /// Continues from `saved`, if that has any states.
    Rank(const NetworkSpec& spec, const Registry& registry, Schedule& schedule, const sim::ProcessGraph& graph,
         const sim::Team& team, RunningProgram* application, const SavedStates& saved);

    RankContext context;
    Forwarding forwarding;
    Connections connections;
    Actions actions;
    Sampler sampler;
    /// The samples of this time wait for a later step, as the instant before it may be reopened.
    Time withholds_samples_at = sim::never;

    Time run_before(Time limit, std::uint64_t budget) override;
    Time next_event() override;
    Time take_batch(int rank, sim::Bytes& batch) override { return wire_.take_batch(rank, batch); }
    void receive(int, std::span<const std::byte> batch) override { wire_.receive(batch); }
    std::uint64_t events_run() const override { return context.kernel.events_run(); }

    /// The time of an event that will do something, or of a change or a start. Unlike next_event, its least value on
    /// all ranks does not depend on the partition.
    Time next_live_event();

    /// For the kernel. What is prepared is the port by which a packet goes on, if that is known.
    void prefetch(const Event& event);
    Port* prepare(const Event& event);
    void handle(const Event& event, Port* onward);

    /// Before the first event, on a rank that has all nodes.
    void observe(Observer& observer);

    sim::Bytes save();
    /// Between rounds, on all ranks together: hands over the nodes that `graph` gives to others, and takes those that
    /// it brings here. `before` has the owners so far.
    void change_owners(std::span<const std::int32_t> before, const sim::ProcessGraph& graph, sim::Team& team);

private:
    // rank_archive.cc
    void load(const SavedStates& saved, bool inherits_counts);
    void save_nodes(const NodeArchives& archives);
    void load_nodes(Archive& archive);
    /// What belongs to no node, and so stays on its rank in a move. Reading adds to what is here.
    void archive_counts(Archive& archive);
    void release(std::span<const NodeId> nodes);
    bool can_handle(const Event& saved);

    void run_observed(Time limit, std::uint64_t budget);
    void handle_unprepared(const Event& event);
    void handle_other(const Event& event);
    bool is_idle() const;
    /// When the kernel must next stop, for a change, an action or more flows.
    Time next_stop() const {
        return std::min({schedule_.next_change(), actions.next(), connections.timed_starts.horizon()});
    }
    void take_due_samples();
    void change_link(const LinkChange& change, bool is_listed);

    Schedule& schedule_;
    Wire wire_;
};

}  // namespace fmsim::models
