#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "sim/kernel/placement.h"
#include "sim/team.h"

namespace fmsim::sim {

/// A kernel and the model that runs on it, as Rounds drives them.
class Stepper : public Participant {
public:
    /// Runs every event before `limit`, or stops early after about `budget` events. Returns the time reached.
    virtual Time run_before(Time limit, std::uint64_t budget) = 0;
    /// Moves some events that wait for `rank` into the empty `batch`. Returns a time that none precedes, or `never`.
    virtual Time take_batch(int rank, Bytes& batch) = 0;
    virtual std::uint64_t events_run() const = 0;
    bool receives_while_sending() const final { return true; }
};

/// Keeps a team's steppers in step, in rounds of bounded wall-clock time. Between rounds all ranks are at one time.
class Rounds {
public:
    struct End {
        Time reached;
        bool has_events;  ///< On any rank.
    };

    static constexpr std::chrono::milliseconds usual_length{50};

    Rounds(Team& team, Protocol protocol, Stepper& stepper, const Placement& placement, Time start);

    /// Runs no event at or after `limit`. All ranks call it together.
    End run(Time limit, std::chrono::nanoseconds length = usual_length);
    /// Goes on from `now` after processes have changed their owners. All ranks call it together. `if_idle` is this
    /// rank's part if it has none.
    void follow(const Placement& placement, Time now, Part if_idle);
    Protocol protocol() const { return synchronizer_->protocol(); }

private:
    using Clock = std::chrono::steady_clock;

    End run_alone(Time limit, Clock::time_point deadline);
    void send_batches();

    Team& team_;
    const Protocol protocol_;
    Stepper& stepper_;
    bool alone_ = false;
    std::vector<Neighbour> neighbours_;
    std::unique_ptr<Synchronizer> synchronizer_;
    Bytes batch_;
};

}  // namespace fmsim::sim
