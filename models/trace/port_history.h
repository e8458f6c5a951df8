#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "models/trace/pause_origins.h"

namespace fmsim::models {

/// Stretches of time in order, each with a value. It forgets the oldest ones on request.
template <class Value>
class Timeline {
public:
    struct Stretch {
        Time from;
        Time to;
        Value value;
    };

    /// Cuts short what would overlap it.
    void add(Time from, Time to, Value value) {
        end_at(from);
        stretches_.push_back({from, to, std::move(value)});
    }
    void end_at(Time time) {
        if (size() > 0) stretches_.back().to = std::min(stretches_.back().to, time);
    }
    /// Makes the last one longer, if it has this value and ends at `from`.
    bool extend(Time from, Time to, const Value& value) {
        if (size() == 0 || stretches_.back().to != from || stretches_.back().value != value) return false;
        stretches_.back().to = to;
        return true;
    }
    void forget_before(Time time) {
        while (size() > 0 && stretches_[forgotten_].to <= time) ++forgotten_;
        if (forgotten_ < size()) return;
        stretches_.erase(stretches_.begin(), stretches_.begin() + static_cast<std::ptrdiff_t>(forgotten_));
        forgotten_ = 0;
    }

    std::size_t size() const { return stretches_.size() - forgotten_; }
    /// Those that end after `time`.
    std::span<const Stretch> after(Time time) const {
        const auto kept = std::span(stretches_).subspan(forgotten_);
        return {std::ranges::upper_bound(kept, time, {}, &Stretch::to), kept.end()};
    }

private:
    std::vector<Stretch> stretches_;
    std::size_t forgotten_ = 0;
};

/// Whose packets a port has sent and when it was paused, as far back as the traced flow has waited for it. Every port
/// has one, as nobody knows where the flow's next packet will come, and what is in front of it has come earlier.
class PortHistory {
public:
    /// Nothing from this time on is forgotten, nor what is still going on.
    Time keep_from = sim::never;

    void add_sending(Time now, Time from, Time to, FlowKey flow) {
        sendings_.forget_before(std::min(now, keep_from));
        if (!sendings_.extend(from, to, flow)) sendings_.add(from, to, flow);
    }
    void begin_pause(Time now, const PauseOrigin& origin) {
        pauses_.forget_before(std::min(now, keep_from));
        pauses_.add(now, sim::never, origin);
    }
    void end_pause(Time now) { pauses_.end_at(now); }
    std::size_t size() const { return sendings_.size() + pauses_.size(); }

    Time paused_between(Time from, Time to) const {
        Time paused{};
        for (const auto& pause : pauses_.after(from))
            paused += std::max(std::min(pause.to, to) - std::max(pause.from, from), Time{});
        return paused;
    }

    /// Divides a wait into stretches, and calls one of the three for each with the time at which it ends. A pause
    /// counts even while the port sends, as the packet could not have gone in any case.
    void divide(Time from, Time to, bool heeds_pauses, auto on_paused, auto on_sending, auto on_idle) const {
        auto pauses = pauses_.after(heeds_pauses ? from : sim::never);
        auto sendings = sendings_.after(from);
        while (from < to) {
            while (!pauses.empty() && pauses.front().to <= from) pauses = pauses.subspan(1);
            while (!sendings.empty() && sendings.front().to <= from) sendings = sendings.subspan(1);
            const Time unpaused_until = pauses.empty() ? to : std::min(to, pauses.front().from);
            const Time idle_until = sendings.empty() ? to : sendings.front().from;
            if (unpaused_until <= from) {
                on_paused(from = std::min(to, pauses.front().to), pauses.front().value);
            } else if (idle_until <= from) {
                on_sending(from = std::min(unpaused_until, sendings.front().to), sendings.front().value);
            } else {
                on_idle(from = std::min(unpaused_until, idle_until));
            }
        }
    }

private:
    Timeline<FlowKey> sendings_;
    Timeline<PauseOrigin> pauses_;
};

}  // namespace fmsim::models
