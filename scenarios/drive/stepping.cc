// How a driven run advances.
#include <fmt/format.h>

#include "scenarios/drive/driven_state.h"
#include "sim/kernel/rounds.h"
#include "sim/plain_bytes.h"

namespace fmsim::scenarios {
namespace {

using sim::never;

constexpr Time tick{1};

/// What a rank tells the others between two steps towards a callback.
struct Outlook {
    Time earliest_callback = never;
    Time limit = never;
    std::int64_t awaited = 0;
    std::uint64_t is_overdue = 0;  ///< Not 0 if the call has taken long enough.
};

Outlook agree(const Outlook& own, sim::Team& team) {
    if (team.size() == 1) return own;
    Outlook all;
    for (const Outlook& each : sim::all_gather_plain(team, std::vector{own})) {
        all = {std::min(all.earliest_callback, each.earliest_callback), std::min(all.limit, each.limit),
               all.awaited + each.awaited, all.is_overdue | each.is_overdue};
    }
    return all;
}

[[noreturn]] void refuse_to_stop(Time callback) {
    throw std::runtime_error(
        fmt::format("the network cannot stop at the callback of {}: its transport set the timer that led to it "
                    "less than the shortest link's delay before",
                    format_time(callback)));
}

}  // namespace

DrivenRun::Step DrivenRun::State::step_to_callback(Time last) {
    const Time after_last = sim::saturating_add(last, tick);
    const Clock::time_point deadline = Clock::now() + sim::Rounds::usual_length;
    callbacks.take_earliest();
    network->close_instant();
    for (bool goes_on = true, has_stepped = false;; has_stepped = true) {
        const Outlook all = agree({callbacks.take_earliest(), network->limit_for_callbacks(callbacks.listening()),
                                   callbacks.awaited(), Clock::now() >= deadline},
                                  team);
        const Time now = network->now();
        const bool at_callback = all.earliest_callback != never;
        const bool is_over = std::min(now, last) >= scenario.spec.end() || (!goes_on && last == never);
        if (at_callback || is_over || now > last || (all.is_overdue && has_stepped && now < last)) {
            if (at_callback || !is_over) network->reopen_instant();
            if (at_callback && network->now() != all.earliest_callback) refuse_to_stop(all.earliest_callback);
            return {at_callback || (!is_over && (goes_on || now <= last)), at_callback};
        }
        goes_on = network->advance_openly(std::min(after_last, all.awaited == 0 ? never : all.limit));
    }
}

void DrivenRun::State::keep_measurements() {
    const models::FlowShares shares = network->take_finished();
    if (scenario.spec.is_steered()) note_ends(shares);
    if (!options.keeps_results) return;
    gathered.add(shares);
    if (records_anything(scenario.spec.record)) gathered.add(gather_observations(network->take_observations(), team));
}

bool DrivenRun::advance(Time end) {
    return state_->run([&] { return state_->network->advance(end); });
}

DrivenRun::Step DrivenRun::advance_to_callback(Time last) {
    if (last < now()) throw std::logic_error("the network cannot run to a time in its past");
    return state_->run([&] { return state_->step_to_callback(last > sim::max_time ? never : last); });
}

Time DrivenRun::next_event() {
    return std::ranges::min(sim::all_gather_plain(state_->team, std::vector{state_->idle().next_event()}));
}

}  // namespace fmsim::scenarios
