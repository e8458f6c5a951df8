// A network and its traffic as plain, checked data: what the loader makes and the models run.
#pragma once

#include <fmsim/models/settings.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace fmsim::models {

using LinkId = std::uint32_t;
using FlowId = std::uint32_t;
/// One direction of a link: 2 * link leaves its end `a`, and 2 * link + 1 its end `b`.
using PortId = std::uint32_t;

inline constexpr std::uint32_t none = 0xffffffff;

inline constexpr std::uint32_t udp_header_bytes = 28;
inline constexpr std::uint32_t tcp_header_bytes = 40;
/// IPv4, UDP, the base transport header and the invariant CRC of RoCEv2.
inline constexpr std::uint32_t roce_header_bytes = 44;
inline constexpr std::uint32_t max_payload_bytes = 65'000;
inline constexpr std::uint32_t max_overhead_bytes = 10'000;
inline constexpr std::uint64_t max_flow_bytes = std::uint64_t{1} << 60;

/// A registered model, with a value for each of its keys in their order. Missing ones take their defaults.
struct ModelChoice {
    std::string name;
    std::vector<Value> values;
    friend bool operator==(const ModelChoice&, const ModelChoice&) = default;
};

struct QueueSpec {
    ModelChoice model{"droptail"};  ///< `limit` is common to all kinds; every other key is the model's.
    QueueSize limit{1000, true};
    bool limits_shared_buffer = false;  ///< Whether `limit` also holds at a switch whose ports share a buffer.
    bool marks_by_default = true;       ///< Whether Marking::automatic applies, if the model does not mark.
    friend bool operator==(const QueueSpec&, const QueueSpec&) = default;
};

/// One direction of a link. What links have in common is stored once: a fabric has a million links and a few profiles.
struct LinkProfile {
    BitRate rate{10'000'000'000};
    Time delay{1'000'000};
    std::uint32_t overhead_bytes = 0;
    std::uint32_t queue = 0;  ///< Into NetworkSpec::queues.
    double loss = 0;
    double weight = 1;  ///< For Metric::weight; positive.
    friend bool operator==(const LinkProfile&, const LinkProfile&) = default;
};

/// Into NetworkSpec::profiles, for a link's two ports: from `a` to `b`, and from `b` to `a`.
using ProfilePair = std::array<std::uint32_t, 2>;

struct LinkSpec {
    NodeId a;
    NodeId b;  ///< Not `a`.
    ProfilePair profiles;
};

enum class Role : std::uint8_t { host, forwarder };

struct EcnRamp {
    std::uint64_t kmin_bytes = 400'000;
    std::uint64_t kmax_bytes = 1'600'000;
    double pmax = 0.2;
    BitRate per{100'000'000'000};  ///< The thresholds scale with a port's rate over this; 0 for no scaling.
    bool fits_port = true;         ///< The thresholds are defaults, which give way to what a port can hold.
    friend bool operator==(const EcnRamp&, const EcnRamp&) = default;
};

/// Which packets are marked, beside those that a queue is configured to mark.
enum class Marking : std::uint8_t {
    automatic,  ///< Those whose congestion control needs it, at ports whose queue does not mark.
    off,
    all,  ///< Every ECN-capable packet, by the switches' ramp.
};

struct SwitchSpec {
    std::uint64_t buffer_bytes = 0;  ///< Shared by a switch's ports; 0 for none.
    bool pfc = false;                ///< Requires a buffer.
    Marking marking = Marking::automatic;
    EcnRamp ramp;
    friend bool operator==(const SwitchSpec&, const SwitchSpec&) = default;
};

enum class Metric : std::uint8_t { hops, delay, weight };

struct RoutingSpec {
    Metric metric = Metric::hops;
    ModelChoice multipath{"ecmp"};
    Time convergence{};
};

struct LinkChange {
    enum class Kind : std::uint8_t { down, up, set };
    Time at;
    LinkId link;
    Kind kind;
    ProfilePair profiles{none, none};  ///< For `set`: whole new profiles, of which rate, delay and loss differ.
};

enum class FlowKind : std::uint8_t { cbr, tcp, rdma };

/// How flows are carried. Each member applies to the kinds named beside it.
struct TransportSpec {
    FlowKind kind = FlowKind::tcp;
    std::uint32_t payload_bytes = 1460;  ///< cbr `size`, tcp `mss`, rdma `mtu`.
    BitRate rate;                        ///< cbr.
    ModelChoice cc{"cubic"};             ///< tcp, rdma.
    std::uint64_t window_bytes = 0;      ///< tcp, rdma: 0 for no cap, else at least one payload.
    Time min_rto{200'000'000'000};       ///< tcp; for rdma the key `timeout`, or 0 to fit the flow's route.
    std::uint32_t max_timeouts = 15;     ///< tcp, rdma: a sender gives up after so many in a row.
    std::uint32_t initial_cwnd = 10;     ///< tcp.
    bool sack = true;                    ///< tcp.
    bool delayed_ack = false;            ///< tcp.
    bool handshake = true;               ///< tcp.
    friend bool operator==(const TransportSpec&, const TransportSpec&) = default;
};

struct FlowSpec {
    NodeId from;
    NodeId to;            ///< Not `from`.
    std::uint64_t bytes;  ///< 0 for endless. For cbr, a whole number of packets.
    Time start;           ///< With a gate, the earliest start.
    std::uint32_t transport;
    std::uint32_t gate = none;  ///< A gate at `from` that the flow waits for.
};

/// Opens `gap` after its `needs`-th signal (at least one), and so starts the flows that wait for it.
struct Gate {
    NodeId node;
    std::uint32_t needs;
    Time gap{};
};

/// Tells a gate that a transfer is complete. The gate is at the node that sees this: `to` or `from`.
struct Signal {
    enum class When : std::uint8_t { received, acknowledged };
    FlowId flow;
    When when;
    std::uint32_t gate;
};

/// Of all links and flows together.
inline constexpr std::uint64_t max_samples = 1'000'000'000;

struct RecordSpec {
    Time interval{};  ///< Samples are taken at its multiples, from the first on; 0 for none.
    std::vector<PortId> ports;
    std::vector<FlowId> flows;
    std::vector<LinkId> captures;
    std::uint64_t most_samples = max_samples;
};

struct NetworkSpec {
    std::uint64_t seed = 1;
    Time duration = sim::never;
    std::vector<Role> nodes;
    std::vector<QueueSpec> queues;
    std::vector<LinkProfile> profiles;
    std::vector<LinkSpec> links;
    SwitchSpec switches;
    RoutingSpec routing;
    std::vector<LinkChange> changes;  ///< In time order. Repeating a link's present state does nothing.
    std::vector<TransportSpec> transports;
    std::vector<FlowSpec> flows;
    std::vector<Gate> gates;
    std::vector<Signal> signals;
    RecordSpec record;

    NodeId source_of(PortId port) const { return port % 2 ? links[port / 2].b : links[port / 2].a; }
    NodeId peer_of(PortId port) const { return source_of(port ^ 1); }
    /// As it is at the start.
    const LinkProfile& profile_of(PortId port) const { return profiles[links[port / 2].profiles[port % 2]]; }
    bool leaves(NodeId node, PortId port) const { return port / 2 < links.size() && source_of(port) == node; }
};

}  // namespace fmsim::models
