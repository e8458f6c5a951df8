#include "sim/balance/balancer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace fmsim::sim {
namespace {

using namespace std::chrono_literals;

/// What is put up with, as shares of the time: a rank's work above the mean, the waits of a machine's ranks for a CPU,
/// and idle CPUs beside a resting rank.
constexpr double imbalance_tolerance = 0.015;
constexpr double starvation_tolerance = 0.2;
constexpr double idleness_tolerance = 0.6;
/// Other programs often take a CPU, or leave one, for less than this.
constexpr Seconds brief = 25ms;
/// A move takes longer where CPUs are scarce, and fewer ranks have less to do, as fewer events cross between them.
constexpr double starved_cost = 2;
constexpr double work_after_gathering = 0.85;
/// Moves for balance take at most this share of the time.
constexpr double most_moving = 0.1;

constexpr Seconds shortest_trial = 40ms;
/// Traffic changes by itself too, so a move is undone only for a clear loss, and praised for any gain.
constexpr double harmful = 0.8;
constexpr double helpful = 1.02;
constexpr double most_patience = 64;
/// Ranks that lack CPUs again within this time should not have been woken.
constexpr Seconds short_lived = 1s;

}  // namespace

void Balancer::Span::add(std::span<const RoundFigures> round) {
    elapsed += round.front().elapsed;
    work.resize(round.size());
    for (std::size_t rank = 0; rank < round.size(); ++rank) {
        events += round[rank].events;
        work[rank] += round[rank].work;
    }
}

void Balancer::Account::add(Seconds lost_now, Seconds elapsed_now, double tolerance) {
    *this = {balance + lost_now - tolerance * elapsed_now, elapsed + elapsed_now, lost + lost_now};
    if (balance <= Seconds{}) *this = {};
}

Balancer::Balancer(std::vector<int> machines, Seconds least_cost)
    : machines_(std::move(machines)), least_cost_(least_cost), rests_(machines_.size()) {
    start_afresh({});
}

bool Balancer::any_rests() const { return std::ranges::find(rests_, true) != rests_.end(); }

Seconds Balancer::round_length() const {
    // A resting rank must wake for the end of each, which on a busy machine takes milliseconds.
    if (any_rests() && !surveys_) return 100ms;
    return std::min<Seconds>(10ms + 40us * machines_.size(), 50ms);
}

Seconds Balancer::mean_work(auto work_of_rank) const {
    Seconds sum{};
    for (std::size_t rank = 0; rank < rests_.size(); ++rank) sum += rests_[rank] ? Seconds{} : work_of_rank(rank);
    return sum / std::count(rests_.begin(), rests_.end(), false);
}

void Balancer::book(std::span<const RoundFigures> round) {
    const Seconds elapsed = round.front().elapsed;
    const Seconds mean = mean_work([&](std::size_t rank) { return round[rank].work; });
    std::vector<Seconds> delay(starved_.size()), idle(starved_.size());
    for (std::size_t rank = 0; rank < round.size(); ++rank) {
        if (rests_[rank]) {
            idle[machines_[rank]] = std::max(idle[machines_[rank]], round[rank].idle_cpus);
        } else {
            excess_work_[rank].add(round[rank].work - mean, elapsed, imbalance_tolerance);
            cpu_delay_[rank].add(round[rank].cpu_delay, elapsed, 0);
            delay[machines_[rank]] += round[rank].cpu_delay;
        }
    }
    for (std::size_t machine = 0; machine < starved_.size(); ++machine) {
        starved_[machine].add(delay[machine], elapsed, starvation_tolerance);
        idle_cpus_[machine].add(idle[machine], elapsed, idleness_tolerance);
    }
    starving_.add(round);
    if (std::ranges::max(starved_, {}, &Account::balance).balance == Seconds{}) {
        starving_ = {};
        std::ranges::fill(cpu_delay_, Account{});
    }
    survey_.add(round);
    trial_.add(round);
    debt_ = std::max(debt_ - elapsed, Seconds{});
    since_spreading_ += elapsed;
}

Balancer::Action Balancer::note(std::span<const RoundFigures> round) {
    book(round);
    if (const Action action = consider_gathering(round); action != Action::none) return action;
    if (is_on_trial_ && trial_.elapsed >= trial_length_) return judge();
    if (const Action action = consider_spreading(round); action != Action::none) return action;
    return consider_balancing(round);
}

Balancer::Action Balancer::plan(Reason reason, std::vector<bool> rests, Seconds expected_cost) {
    move_ = {reason, std::move(rests), expected_cost, (reason == Reason::lack_of_cpus ? starving_ : survey_).rate()};
    return Action::move;
}

Balancer::Action Balancer::consider_gathering(std::span<const RoundFigures> round) {
    std::vector<bool> rests = rests_;
    auto working = std::count(rests.begin(), rests.end(), false);
    Seconds cost = least_cost_;
    for (int machine = 0; machine < std::ssize(starved_); ++machine) {
        const Account& account = starved_[machine];
        if (account.balance < brief) continue;
        std::vector<std::size_t> ranks;
        for (std::size_t rank = rests.size(); rank-- > 0;) {
            if (machines_[rank] == machine && !rests[rank]) ranks.push_back(rank);
        }
        // Where ranks are bound to CPUs, those on the busy ones must go.
        std::ranges::stable_sort(ranks, std::greater{}, [&](std::size_t rank) { return cpu_delay_[rank].lost; });
        // So many were waiting for a CPU, on average. A machine keeps one until that one alone is starved.
        const auto waiting = static_cast<std::size_t>(std::ceil(account.balance / account.elapsed));
        ranks.resize(std::min(waiting, ranks.size() - (ranks.size() > 1)));
        for (const std::size_t rank : ranks) {
            if (working == 1) break;
            --working;
            rests[rank] = true;
            cost += round[rank].time_to_empty;
        }
    }
    if (rests == rests_) return Action::none;
    // At best those that remain work all the time. Ranks that make good use of what CPU they get have little to gain.
    const Seconds work = std::reduce(starving_.work.begin(), starving_.work.end());
    const Seconds lost = starving_.elapsed - work_after_gathering * work / working;
    if (lost < patience(Reason::lack_of_cpus) * std::max(brief, starved_cost * cost * cost_factor_))
        return Action::none;
    if (since_spreading_ < short_lived) {
        grow_patience(Reason::idle_cpus);
    } else {
        patience(Reason::idle_cpus) = 1;
    }
    return plan(Reason::lack_of_cpus, std::move(rests), cost);
}

Balancer::Action Balancer::consider_spreading(std::span<const RoundFigures> round) {
    Seconds cost = least_cost_;
    for (const RoundFigures& rank : round) cost = std::max(cost, least_cost_ + rank.time_to_empty / 2);
    const Seconds enough = patience(Reason::idle_cpus) * std::max(2 * brief, cost * cost_factor_);
    std::vector<bool> rests = rests_;
    for (int machine = 0; machine < std::ssize(idle_cpus_); ++machine) {
        const Account& account = idle_cpus_[machine];
        if (account.balance < enough) continue;
        auto free = static_cast<int>(account.lost / account.elapsed + 1 - idleness_tolerance);
        for (std::size_t rank = 0; rank < rests.size() && free > 0; ++rank) {
            if (machines_[rank] != machine || !rests[rank]) continue;
            rests[rank] = false;
            --free;
        }
    }
    if (rests == rests_) return Action::none;
    if (!surveys_) return begin_survey();
    since_spreading_ = {};
    return plan(Reason::idle_cpus, std::move(rests), cost);
}

Balancer::Action Balancer::consider_balancing(std::span<const RoundFigures> round) {
    const std::size_t busiest = std::ranges::max_element(excess_work_, {}, &Account::balance) - excess_work_.begin();
    const Account& account = excess_work_[busiest];
    if (account.balance == Seconds{}) {
        surveys_ = false;
        return Action::none;
    }
    const double share_to_move = std::min(account.lost / account.elapsed, 1.0);
    const Seconds cost = least_cost_ + share_to_move * round[busiest].time_to_empty;
    const Seconds enough = patience(Reason::imbalance) * cost * cost_factor_ / 2;
    // The load from before the imbalance would mislead, so a survey begins early, and must itself show enough of it.
    if (!surveys_) return account.balance < enough / 4 ? Action::none : begin_survey();
    const Seconds excess = survey_.work[busiest] - mean_work([&](std::size_t rank) { return survey_.work[rank]; });
    if (is_on_trial_ && move_.reason == Reason::imbalance) return Action::none;
    if (excess - imbalance_tolerance * survey_.elapsed < enough || debt_ > Seconds{}) return Action::none;
    return plan(Reason::imbalance, rests_, cost);
}

Balancer::Action Balancer::begin_survey() {
    survey_ = {};
    surveys_ = true;
    return Action::begin_survey;
}

std::vector<double> Balancer::speeds(std::span<const double> loads) const {
    const Seconds work = std::reduce(survey_.work.begin(), survey_.work.end());
    const double load = std::reduce(loads.begin(), loads.end());
    const Seconds most = std::ranges::max(survey_.work);
    std::vector<double> speeds(rests_.size());
    for (std::size_t rank = 0; rank < speeds.size(); ++rank) {
        // The time of a rank with little to do is mostly that of keeping step, and says nothing of its speed.
        const bool is_known =
            survey_.work[rank] > most / 4 && loads[rank] > load / static_cast<double>(8 * loads.size());
        if (!move_.rests[rank]) speeds[rank] = is_known ? loads[rank] / load * (work / survey_.work[rank]) : 1;
    }
    return speeds;
}

Balancer::Action Balancer::judge() {
    is_on_trial_ = false;
    const double gain = trial_.rate() / move_.rate_before;
    if (gain >= helpful) {
        if (move_.reason != Reason::idle_cpus) patience(move_.reason) = 1;
        return Action::none;
    }
    grow_patience(move_.reason);
    if (!(gain < harmful)) return Action::none;
    grow_patience(move_.reason);
    moves_back_ = true;
    return Action::move_back;
}

void Balancer::grow_patience(Reason reason) { patience(reason) = std::min(2 * patience(reason), most_patience); }

void Balancer::moved(Seconds cost) {
    std::swap(rests_, move_.rests);
    is_on_trial_ = !moves_back_;
    // So long that a harmful move loses as much as it costs to undo.
    trial_length_ = std::max(shortest_trial, cost / (1 - harmful));
    // A move on a starved machine says little of the others.
    if (is_on_trial_ && move_.reason == Reason::imbalance)
        cost_factor_ = std::sqrt(cost_factor_ * (cost / move_.expected_cost));
    start_afresh(cost);
}

void Balancer::stayed(Seconds cost) {
    is_on_trial_ = false;
    grow_patience(move_.reason);
    start_afresh(cost);
}

void Balancer::start_afresh(Seconds cost) {
    const std::size_t machines = std::ranges::max(machines_) + 1;
    excess_work_.assign(rests_.size(), {});
    cpu_delay_.assign(rests_.size(), {});
    starved_.assign(machines, {});
    idle_cpus_.assign(machines, {});
    starving_ = survey_ = trial_ = {};
    surveys_ = moves_back_ = false;
    debt_ = move_.reason == Reason::imbalance ? cost / most_moving : Seconds{};
}

}  // namespace fmsim::sim
