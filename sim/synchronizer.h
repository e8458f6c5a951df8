// Conservative synchronisation: "my next event is at t; how far may I go?".
#pragma once

#include <fmsim/sim/protocol.h>
#include <fmsim/sim/time.h>

#include <cstddef>
#include <span>
#include <string>

namespace fmsim::sim {

/// What a synchronizer needs of the simulator on its rank. It receives only inside Synchronizer::request, unless it
/// says otherwise.
class Participant {
public:
    virtual ~Participant() = default;
    /// Takes a batch that `from` sent, whole. The bytes last until the call returns, and may be unaligned.
    virtual void receive(int from, std::span<const std::byte> batch) = 0;
    /// A lower bound on the next local event, counting what was received; `never` when there is none.
    virtual Time next_event() = 0;

    /// Whether it can receive inside Synchronizer::send too, which spares a copy of all that comes while that waits.
    virtual bool receives_while_sending() const { return false; }

    /// A rank and a time as the simulator's users know them.
    virtual std::string describe(int rank) const { return "rank " + std::to_string(rank); }
    virtual std::chrono::duration<double> in_seconds(Time time) const { return time; }
};

/// A rank that this one may send to, always at least `lookahead` (> 0) after the event that sends.
struct Neighbour {
    int rank;
    Time lookahead;
    /// Less than the lookahead: by so much a send may fall short of it after all.
    Time margin{0};
};

/// A rank that has no events need not keep step with the others. It then has no neighbour, is nobody's, and each of its
/// requests waits for the end of the round. At least one rank must be working.
enum class Part {
    working,
    idle,
    /// Idle, as there was no CPU for it.
    resting,
};

struct Grant {
    /// Every batch with an event before this time has been received, so those events may run. Never decreases.
    Time before;
    /// The round is over, on every rank alike and with the same `before`: every event before it has run everywhere,
    /// none at or after it has, and no batch is in transit. There is nothing to run for this grant.
    bool ends_round = false;
    /// With `ends_round`: the least next_event() of all ranks. If that is `never`, `before` is still finite.
    Time next_anywhere = never;
};

/// The caller loops: send what it has, request, run every event before the grant; until a grant ends the round.
/// Between rounds the ranks may use their Team, and may add local events at or after the round's end.
class Synchronizer {
public:
    virtual ~Synchronizer() = default;
    /// Sends a batch of events, none before `earliest`, to a neighbour. `batch` is reusable on return.
    virtual void send(int to, Time earliest, std::span<const std::byte> batch) = 0;
    /// Waits for a grant, which is at most `limit`; all ranks pass the same limit throughout a round.
    /// A round ends at `limit` (with `before` == `limit`) when no rank has an event before a finite limit; when no rank
    /// has an event at all; or soon after any rank passes `wants_pause`, and then not before some progress.
    virtual Grant request(Time limit, bool wants_pause) = 0;
    /// The protocol in use: never `automatic`.
    virtual Protocol protocol() const = 0;
    /// Another is about to take over the run, so the end of this one is not the end of that.
    virtual void give_way() {}
};

}  // namespace fmsim::sim
