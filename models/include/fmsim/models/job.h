// What a program with connections that persist will do. See docs/programs.md.
#pragma once

#include <fmsim/models/settings.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fmsim::models {

struct JobMessage {
    NodeId from;
    NodeId to;            ///< Not `from`.
    std::uint64_t bytes;  ///< At least 1.
    /// Messages with the same ends and the same number here share a connection, and go in order.
    std::uint64_t connection;
    /// From its host's on_start, where nothing else decides. It stands in its row if the run ends before.
    Time starts_after = sim::never;
    /// Its connection is the other direction of one that its receiver has opened, and so needs no handshake.
    bool is_way_back = false;
};

/// In `sendrecv`, each host sends to the next. In `send`, only the first of two does.
enum class CollectiveKind : std::uint8_t {
    allreduce,
    allgather,
    reducescatter,
    alltoall,
    broadcast,
    reduce,
    sendrecv,
    send,
};

constexpr std::string_view name_of(CollectiveKind kind) {
    constexpr std::string_view names[]{"allreduce", "allgather", "reducescatter", "alltoall",
                                       "broadcast", "reduce",    "sendrecv",      "send"};
    return names[static_cast<std::size_t>(kind)];
}

/// One run of a collective among one group of hosts: a row of collectives.csv.
struct CollectiveRun {
    CollectiveKind kind;
    std::string_view group;  ///< What the group is for, or empty. It lasts as long as the Job.
    std::uint32_t hosts;
    std::uint64_t bytes;  ///< The whole buffer, as nccl-tests counts it.
    std::uint64_t iteration;
};

/// A client's requests, and the wait for their responses: a row of calls.csv.
struct Call {
    NodeId client;
    std::uint64_t round;  ///< How many calls the client has made before.
};

/// A line of the timeline.
struct Track {
    std::string name;  ///< Such as "stage 0".
    NodeId host;
};

/// What a host spends time on. `waiting` is for communication, with nothing to compute.
enum class HostActivity : std::uint8_t { compute, forward, backward, waiting };

/// Reals, so that they cannot have wrapped.
struct Volume {
    double messages = 0;
    double bytes = 0;
};

/// A program's messages, collectives and calls by number, from 0. They are worked out when asked for, so there may be
/// billions. Several threads may ask at once.
class Job {
public:
    virtual ~Job() = default;

    /// In no particular order of time.
    virtual std::uint64_t messages() const = 0;
    /// So many further numbers are of messages that only control others. They never have a row in flows.csv.
    virtual std::uint64_t control_messages() const { return 0; }
    bool has_message(std::uint64_t number) const { return number < messages() + control_messages(); }
    virtual JobMessage message(std::uint64_t number) const = 0;
    /// What `fmsim check` gives.
    virtual Volume volume() const = 0;
    /// Whether the scenario's `duration` is meant to end it, so that it does not count as unfinished then.
    virtual bool lasts_as_long_as_run() const { return false; }

    virtual std::uint64_t collectives() const { return 0; }
    virtual CollectiveRun collective(std::uint64_t /*number*/) const { return {}; }

    virtual std::uint64_t calls() const { return 0; }
    virtual Call call(std::uint64_t /*number*/) const { return {}; }

    /// The rows of iterations.csv. Every host of the program takes part in each.
    virtual std::uint64_t iterations() const { return 0; }
    /// The few hosts whose activities the timeline shows.
    virtual std::vector<Track> tracks() const { return {}; }
};

}  // namespace fmsim::models
