// Decides when work should move between ranks. It only reckons: its caller measures, and moves the work.
//
// Each reason to move has an account, to which every round adds the time that it lost for that reason, less a
// tolerance. Once an account holds about what the move would cost, the move is made. So a brief disturbance changes
// nothing, and a lasting one is never borne for much longer than it takes to mend.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

namespace fmsim::sim {

using Seconds = std::chrono::duration<double>;

/// One rank's round.
struct RoundFigures {
    Seconds elapsed{};
    Seconds work{};
    /// Ready to run, but without a CPU.
    Seconds cpu_delay{};
    /// Of a resting rank: for how long the CPUs that it may use were idle, all together.
    Seconds idle_cpus{};
    std::uint64_t events = 0;
    /// About how long it would take to move all its work elsewhere.
    Seconds time_to_empty{};
};

class Balancer {
public:
    enum class Action : std::uint8_t {
        none,
        /// Forget how the load lay so far, and measure it from now on.
        begin_survey,
        /// Divide the surveyed load by speeds(), and report the outcome to `moved` or `stayed`.
        move,
        /// The last move did harm: undo it, and report that in the same way.
        move_back,
    };

    /// `machines` has a number for each rank's. Any move takes at least `least_cost`.
    Balancer(std::vector<int> machines, Seconds least_cost);

    /// After each round, with the figures of every rank.
    Action note(std::span<const RoundFigures> round);
    /// For Action::move, from each rank's load in the survey. It is 0 for a rank that should rest.
    std::vector<double> speeds(std::span<const double> loads) const;
    /// A new survey begins with either.
    void moved(Seconds cost);
    void stayed(Seconds cost);

    /// How long the next round should take.
    Seconds round_length() const;
    bool any_rests() const;

private:
    enum class Reason { imbalance, lack_of_cpus, idle_cpus };

    /// The sums of some rounds.
    struct Span {
        Seconds elapsed{};
        std::uint64_t events = 0;
        std::vector<Seconds> work;

        void add(std::span<const RoundFigures> round);
        double rate() const { return static_cast<double>(events) / elapsed.count(); }
    };

    /// Time that was lost since the account was last empty.
    struct Account {
        Seconds balance{};
        Seconds elapsed{};
        /// Before the tolerance.
        Seconds lost{};

        void add(Seconds lost_now, Seconds elapsed_now, double tolerance);
    };

    /// A move is on trial until the rate of events after it is known.
    struct Move {
        Reason reason;
        std::vector<bool> rests;  ///< From then on, or once it is made, before.
        Seconds expected_cost{};
        double rate_before = 0;
    };

    void book(std::span<const RoundFigures> round);
    Action plan(Reason reason, std::vector<bool> rests, Seconds expected_cost);
    Action judge();
    Action consider_gathering(std::span<const RoundFigures> round);
    Action consider_spreading(std::span<const RoundFigures> round);
    Action consider_balancing(std::span<const RoundFigures> round);
    Action begin_survey();
    void start_afresh(Seconds cost);
    Seconds mean_work(auto work_of_rank) const;
    double& patience(Reason reason) { return patience_[static_cast<std::size_t>(reason)]; }
    void grow_patience(Reason reason);

    const std::vector<int> machines_;
    const Seconds least_cost_;
    std::vector<bool> rests_;

    std::vector<Account> excess_work_;  ///< By rank.
    std::vector<Account> cpu_delay_;    ///< By rank.
    std::vector<Account> starved_;      ///< By machine.
    std::vector<Account> idle_cpus_;    ///< By machine.
    /// The rounds since ranks last began to lack CPUs.
    Span starving_;
    Span survey_;
    /// Whether the survey was begun for a move.
    bool surveys_ = false;

    /// By reason: how many times its cost a move must promise. It grows with moves that come to nothing.
    std::array<double, 3> patience_{1, 1, 1};
    /// What moves really take, over what was expected.
    double cost_factor_ = 1;
    /// The running that must pass before the next move for balance.
    Seconds debt_{};
    Seconds since_spreading_ = Seconds::max();
    Move move_{};
    bool is_on_trial_ = false;
    bool moves_back_ = false;
    Span trial_;
    Seconds trial_length_{};
};

}  // namespace fmsim::sim
