// What a program sees of the network while it lists its messages, before the run.
#pragma once

#include <fmsim/models/connection.h>
#include <fmsim/models/identity.h>
#include <fmsim/models/job.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace fmsim::models {

/// The value of a key of Unit::sizes, if that names a file.
class SizeDistribution {
public:
    virtual ~SizeDistribution() = default;
    virtual double mean_bytes() const = 0;
    /// The size at the cumulative probability `uniform`, from [0, 1).
    virtual std::uint64_t sample(double uniform) const = 0;
};

/// The sum of the rates of some nodes' links, in each direction.
struct Capacity {
    double outward_bps = 0;
    double inward_bps = 0;
};

/// Some hosts, and which of them a path joins. A *zone* is a connected group of switches with the hosts on it, or two
/// hosts with a link of their own. A host with several links may be in several.
class HostPool {
public:
    virtual ~HostPool() = default;

    /// Those that a path joins to another, in the order given.
    const std::vector<NodeId>& connected() const { return with_peers(1); }
    /// Those whose main zone has at least so many others, in the order given.
    virtual const std::vector<NodeId>& with_peers(std::size_t least) const = 0;
    /// That of with_peers(least).
    virtual Capacity capacity(std::size_t least) const = 0;
    /// The most others in any host's main zone.
    virtual std::size_t most_peers() const = 0;
    /// In the order given.
    virtual std::span<const NodeId> members(std::uint32_t zone) const = 0;
    /// Those that share a zone with `node`, which may be one of them. They come in order, if the hosts were given so,
    /// and are valid until the next call.
    virtual std::span<const NodeId> joined_to(NodeId node) const = 0;
    /// The zone of a connected host that has the most members.
    virtual std::uint32_t main_zone(NodeId host) const = 0;
    /// One of the others that a connected host reaches, each as likely as the next.
    virtual NodeId draw_peer(NodeId host, sim::Random& random) const = 0;
};

/// Where a host sits among the servers. One that is in none counts as a server of its own, with one GPU.
struct Seat {
    NodeId server;       ///< Named by its first GPU.
    std::uint32_t rail;  ///< The host's position in it.
    std::uint32_t gpus;
};

struct TimedMessage {
    NodeId from;
    NodeId to;
    std::uint64_t bytes;  ///< 0 for endless.
    Time at;
};

/// Messages in order of time, which fmsim draws again from copies instead of storing them. So a copy must go on as its
/// original does. Copies outlive the plan, and may be used by different threads. They may keep a HostPool for its
/// members(), main_zone() and draw_peer(), and the lists that with_peers() gave during the plan.
class MessageStream {
public:
    virtual ~MessageStream() = default;
    /// None after the last.
    virtual std::optional<TimedMessage> next() = 0;
    virtual std::unique_ptr<MessageStream> copy() const = 0;
    /// About the most memory that a copy takes. The larger they are, the fewer are kept.
    virtual std::size_t copy_bytes() const { return 128; }
};

/// The moments at which a message is complete: at its receiver, and at its sender.
enum class Completion : std::uint8_t { received, acknowledged };

/// One traffic entry. Its program refuses it by throwing KeyError, or std::invalid_argument with a predicate such as
/// "needs at least two hosts".
class Plan {
public:
    /// Starts the messages that wait for it, once some others are complete.
    enum class Trigger : std::uint32_t {};

    virtual Time start() const = 0;
    /// `never` for a run that ends with its traffic.
    virtual Time duration() const = 0;
    virtual const TransportTraits& transport() const = 0;

    /// The end points of traffic: the hosts, or every node where there are none.
    virtual std::span<const NodeId> hosts() const = 0;
    virtual std::shared_ptr<const HostPool> pool_of_all_hosts() = 0;
    virtual std::shared_ptr<const HostPool> pool_of(std::vector<NodeId> hosts) const = 0;
    virtual bool joins(NodeId a, NodeId b) const = 0;
    /// Refuses the entry unless a message can go between them.
    virtual void require_path(NodeId from, NodeId to) const = 0;
    virtual Capacity capacity_of(NodeId node) const = 0;
    virtual Seat seat_of(NodeId host) const = 0;
    /// For programs that choose their hosts, and keep off each other's. Every entry's count_messages comes before any
    /// entry's plan.
    virtual void reserve(std::span<const NodeId> hosts) = 0;
    virtual bool is_reserved(NodeId host) const = 0;

    /// What keys the entry's random numbers, so that other entries cannot disturb them: its name, or else `shape`,
    /// which should have the values that decide its messages. Later calls give what the first gave.
    virtual Identity identity(const Identity& shape) = 0;
    virtual std::uint64_t seed() const = 0;
    virtual void warn(const std::string& predicate) = 0;

    /// Reserves the memory for so many more messages, unless they are past the limit.
    virtual void make_room(double messages) = 0;
    /// These add a message, of 0 bytes for an endless one, and return its number: its position in the plan.
    virtual std::uint32_t add(NodeId from, NodeId to, std::uint64_t bytes, Time at) = 0;
    /// The trigger must be at `from`.
    virtual std::uint32_t add(NodeId from, NodeId to, std::uint64_t bytes, Trigger after) = 0;
    /// One that the program's hooks start.
    virtual std::uint32_t add_for_hooks(NodeId from, NodeId to, std::uint64_t bytes) = 0;

    /// It fires `gap` after the last of what it awaits.
    virtual Trigger add_trigger(NodeId node, Time gap) = 0;
    /// The trigger must be at the end of the message that sees this.
    virtual void await(Trigger trigger, std::uint32_t message, Completion when) = 0;

    /// Lets the program's hooks run on these hosts.
    virtual void run_on(std::vector<NodeId> hosts) = 0;
    /// For a program that `has_job`, in place of adding messages. The hooks post them.
    virtual void set_job(std::shared_ptr<const Job> job) = 0;

    /// Adds all of a stream's messages, in almost no memory.
    virtual void add_all(MessageStream& messages) = 0;

protected:
    ~Plan() = default;
};

}  // namespace fmsim::models
