// The keys that give a scenario its structure. The loader allows these and no others, and the schema is made of them.
// Models declare their own.
#pragma once

#include <span>
#include <string_view>

namespace fmsim::scenarios {

struct DeclaredKey {
    std::string_view name;
    /// One of the schema's definitions. `[T]` is a list of those, and `T|U` either.
    std::string_view type;
    std::string_view meaning;
};

using DeclaredKeys = std::span<const DeclaredKey>;

namespace declared {

/// In the order in which a resolved scenario has them.
inline constexpr DeclaredKey resolved[]{
    {"version", "count", "The version of the scenario format."},
    {"name", "text", "Names the results."},
    {"seed", "count", "Decides everything that is random."},
    {"duration", "time", "The events before it run. Without it, the run ends when all traffic has."},
    {"defaults", "defaults", "What links, switches and transports have unless they say otherwise."},
    {"topology", "topology", "Lists of nodes and links, a generator or a file."},
    {"routing", "routing", "How paths are chosen."},
    {"traffic", "[entry]", "What the hosts send."},
    {"events", "[event]", "Failures and changes of links."},
    {"record", "record", "Time series and captures."},
    {"driver", "text", "The log of what a program did in a driven run."},
};
inline constexpr DeclaredKey unresolved[]{
    {"include", "text|[text]", "Files with shared parts."},
    {"overrides", "[override]", "Changes to single links and switches."},
    {"variants", "variants", "Named sets of changes, as --set makes them."},
    {"variant", "text", "The variant to apply."},
};
inline constexpr DeclaredKey defaults[]{
    {"link", "link", "For every link."},
    {"switch", "switch", "For every switch."},
    {"protocol", "protocol", "The transport of patterns, collectives and transfers."},
};

inline constexpr DeclaredKey link_setting[]{
    {"rate", "rate|rate_trace", "Of each direction."},
    {"delay", "time|delay_range", "The propagation delay."},
    {"loss", "number|loss_bursts", "The chance that a packet is lost."},
    {"jitter", "time", "Each packet's delay is up to this much longer."},
};
inline constexpr DeclaredKey link_direction[]{
    link_setting[0],
    link_setting[1],
    {"overhead", "size", "Added to every packet on this link."},
    link_setting[2],
    link_setting[3],
    {"weight", "number", "Its cost under the metric weight."},
    {"queue", "queue", "At the port that sends."},
};
inline constexpr DeclaredKey link_reverse[]{
    {"reverse", "link_direction", "What differs from the second end to the first."}};
inline constexpr DeclaredKey scale_up_direction[]{{"rate", "rate", link_setting[0].meaning}, link_setting[1]};
inline constexpr DeclaredKey scale_up_reverse[]{
    {"reverse", "scale_up_direction", "What differs on the way to the GPU."}};
inline constexpr DeclaredKey link_ends[]{
    {"between", "[text]", "Two nodes."},
    {"name", "text", "The link's name."},
};
inline constexpr DeclaredKey delay_range[]{{"uniform", "[time]", "Each link draws its delay between these two."}};
inline constexpr DeclaredKey rate_trace[]{
    {"trace", "text", "A Mahimahi trace, or a CSV of times and rates."},
    {"every", "time", "A CSV repeats with this period. Without it, its last rate stays."},
};
inline constexpr DeclaredKey loss_bursts[]{
    {"good_to_bad", "number", "The chance, with each packet, that a burst begins."},
    {"bad_to_good", "number", "The chance, with each packet, that it ends."},
    {"in_bad", "number", "The chance that a packet is lost in a burst."},
    {"in_good", "number", "The chance that a packet is lost between bursts."},
};
inline constexpr DeclaredKey queue[]{
    {"kind", "queue_kind", "The queue's model."},
    {"limit", "queue_size|auto", "What may wait, in bytes or as 100p in packets."},
};

inline constexpr DeclaredKey switch_profile[]{
    {"buffer", "size", "Shared by the switch's ports; 0 for none."},
    {"pfc", "flag|[count]", "Whether traffic is lossless, or which classes are."},
    {"ecn", "flag|auto|marking_curve", "Marking by the curve of RoCE switches."},
    {"alpha", "number", "The share of the free buffer past which a port is paused."},
    {"reserve", "size", "For each port and lossless class, which uses it before the shared buffer."},
    {"headroom", "auto|headroom", "For what arrives at a port after it has sent a pause."},
    {"resume_gap", "size", "How far under its threshold a port is resumed."},
    {"ports", "[ports_of_rate]", "What differs at the ports of one rate."},
    {"trim", "flag", "A packet that does not fit loses its payload."},
    {"control_burst", "count", "With trim: the control packets that may go in a row while data waits."},
    {"scheduler", "strict|scheduler", "How classes share a port."},
};
inline constexpr DeclaredKey marking_curve[]{
    {"kmin", "size|auto", "Marks begin here."},
    {"kmax", "size|auto", "Above this, every packet is marked."},
    {"pmax", "number", "The chance of a mark at kmax."},
    {"per", "rate", "The thresholds scale with a port's rate over this; 0 for no scaling."},
    {"at", "marking_point", "Whether a packet is judged as it arrives or as it leaves."},
};
inline constexpr std::string_view marking_points[]{"enqueue", "dequeue"};
inline constexpr DeclaredKey headroom[]{
    {"bytes", "size", "A fixed part."},
    {"delays", "number", "So many times what the link carries in its delay."},
    {"used", "headroom_use", "From the pause on, or only once the shared buffer is full."},
};
inline constexpr std::string_view headroom_uses[]{"when_paused", "when_full"};
inline constexpr DeclaredKey ports_of_rate[]{
    {"rate", "rate", "Of the ports that this is for."}, switch_profile[3], {"kmin", "size", marking_curve[0].meaning},
    {"kmax", "size", marking_curve[1].meaning},         marking_curve[2],
};
inline constexpr DeclaredKey scheduler[]{{"weights", "[number]", "By class, from 0."}};
inline constexpr DeclaredKey switch_override[]{{"switches", "text|[text]", "Switches, ranges of them or tiers."}};

inline constexpr DeclaredKey topology_overrides = unresolved[1];
inline constexpr DeclaredKey scale_up_link{"scale_up_link", "scale_up_link", "For the links within servers."};
inline constexpr DeclaredKey listed_topology[]{
    {"hosts", "text|[text]", "Nodes that send and receive, and never forward."},
    {"switches", "text|[text]", "Nodes that forward."},
    {"links", "[listed_link]", "Each joins two nodes."},
    topology_overrides,
    {"generator", "generator", "Makes a regular topology."},
    {"file", "text", "A map to import."},
    {"servers", "[server]", "The hosts that are the GPUs of each server."},
    scale_up_link,
};
inline constexpr DeclaredKey imported_topology[]{
    listed_topology[5],
    {"format", "graph_format", "By default it is recognised."},
    {"rate_unit", "rate", "What the file's bare rates count."},
    {"delay_unit", "time", "What the file's bare delays count."},
    {"delay_attribute", "text", "The attribute that has the delay."},
    {"directed", "flag", "Whether the file lists each direction of a link."},
    {"nvswitches", "flag", "With false, the file's NVSwitches are ordinary switches."},
    topology_overrides,
};
inline constexpr DeclaredKey generated_topology[]{
    listed_topology[4],
    {"host_link", "link", "For the links of hosts."},
    topology_overrides,
};
inline constexpr DeclaredKey fabric_link{"fabric_link", "link", "For the links between switches."};
inline constexpr DeclaredKey fat_tree[]{
    {"k", "count", "The ports of a switch; even."},
    fabric_link,
    {"core_link", "link", "For the links of core switches."},
};
inline constexpr DeclaredKey leaf_spine[]{
    {"leaves", "count", "Switches with hosts."},
    {"spines", "count", "Switches that join all leaves."},
    {"hosts_per_leaf", "count", "Hosts at each leaf."},
    fabric_link,
};
inline constexpr DeclaredKey rail[]{
    {"servers", "count", "Their GPUs are the hosts."},
    {"gpus_per_server", "count", "Each is on a rail of its own."},
    {"servers_per_leaf", "count", "The servers that share one leaf on each rail."},
    {"spines", "count", "Switches that join all leaves; 0 for none."},
    fabric_link,
    scale_up_link,
};
inline constexpr DeclaredKey dumbbell[]{
    {"pairs", "count", "Hosts on each side."},
    {"bottleneck", "link", "For the link between the two switches."},
};
inline constexpr DeclaredKey torus[]{
    {"dimensions", "[count]", "Switches along each dimension."},
    {"hosts_per_switch", "count", "Hosts at each switch."},
    fabric_link,
};
inline constexpr DeclaredKey dragonfly[]{
    {"groups", "count", "By default as many as can be joined."},
    {"routers_per_group", "count", "All are joined to each other."},
    {"hosts_per_router", "count", "Hosts at each router."},
    {"global_links_per_router", "count", "Links to other groups."},
    fabric_link,
    {"global_link", "link", "For the links between groups."},
};

inline constexpr DeclaredKey routing[]{
    {"metric", "metric", "What shortest paths count."},
    {"multipath", "path_chooser", "The choice among equal paths."},
    {"convergence", "time", "How long after a change the routes follow."},
};
inline constexpr std::string_view metrics[]{"hops", "delay", "weight"};

inline constexpr DeclaredKey entry[]{
    {"kind", "entry_kind", "A transport for one flow, a pattern, a collective or a trace."},
    {"name", "text", "Names its flows in the results."},
    {"start", "time", "When it begins."},
};
inline constexpr DeclaredKey entry_protocol[]{{"protocol", "protocol", "The transport of its flows."}};
inline constexpr DeclaredKey distribution[]{
    {"size_unit", "size", "What the file's bare sizes count."},
    {"discrete", "flag", "Whether only the listed sizes occur."},
};
inline constexpr DeclaredKey job[]{
    {"after", "text|[text]", "Collectives and jobs that a host must finish first."},
    {"rows", "flag", "Whether its messages are flows, with rows in flows.csv."},
};
inline constexpr DeclaredKey schedule[]{
    {"compute_scale", "number", "Multiplies the time of every computation."},
    {"eager_limit", "size", "GOAL: the largest send that does not wait for its receive."},
    {"groups", "text", "Chakra: a JSON file with the ranks of each group."},
    {"flops", "number", "Chakra: the operations that a GPU does in a second."},
    {"memory_bandwidth", "rate", "Chakra: the speed of a GPU's memory."},
    {"dimensions", "[count]", "Chakra: the npus_count of ASTRA-sim's network."},
};
inline constexpr DeclaredKey trace[]{
    {"file", "text", "The flows."},
    {"format", "trace_format", "By default it is recognised."},
    distribution[0],
    {"time_unit", "time", "What the file's bare times count."},
    {"classes", "flag", "Whether a flow's priority in the file is its traffic class."},
};
inline constexpr DeclaredKey transport[]{{"class", "count", "The traffic class, from 0 to 7."}};

inline constexpr DeclaredKey event[]{
    {"at", "time", "When it happens."},
    {"every", "time", "It happens again after each such time."},
    {"count", "count", "With every: how often it happens in all."},
    {"until", "time", "With every: it happens only before this."},
    {"name", "text", "For --set to find it by."},
};
inline constexpr DeclaredKey event_actions[]{
    {"link_down", "links", "These links fail."},
    {"link_up", "links", "These links return."},
    {"node_down", "text|[text]", "All links of these nodes fail."},
    {"node_up", "text|[text]", "All links of these nodes return."},
    {"set_link", "set_link", "A link gets another rate, delay, loss or jitter."},
};
inline constexpr DeclaredKey set_link_reverse[]{{"reverse", "link_setting", link_reverse[0].meaning}};

inline constexpr DeclaredKey record[]{
    {"interval", "time", "Between samples."},
    {"links", "all|[links]", "For link_series.csv."},
    {"flows", "all|[text]", "Numbers of flows and names of entries, for flow_series.csv."},
    {"pcap", "all|[links]", "Their packets are captured."},
    {"pcap_flows", "all|[text]", "Numbers of flows and names of entries. Only their packets are captured."},
    {"start", "time", "Nothing earlier is recorded."},
    {"stop", "time", "Nothing later is recorded."},
};

}  // namespace declared
}  // namespace fmsim::scenarios
