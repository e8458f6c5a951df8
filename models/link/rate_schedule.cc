#include "models/link/rate_schedule.h"

#include <algorithm>

namespace fmsim::models {
namespace {

sim::Uint128 picobits_in(Time time, BitRate rate) {
    return sim::Uint128{static_cast<std::uint64_t>(time.count())} * rate.bits_per_second;
}

}  // namespace

RateSchedule::RateSchedule(const NetworkSpec& spec) : spec_(spec) {
    for (const LinkChange& change : spec.changes) add(change);
}

void RateSchedule::add(const LinkChange& change) {
    if (change.kind != LinkChange::Kind::set) return;
    for (const PortId port : {2 * change.link, 2 * change.link + 1}) {
        const BitRate rate = spec_.profiles[change.profiles[port % 2]].rate;
        const std::span<const Step> steps = steps_of(port);
        if (rate != (steps.empty() ? spec_.profile_of(port).rate : steps.back().rate))
            steps_[port].push_back({change.at, rate});
    }
}

std::span<const RateSchedule::Step> RateSchedule::steps_of(PortId port) const {
    const auto found = steps_.find(port);
    return found == steps_.end() ? std::span<const Step>() : found->second;
}

RateSchedule::Outlook RateSchedule::outlook(PortId port, Time time) const {
    const std::span<const Step> steps = steps_of(port);
    const std::size_t past = std::ranges::upper_bound(steps, time, {}, &Step::at) - steps.begin();
    return {past ? steps[past - 1].rate : spec_.profile_of(port).rate, steps.subspan(past)};
}

Time RateSchedule::next_change(PortId port, Time time) const {
    const std::span<const Step> later = outlook(port, time).later;
    return later.empty() ? sim::never : later.front().at;
}

Time RateSchedule::sent_by(PortId port, Time from, std::uint64_t bytes) const {
    auto [rate, later] = outlook(port, from);
    sim::Uint128 left = sim::Uint128{bytes} * picobits_per_byte;
    for (const Step& step : later) {
        const sim::Uint128 sent = picobits_in(step.at - from, rate);
        if (left <= sent) break;
        left -= sent;
        from = step.at;
        rate = step.rate;
    }
    return from + clamped_time((left + rate.bits_per_second - 1) / rate.bits_per_second);
}

sim::Uint128 RateSchedule::picobits_between(PortId port, Time from, Time to) const {
    auto [rate, later] = outlook(port, from);
    sim::Uint128 picobits = 0;
    for (const Step& step : later) {
        if (step.at >= to) break;
        picobits += picobits_in(step.at - from, rate);
        from = step.at;
        rate = step.rate;
    }
    return picobits + picobits_in(to - from, rate);
}

}  // namespace fmsim::models
