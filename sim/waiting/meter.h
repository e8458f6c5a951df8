// Splits a rank's time by following the run's critical path while it runs.
//
// Each rank keeps three logical clocks, which say how long the run would have taken so far on three better machines.
// Work moves all of them. The messages that ranks wait for carry their sender's clocks, and the receiver's catch up
// with those. The steps from the rank's own work to the first clock, from clock to clock, and from the last to the real
// time are then the four kinds of waiting. Only spans of time cross between ranks, so their machines' clocks may
// differ.
#pragma once

#include <algorithm>

#include "sim/waiting/report.h"
#include "sim/waiting/wall_clock.h"

namespace fmsim::sim {

struct CriticalPath {
    std::chrono::nanoseconds ideal{};         ///< With a CPU for each rank, and messages that take no time.
    std::chrono::nanoseconds with_cpu{};      ///< With the CPUs as they are.
    std::chrono::nanoseconds with_latency{};  ///< With the latency as it is too, but no limit to the bandwidth.

    void catch_up(const CriticalPath& other) {
        ideal = std::max(ideal, other.ideal);
        with_cpu = std::max(with_cpu, other.with_cpu);
        with_latency = std::max(with_latency, other.with_latency);
    }
};

class WaitMeter {
public:
    using Duration = std::chrono::nanoseconds;
    /// What a rank has waited for: one message, or a reduction of all ranks.
    enum class Route { message, reduction };

    /// Reading the clock would cost more than handling fewer bytes does.
    static constexpr std::size_t bytes_worth_timing = 1024;

    explicit WaitMeter(WallClock& clock) : clock_(clock) { start({}, 1); }

    /// Counts from 0 again. All ranks do so together, and an idle reduction of theirs takes `latency` for its `steps`.
    void start(Duration latency, int steps);

    /// All time is work, but for that between these two.
    void begin_wait() {
        unexplained_ = {};
        resume_wait();
    }
    void end_wait() {
        settle();
        waiting_ = false;
    }
    /// Goes on with a wait that was ended for some work.
    void resume_wait() {
        settle();
        waiting_ = true;
    }

    /// Takes in the path that came with a message.
    void hear(const CriticalPath& path, Route route) {
        heard_.catch_up(path);
        arrival_ =
            std::max(arrival_, path.with_latency + (route == Route::reduction ? reduction_time_ : message_time_));
    }
    /// For a message to carry. It reads no clock, and so has the work up to the last begin_wait, and all that was
    /// heard.
    CriticalPath path() const {
        CriticalPath path = path_;
        path.catch_up({heard_.ideal, heard_.with_cpu, arrival_});
        return path;
    }
    /// Accounts for the time up to now, and for what was heard.
    void settle();

    TimeSplit split();
    /// All the time within waits, as of the last settle.
    Duration waited() const { return waited_; }
    /// All the time in which the rank was ready to run but had no CPU, as of about the last settle.
    Duration cpu_delay() const { return cpu_delay_; }
    Duration elapsed() { return clock_.now() - started_; }

private:
    Duration take_cpu_delay(Duration now);

    WallClock& clock_;
    Duration reduction_time_{};
    Duration message_time_{};
    Duration started_{};
    Duration settled_{};
    Duration cpu_delay_taken_{};
    bool waiting_ = false;

    Duration work_{};
    Duration waited_{};
    Duration cpu_delay_{};
    CriticalPath path_;
    CriticalPath heard_;
    Duration arrival_{};      ///< When what was heard would have come, by the clock `with_latency`.
    Duration unexplained_{};  ///< Of the present wait: what has not moved that clock.
};

}  // namespace fmsim::sim
