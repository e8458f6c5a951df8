#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "models/run/load_survey.h"
#include "sim/balance/balancer.h"
#include "sim/balance/memory.h"

namespace fmsim::models {

/// Runs a network in short rounds, and between them moves nodes as rank 0's sim::Balancer decides.
/// All ranks make one, and call it together.
class Balancing {
public:
    /// Gives the nodes these owners, on all ranks.
    using Move = std::function<void(std::vector<std::int32_t> owners)>;

    /// `owners` is as the last move has left it.
    Balancing(Rank& rank, sim::Rounds& rounds, sim::Team& team, const std::vector<std::int32_t>& owners, Move move);

    /// As sim::Rounds::run, and for about as long.
    sim::Rounds::End run(Time limit);
    /// After any move.
    void begin_survey() { survey_.begin(); }

private:
    /// From rank 0 to all, after a round.
    struct Order {
        sim::Balancer::Action action = sim::Balancer::Action::none;
        bool returns = false;
        bool any_rests = false;
        sim::Seconds round_length = sim::Rounds::usual_length;
    };

    sim::RoundFigures figures_of(const sim::Effort& round, std::uint64_t events);
    void move(sim::Balancer::Action action);
    /// These two are for rank 0.
    std::vector<std::int32_t> balanced_owners(std::span<const sim::Bytes> reports) const;
    bool fits_memory(std::span<const std::int32_t> owners, std::span<const sim::RankMemory> memories) const;

    Rank& rank_;
    sim::Rounds& rounds_;
    sim::Team& team_;
    const std::vector<std::int32_t>& owners_;
    const Move move_;
    LoadSurvey survey_;
    Order order_;
    /// As last read, while this rank has no nodes.
    std::optional<std::chrono::nanoseconds> idle_cpu_time_;

    // Rank 0's.
    std::vector<int> machines_;
    std::optional<sim::Balancer> balancer_;
    std::vector<std::int32_t> earlier_owners_;
};

}  // namespace fmsim::models
