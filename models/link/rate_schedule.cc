#include "models/link/rate_schedule.h"

#include <algorithm>
#include <tuple>

#include "models/link/rate_trace.h"

namespace fmsim::models {
namespace {

using Step = RateSchedule::Step;

sim::Uint128 picobits_in(const Step& step, Time until) {
    if (step.trace) return step.trace->picobits_until(until) - step.trace->picobits_until(step.at);
    if (step.in_outage) return 0;
    return sim::Uint128{static_cast<std::uint64_t>((until - step.at).count())} * step.rate.bits_per_second;
}

Time time_for(sim::Uint128 picobits, BitRate rate) {
    return clamped_time((picobits + rate.bits_per_second - 1) / rate.bits_per_second);
}

/// When they have left, if the step lasts.
Time time_of(const Step& step, sim::Uint128 picobits) {
    if (step.trace) return step.trace->time_of(step.trace->picobits_until(step.at) + picobits, step.at);
    return step.in_outage ? sim::never : sim::saturating_add(step.at, time_for(picobits, step.rate));
}

}  // namespace

RateSchedule::RateSchedule(const NetworkSpec& spec) : spec_(spec) {
    for (const LinkChange& change : spec.changes) add(change);
}

Step RateSchedule::step_of(const LinkProfile& link, Time at) const {
    return {at, link.rate, link.trace == none ? nullptr : spec_.rate_traces[link.trace].get(), link.in_outage};
}

void RateSchedule::add(const LinkChange& change) {
    if (change.kind != LinkChange::Kind::set) {
        switches_[change.link].emplace(change.at, change.kind == LinkChange::Kind::up);
        return;
    }
    for (const PortId port : {2 * change.link, 2 * change.link + 1}) {
        const LinkProfile& link = spec_.profiles[change.profiles[port % 2]];
        const Step step = step_of(link, change.at), before = outlook(port, change.at).now;
        if (step.rate != before.rate || step.trace != before.trace || step.in_outage != before.in_outage)
            steps_[port].push_back(step);
        if (link.may_stall()) stalling_.insert(port);
    }
}

std::span<const Step> RateSchedule::steps_of(PortId port) const {
    const auto found = steps_.find(port);
    return found == steps_.end() ? std::span<const Step>() : found->second;
}

RateSchedule::Outlook RateSchedule::outlook(PortId port, Time time) const {
    const std::span<const Step> steps = steps_of(port);
    const std::size_t past = std::ranges::upper_bound(steps, time, {}, &Step::at) - steps.begin();
    Step now = past ? steps[past - 1] : step_of(spec_.profile_of(port), {});
    now.at = time;
    return {now, steps.subspan(past)};
}

Time RateSchedule::next_change(PortId port, Time time) const {
    const std::span<const Step> later = outlook(port, time).later;
    return later.empty() ? sim::never : later.front().at;
}

RateSchedule::End RateSchedule::end_of(PortId port, End from, std::uint64_t bytes) const {
    const Outlook ahead = outlook(port, from.at);
    Step step = ahead.now;
    sim::Uint128 left = sim::Uint128{bytes} * picobits_per_byte;
    if (left <= from.spare_picobits) return {from.at + Time{bytes > 0}};
    left -= from.spare_picobits;
    // Since when no bit could leave.
    Time stalled_at = from.at;
    const auto pass = [&](sim::Uint128 picobits) {
        left -= picobits;
        if (picobits > 0) stalled_at = time_of(step, picobits);
    };
    for (const Step& next : ahead.later) {
        const sim::Uint128 sent = picobits_in(step, next.at);
        if (left <= sent) break;
        pass(sent);
        step = next;
    }
    const Time end = time_of(step, left);
    if (end == sim::never && (step.trace || step.in_outage)) {
        pass(picobits_in(step, std::max(step.at, sim::max_time)));
        return {std::min(sim::saturating_add(stalled_at, time_for(left, step.rate)), sim::max_time + Time{1})};
    }
    if (!step.trace || end > sim::max_time) return {std::min(end, std::max(from.at, sim::max_time) + Time{1})};
    return {end, static_cast<std::uint64_t>(picobits_in(step, end) - left)};
}

Time RateSchedule::resumes_at(PortId port, Time time) const {
    for (auto [step, later] = outlook(port, time);; step = later.front(), later = later.subspan(1)) {
        const Time first_bit = time_of(step, 1);
        if (later.empty() || first_bit <= later.front().at)
            return first_bit > sim::max_time ? sim::never : first_bit - Time{1};
    }
}

auto RateSchedule::sum_between(PortId port, Time from, Time to, auto part) const {
    auto [step, later] = outlook(port, from);
    decltype(part(step, to)) sum{};
    for (const Step& next : later) {
        if (next.at >= to) break;
        sum += part(step, next.at);
        step = next;
    }
    return sum + part(step, to);
}

sim::Uint128 RateSchedule::picobits_between(PortId port, Time from, Time to) const {
    return sum_between(port, from, to, picobits_in);
}

Time RateSchedule::outage_between(PortId port, Time from, Time to) const {
    return sum_between(port, from, to, [](const Step& step, Time until) {
        if (step.trace) return step.trace->outage_until(until) - step.trace->outage_until(step.at);
        return step.in_outage ? until - step.at : Time{};
    });
}

sim::Uint128 RateSchedule::picobits_while_up(PortId port, Time from, Time to) const {
    const auto found = switches_.find(port / 2);
    if (found == switches_.end()) return picobits_between(port, from, to);
    const std::multimap<Time, bool>& is_up_from = found->second;
    auto next = is_up_from.upper_bound(from);
    bool is_up = next == is_up_from.begin() || std::prev(next)->second;
    sim::Uint128 picobits = 0;
    for (; next != is_up_from.end() && next->first < to; ++next) {
        if (is_up) picobits += picobits_between(port, from, next->first);
        std::tie(from, is_up) = *next;
    }
    return is_up ? picobits + picobits_between(port, from, to) : picobits;
}

}  // namespace fmsim::models
