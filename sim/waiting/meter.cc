#include "sim/waiting/meter.h"

#include <utility>

namespace fmsim::sim {
namespace {

using namespace std::chrono_literals;

/// Asking the system more often would cost more than a few thousandths of the time.
constexpr WaitMeter::Duration cpu_delay_interval = 500us;
/// Amid work, with cold caches and a receiver to wake, even an empty message takes longer than in an idle reduction.
constexpr WaitMeter::Duration most_jitter = 20us;

}  // namespace

void WaitMeter::start(Duration latency, int steps) {
    const Duration step = latency / steps;
    message_time_ = step + std::min(2 * step, most_jitter);
    reduction_time_ = steps * message_time_;
    started_ = settled_ = clock_.now();
    take_cpu_delay(started_);
    work_ = waited_ = cpu_delay_ = arrival_ = unexplained_ = {};
    path_ = heard_ = {};
}

WaitMeter::Duration WaitMeter::take_cpu_delay(Duration now) {
    cpu_delay_taken_ = now;
    const Duration delay = clock_.take_cpu_delay();
    cpu_delay_ += delay;
    return delay;
}

void WaitMeter::settle() {
    const Duration now = std::max(clock_.now(), settled_);
    const Duration span = now - std::exchange(settled_, now);
    Duration cpu_delay{};
    if (waiting_) {
        waited_ += span;
        // Latency explains no more time than has really passed.
        const Duration really = path_.with_latency + unexplained_ + span;
        path_.catch_up(heard_);
        path_.with_latency = std::max(path_.with_latency, std::min(std::exchange(arrival_, {}), really));
        unexplained_ = std::max(really - path_.with_latency, Duration{});
        if (now - cpu_delay_taken_ >= cpu_delay_interval) cpu_delay = take_cpu_delay(now);
        // A rank that loses its CPU while bytes are still on their way is not held up by that. We cannot see when the
        // last one came, so we take the network to have hidden as much of the delay as it was seen to add itself.
        cpu_delay -= std::clamp(unexplained_ - cpu_delay, Duration{}, cpu_delay);
    } else {
        // Work loses its CPU for a whole time slice. Brief delays come from waking up, so they count as a wait.
        if (span >= cpu_delay_interval) cpu_delay = take_cpu_delay(now);
        const Duration work = span - std::min(cpu_delay, span);
        work_ += work;
        path_.ideal += work;
        path_.with_cpu += work;
        path_.with_latency += work;
    }
    // A delay during a wait may have held nothing up, and the ranks did not start at quite the same moment.
    path_.with_latency = std::min(path_.with_latency + cpu_delay, now - started_);
    path_.with_cpu = std::min(path_.with_cpu + cpu_delay, path_.with_latency);
    path_.ideal = std::min(path_.ideal, path_.with_cpu);
}

TimeSplit WaitMeter::split() {
    settle();
    TimeSplit split{work_};
    split.waiting_for(WaitCause::slower_rank) = path_.ideal - work_;
    split.waiting_for(WaitCause::cpu) = path_.with_cpu - path_.ideal;
    split.waiting_for(WaitCause::latency) = path_.with_latency - path_.with_cpu;
    split.waiting_for(WaitCause::bandwidth) = settled_ - started_ - path_.with_latency;
    return split;
}

}  // namespace fmsim::sim
