// A network and its traffic as plain, checked data: what the loader makes and the models run.
#pragma once

#include <fmsim/models/connection.h>
#include <fmsim/models/plan.h>
#include <fmsim/models/settings.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/flow_list.h"

namespace fmsim::models {

class AnyProgram;
class RateTrace;

using LinkId = std::uint32_t;
/// One direction of a link: 2 * link leaves its end `a`, and 2 * link + 1 its end `b`.
using PortId = std::uint32_t;

inline constexpr std::uint32_t max_overhead_bytes = 10'000;

/// A registered model, with a value for each of its keys in their order. Missing ones take their defaults.
struct ModelChoice {
    std::string name;
    std::vector<Value> values = {};
    /// A plugin's model, which may have taken a built-in one's name.
    bool is_plugin = false;

    /// For the few models that fmsim knows more of than their interface tells.
    bool is_built_in(std::string_view model) const { return name == model && !is_plugin; }
    friend bool operator==(const ModelChoice&, const ModelChoice&) = default;
};

struct QueueSpec {
    ModelChoice model{"droptail"};  ///< `limit` is common to all kinds; every other key is the model's.
    QueueSize limit{1000, true};
    bool limits_shared_buffer = false;  ///< Whether `limit` also holds at a switch whose ports share a buffer.
    bool marks_by_default = true;       ///< Whether Marking::automatic applies, if the model does not mark.
    friend bool operator==(const QueueSpec&, const QueueSpec&) = default;
};

/// Loss in bursts, by the model of Gilbert and Elliott. With each packet, a link may pass between a good state, in
/// which it starts and has its ordinary loss, and a bad one.
struct LossBursts {
    double good_to_bad = 0;
    double bad_to_good = 1;
    double loss = 1;  ///< In the bad state.
    friend bool operator==(const LossBursts&, const LossBursts&) = default;
};

/// One direction of a link. What links have in common is stored once: a fabric has a million links and a few profiles.
struct LinkProfile {
    /// Above 0: under a trace its mean, and in an outage the rate before. What is sized by a rate goes by this one.
    BitRate rate{10'000'000'000};
    Time delay{1'000'000};
    std::uint32_t overhead_bytes = 0;
    std::uint32_t queue = 0;  ///< Into NetworkSpec::queues.
    double loss = 0;
    double weight = 1;           ///< For Metric::weight; positive.
    std::uint32_t trace = none;  ///< Into NetworkSpec::rate_traces.
    bool in_outage = false;      ///< Nothing leaves. It then has no trace.
    Time jitter{};               ///< Each packet's delay is up to this much longer.
    LossBursts bursts = {};

    /// Whether there are times at which nothing can leave.
    bool may_stall() const { return trace != none || in_outage; }
    bool has_bursts() const { return bursts.good_to_bad > 0; }
    /// In the long run.
    double mean_loss() const {
        if (!has_bursts()) return loss;
        return loss + (bursts.loss - loss) * bursts.good_to_bad / (bursts.good_to_bad + bursts.bad_to_good);
    }
    friend bool operator==(const LinkProfile&, const LinkProfile&) = default;
};

/// Into NetworkSpec::profiles, for a link's two ports: from `a` to `b`, and from `b` to `a`.
using ProfilePair = std::array<std::uint32_t, 2>;

struct LinkSpec {
    NodeId a;
    NodeId b;  ///< Not `a`.
    ProfilePair profiles;
};

/// An NVSwitch joins the GPUs of one server, which are hosts, by *scale-up* links. Packets know nothing of either.
enum class Role : std::uint8_t { host, forwarder, nvswitch };

/// What a node can send and receive over all its links together; 0 for no limit. What it forwards does not count.
struct NodeBandwidth {
    BitRate up{};
    BitRate down{};
    friend bool operator==(const NodeBandwidth&, const NodeBandwidth&) = default;
};

struct EcnRamp {
    std::uint64_t kmin_bytes = 400'000;
    std::uint64_t kmax_bytes = 1'600'000;
    double pmax = 0.2;
    BitRate per{100'000'000'000};  ///< The thresholds scale with a port's rate over this; 0 for no scaling.
    bool fits_port = true;         ///< The thresholds are defaults, which give way to what a port can hold.
    bool at_dequeue = false;       ///< A packet is judged as it leaves, by what waits behind it.
    friend bool operator==(const EcnRamp&, const EcnRamp&) = default;
};

/// Which packets are marked, beside those that a queue is configured to mark.
enum class Marking : std::uint8_t {
    automatic,  ///< Those whose congestion control needs it, at ports whose queue does not mark.
    off,
    all,  ///< Every ECN-capable packet, by the switches' ramp.
};

/// A set of traffic classes: class n is bit n.
using ClassSet = std::uint8_t;
inline constexpr ClassSet all_classes = 0xff;

/// What a port sets aside for each lossless class, for what arrives after it has sent a pause.
struct Headroom {
    bool is_automatic =
        true;  ///< As much as can arrive. Otherwise `bytes`, and what the link carries in so many `delays`.
    std::uint64_t bytes = 0;
    double delays = 0;
    bool only_when_full = false;  ///< It serves only once the shared pool is full, and not from the pause on.
    friend bool operator==(const Headroom&, const Headroom&) = default;
};

/// What differs at a switch's ports of one rate.
struct PortsOfRate {
    BitRate rate;
    std::optional<double> alpha = {};
    /// Both or neither.
    std::optional<std::uint64_t> kmin_bytes = {};
    std::optional<std::uint64_t> kmax_bytes = {};
    std::optional<double> pmax = {};
    friend bool operator==(const PortsOfRate&, const PortsOfRate&) = default;
};

/// A switch's profile. Many switches may share one.
struct SwitchSpec {
    std::uint64_t buffer_bytes = 0;  ///< Shared by a switch's ports; 0 for none.
    ClassSet pfc = 0;                ///< The lossless classes. Any requires a buffer.
    Marking marking = Marking::automatic;
    EcnRamp ramp = {};
    double alpha = 0.125;  ///< The share of the free buffer past which an ingress port's class is paused.
    bool trims = false;
    std::vector<double> weights = {};  ///< By class, for all that are in use. Empty for strict priority.
    std::uint64_t reserve_bytes = 0;   ///< For each port and lossless class, which uses it before the shared pool.
    Headroom headroom = {};
    std::uint64_t resume_gap_bytes = 3000;  ///< How far under the threshold a pause ends.
    std::vector<PortsOfRate> ports = {};
    /// Where it trims: the control packets that may go in a row while data waits. As in NDP's switch: were headers
    /// always to go first, enough senders would leave no time for data.
    std::uint32_t control_burst = 10;

    PortsOfRate ports_of(BitRate rate) const {
        const auto found = std::ranges::find(ports, rate, &PortsOfRate::rate);
        return found == ports.end() ? PortsOfRate{rate} : *found;
    }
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
    ProfilePair profiles{none, none};  ///< For `set`: whole new profiles, with the same overhead, weight and queue.
};

/// How flows are carried. transport_spec() makes one.
struct TransportSpec {
    ModelChoice model;
    ModelChoice cc;  ///< Without a name for a transport that has no congestion controls.
    std::uint8_t traffic_class = 0;
    TransportTraits traits = {};
    friend bool operator==(const TransportSpec&, const TransportSpec&) = default;
};

/// Fires `gap` after `needs` of its dependencies are met (at least one), and so starts the flows that wait for it.
struct Trigger {
    NodeId node;
    std::uint32_t needs;
    Time gap{};
};

/// Tells a trigger that a transfer is complete. Unless the trigger is at the node that sees this, `to` or `from`, the
/// news takes the delay of the path between them.
struct Dependency {
    FlowId flow;
    Completion when;
    std::uint32_t trigger;
};

/// A program that has hooks to run. One that only plans needs none.
struct ProgramSpec {
    ModelChoice model;
    std::uint32_t transport;
    Time start{};
    std::vector<NodeId> hosts;  ///< In order.
    /// Its planned messages. Those of a later program come later.
    FlowId first_flow = 0;
    std::uint32_t flows = 0;
    /// The object that made the plan, and whose hooks run.
    std::shared_ptr<AnyProgram> planned = {};
    /// Null for a program without one. Either all its messages are among `flows`, or none.
    std::shared_ptr<const Job> job = {};
    /// The programs that a host finishes before it starts this one, if it has a part in them.
    std::vector<std::uint32_t> after = {};
};

/// Of all links and flows together.
inline constexpr std::uint64_t max_samples = 1'000'000'000;

struct RecordSpec {
    Time interval{};  ///< Samples are taken at its multiples, from the first on; 0 for none.
    std::vector<PortId> ports;
    std::vector<FlowId> flows;
    bool has_all_flows = false;  ///< Those that a driver adds then join `flows`.
    std::vector<LinkId> captures;
    /// In order. Without it, a capture has every packet.
    std::optional<std::vector<FlowId>> captured_flows = {};
    /// The window of samples and captures, which includes both.
    Time start{};
    Time stop = sim::never;
    std::uint64_t most_samples = max_samples;
};

/// What a program that drives a run may do: start transfers, or change links, add traffic and hold flows.
enum class Driver : std::uint8_t { nobody, transfers, steering };

/// The lengths of the lists that traffic adds to.
struct Extent {
    std::uint32_t transports = 0;
    FlowId flows = 0;
    std::uint32_t triggers = 0;
    std::uint32_t dependencies = 0;
    std::uint32_t programs = 0;
};

/// Traffic that joins the run at a time.
struct Addition {
    Time at;
    Extent extent;  ///< With it.
};

struct HoldChange {
    Time at;
    FlowId flow;
    Hold hold;
};

/// What the driver has done, each list in time order. None of it shapes the run before its time, so a run goes the
/// same way whether the lists are whole from the start or grow as it goes.
struct DriveSpec {
    Driver driver = Driver::nobody;
    /// What the scenario itself lists. Its transports include that of the transfers.
    Extent listed;
    std::uint32_t transport = 0;  ///< Of the transfers.
    /// Of the transfers, which are the flows after the listed ones: by start, then by source, then in their order
    /// there.
    std::vector<std::uint64_t> tags;
    /// None sets a link for which NetworkSpec::changes has a later `set`.
    std::vector<LinkChange> changes;
    /// They keep to the classes of the listed transports.
    std::vector<Addition> additions;
    std::vector<HoldChange> holds;
    Time end = sim::never;
};

struct NetworkSpec {
    std::uint64_t seed = 1;
    Time duration = sim::never;
    std::vector<Role> nodes;
    std::vector<NodeBandwidth> bandwidths;  ///< By node, or empty.
    std::vector<QueueSpec> queues;
    std::vector<LinkProfile> profiles;
    std::vector<std::shared_ptr<const RateTrace>> rate_traces;
    std::vector<LinkSpec> links;
    /// By node: a GPU's one port to its NVSwitch, or `none`. Empty where there are no servers.
    std::vector<PortId> scale_up_ports;
    /// The first is the default. Hosts take their default marks and their scheduler from it.
    std::vector<SwitchSpec> switches{1};
    /// By node, into `switches`; empty where all have the first.
    std::vector<std::uint32_t> switch_profiles;
    RoutingSpec routing;
    std::vector<LinkChange> changes;  ///< In time order. Repeating a link's present state does nothing.
    std::vector<TransportSpec> transports;
    FlowList flows;
    std::vector<Trigger> triggers;
    std::vector<Dependency> dependencies;
    std::vector<ProgramSpec> programs;
    RecordSpec record;
    DriveSpec drive;

    Time end() const { return std::min(duration, drive.end); }
    bool is_steered() const { return drive.driver == Driver::steering; }
    bool links_may_change() const { return !changes.empty() || is_steered(); }
    Extent extent() const {
        const auto size = [](const auto& list) { return static_cast<std::uint32_t>(list.size()); };
        return {size(transports), flows.size(), size(triggers), size(dependencies), size(programs)};
    }
    /// Without what a driver has added.
    Extent listed() const { return drive.driver == Driver::nobody ? extent() : drive.listed; }
    std::span<const TransportSpec> listed_transports() const { return {transports.data(), listed().transports}; }

    NodeId source_of(PortId port) const { return port % 2 ? links[port / 2].b : links[port / 2].a; }
    NodeId peer_of(PortId port) const { return source_of(port ^ 1); }
    bool has_servers() const { return !scale_up_ports.empty(); }
    bool is_scale_up(LinkId link) const {
        return has_servers() && (nodes[links[link].a] == Role::nvswitch || nodes[links[link].b] == Role::nvswitch);
    }
    /// `none` for a node that is no GPU of a server.
    NodeId nvswitch_of(NodeId node) const {
        return has_servers() && scale_up_ports[node] != none ? peer_of(scale_up_ports[node]) : none;
    }
    bool share_server(NodeId a, NodeId b) const { return nvswitch_of(a) != none && nvswitch_of(a) == nvswitch_of(b); }
    /// As it is at the start.
    const LinkProfile& profile_of(PortId port) const { return profiles[links[port / 2].profiles[port % 2]]; }
    std::uint32_t switch_profile(NodeId node) const { return switch_profiles.empty() ? 0 : switch_profiles[node]; }
    const SwitchSpec& switch_at(NodeId node) const { return switches[switch_profile(node)]; }
    const TransportTraits& traits_of(const FlowSpec& flow) const { return transports[flow.transport].traits; }
    bool has_pfc() const { return std::ranges::any_of(switches, &SwitchSpec::pfc); }
    /// Never empty.
    ClassSet classes_in_use() const {
        unsigned classes = 0;
        for (const TransportSpec& transport : transports) classes |= 1U << transport.traffic_class;
        return static_cast<ClassSet>(std::max(classes, 1U));
    }
    bool leaves(NodeId node, PortId port) const { return port / 2 < links.size() && source_of(port) == node; }
};

}  // namespace fmsim::models
