// Time advance and timestamped messages for a simulator with a scheduler of its own. Valid C++17.
#pragma once

#include <fmsim/sim/protocol.h>
#include <fmsim/sim/time.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace fmsim::fm {
class Endpoint;
}

namespace fmsim::sim {

/// A call that was refused, and changed nothing. A lost federate is an fm::JobFailed instead.
class FederateError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// To the nearest picosecond, halves up. Infinity gives `never`; what is negative, NaN or past max_time is refused.
Time from_seconds(double seconds);
/// `never` gives infinity.
double to_seconds(Time time);

struct FederateOptions {
    /// For find() and for error messages. Names that are not empty must differ.
    std::string name;
    /// Left automatic by all, `fmsim launch --sync` decides. Federates that choose must agree.
    Protocol protocol = Protocol::automatic;
};

/// One simulator among several, numbered from 0. The host declares its channels, and then loops: advance to its next
/// event, receive what is due, run its events of that time. One thread at a time may use it.
class Federate {
public:
    static constexpr std::size_t max_message_bytes = std::size_t{1} << 28;

    struct Message {
        Time time;
        int sender;
        std::vector<std::byte> bytes;
    };

    /// Joins the job that fmsim launch, mpirun or srun started, and waits for the others. Without one it is alone.
    explicit Federate(const FederateOptions& options = {});
    /// Joins the other ranks of a job that the host has made, and will close. `endpoint` must outlive the federate.
    explicit Federate(fm::Endpoint& endpoint, const FederateOptions& options = {});
    Federate(Federate&& other) noexcept;
    Federate& operator=(Federate&& other) noexcept;
    /// Without a leave before it, this fails the job.
    ~Federate();

    int id() const;
    int count() const;
    /// The federate with this name.
    int find(const std::string& name) const;

    /// Allows sends to `to`, each at least `lookahead` (> 0) after now(). Declared again, the least lookahead holds.
    /// Channels are one-way, and fixed by the first send or advance.
    void declare_channel(int to, Time lookahead);

    /// Copies the bytes.
    void send(int to, Time time, const void* bytes, std::size_t length);

    /// Waits until now() can move to `next_event` or to the next message or Transfers::next, whichever is earlier, and
    /// returns that time. The grant is inclusive: every message up to and at that time is ready. An idle host passes
    /// `never`, and gets `never` back when the run is over: all are idle or have left, and no message remains.
    Time advance(Time next_event = never);

    /// The next message whose time is now(). Ties come in the order of the senders' ids, then in the order sent.
    std::optional<Message> receive();

    /// The last grant; at first 0.
    Time now() const;

    /// For hosts that count seconds in a double. `time` may miss the lookahead by rounding, as `now + delay` does.
    void send_seconds(int to, double time, const void* bytes, std::size_t length);
    /// Grants exactly `next_event`, or exactly the double that the next message was sent for. Every message up to and
    /// at that double is ready, and none for a later one. Infinity stands for `never`.
    double advance_seconds(double next_event);

    /// Ends this federate's part and waits until the run is over. The others go on, with what it has sent.
    /// Returns the number of messages to it that it never received.
    std::size_t leave();

private:
    friend class Transfers;
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace fmsim::sim
