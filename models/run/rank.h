#pragma once

#include <span>

#include "models/run/sampler.h"
#include "models/run/schedule.h"
#include "models/run/wire.h"
#include "sim/kernel/rounds.h"

namespace fmsim::models {

/// One rank's models, joined to its kernel. It runs their events, and between them takes the samples and makes the
/// scheduled changes, which are not events: they use up no counter, and keep no run going.
class Rank final : public sim::Stepper {
public:
    /// Continues from `saved`, if that is not empty: see NetworkOptions.
    Rank(const NetworkSpec& spec, const Registry& registry, Schedule& schedule, const sim::ProcessGraph& graph,
         const sim::Team& team, RunningProgram* application, std::span<const sim::Bytes> saved);

    RankContext context;
    Forwarding forwarding;
    Connections connections;
    Sampler sampler;

    Time run_before(Time limit, std::uint64_t budget) override;
    Time next_event() override;
    Time take_batch(int rank, sim::Bytes& batch) override { return wire_.take_batch(rank, batch); }
    void receive(int, std::span<const std::byte> batch) override { wire_.receive(batch); }
    std::uint64_t events_run() const override { return context.kernel.events_run(); }

    /// For the kernel. What is prepared is the port by which a packet goes on, if that is known.
    void prefetch(const Event& event);
    Port* prepare(const Event& event);
    void handle(const Event& event, Port* onward);

    sim::Bytes save();
    /// The time of a saved state; 0 if there is none.
    static Time time_of(std::span<const sim::Bytes> saved);

private:
    void load(std::span<const sim::Bytes> saved, bool inherits_counts);
    bool can_handle(const Event& saved);
    void handle_other(const Event& event);
    bool is_idle() const;
    void change_link(std::size_t change);

    Schedule& schedule_;
    Wire wire_;
};

}  // namespace fmsim::models
