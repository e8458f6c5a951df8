// What the readers of all traffic kinds share.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "scenarios/import/size_cdf.h"
#include "scenarios/load/graph.h"
#include "scenarios/load/identity.h"
#include "scenarios/load/inputs.h"
#include "scenarios/load/reach.h"
#include "scenarios/load/transports.h"

namespace fmsim::scenarios {

/// Who takes part in a collective, and the flows that begin and end it.
struct Collective {
    Node* entry;
    std::vector<NodeId> hosts;
    Time gap;
    FlowId first_flow;
    FlowId first_step_end;
    FlowId last_iteration;
    FlowId end;
};

struct TrafficContext {
    Scenario& scenario;
    Graph& graph;
    TransportReader& transports;
    Inputs& inputs;
    Reach reach;
    std::vector<NodeId> hosts;
    std::map<std::uint64_t, std::uint64_t> twins;  ///< How many unnamed entries so far had each identity.
    std::vector<Collective> collectives;
    std::shared_ptr<const HostPool> all_hosts;  ///< Made for the first entry that draws from them.
    std::map<std::pair<std::string, CdfOptions>, SizeCdf> distributions;  ///< By file.
};

/// An entry whose keys have been read, and whose flows are counted but not yet made. All entries are in this state
/// together, so `add` keeps little.
struct FlowPlan {
    double flows;  ///< The mean, where chance decides. A real, so that it cannot have wrapped.
    std::function<void()> add;
};

/// One item of `traffic`, while it is turned into flows.
struct Entry {
    Node& keys;
    std::string_view kind;
    TrafficContext& context;
    models::NetworkSpec& spec;
    std::uint32_t transport = models::none;
    Time start{};

    /// `size`, or 0 for endless where it is missing.
    std::uint64_t read_size_or_endless() const;
    /// `stop`, or else the scenario's duration.
    Time read_stop() const;
    /// A list of nodes, none of them twice.
    std::vector<NodeId> read_nodes(Node& list) const;
    /// The number under `hosts`, if that is one.
    std::optional<std::uint32_t> read_host_count(std::size_t available) const;

    /// What keys the entry's random numbers: its name, or else the values that shape its arrivals.
    Identity identity(const Identity& shape) const;

    /// Refuses a `total` of the scenario's flows that is past the limit.
    void check_total(double total) const;
    /// Reserves the memory for so many more flows, unless they are past the limit.
    void make_room(double flows) const;
    /// Why a flow between these cannot be, if it cannot, as a predicate.
    std::optional<std::string> why_no_path(NodeId from, NodeId to) const;
    void require_path(NodeId from, NodeId to) const;
    FlowId next_flow() const { return static_cast<FlowId>(spec.flows.size()); }
    void add_flow(NodeId from, NodeId to, std::uint64_t bytes, Time at, std::uint32_t gate = models::none) const {
        spec.flows.push_back({from, to, bytes, at, transport, gate});
    }
    void warn(const Node& about, std::string_view predicate) const {
        context.scenario.warnings.push_back(about.remark(predicate));
    }
};

}  // namespace fmsim::scenarios
