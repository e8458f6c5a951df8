#include "sim/adapters/ns2/classes.h"

#include <algorithm>
#include <initializer_list>

namespace fmsim::sim::ns2 {
namespace {

using Names = std::initializer_list<std::string_view>;

/// A name that ends in `*` stands for all that begin so.
bool among(std::string_view name, Names patterns) {
    return std::ranges::any_of(patterns, [&](std::string_view pattern) {
        return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern;
    });
}

// Exceptions to the families below.
const Names unknown{
    // They find other nodes' objects through static lists.
    "Agent/TCP/Int", "Agent/TCPTap", "Agent/TCP/Session", "Queue/RED/Pushback", "Queue/DropTail/PriQueue",
    // They write files of their own.
    "Queue/Demarker", "Queue/JoBS",
    // It draws from the C library's generator.
    "Queue/Marker",
    // It puts a pointer into packets.
    "Classifier/Multicast/BST",
    // They keep state outside the object.
    "RandomVariable/PackMime*"};

const Names nodes{"Node", "Node/DelayBox"};
const Names common{"Simulator", "RouteLogic*"};
const Names schedulers{"Scheduler/Calendar", "Scheduler/Heap", "Scheduler/List", "Scheduler/Map", "Scheduler/Splay"};
const Names traces{"Trace", "Trace/Deque", "TraceIp*"};

const Names agents{"Agent",
                   "Agent/TCP*",
                   "Agent/UDP",
                   "Agent/LossMonitor*",
                   "Agent/Ping",
                   "Agent/TFRC*",
                   "Agent/RTP",
                   "Agent/RTCP",
                   "Agent/RAP",
                   "Agent/Message*",
                   "Agent/SRM*",
                   "Agent/Mcast/Control",
                   "Agent/CtrMcast*",
                   "Agent/rtProto/DV",
                   "Agent/SA",
                   "Agent/SAack",
                   "Agent/SRAgent",
                   "Agent/ConsRcvr",
                   "Agent/VatRcvr",
                   "Agent/PGM*",
                   "Agent/Encapsulator",
                   "Agent/Decapsulator"};

// clang-format off
const Names parts{
    "Address", "AllocAddr", "PacketHeaderManager", "RNG", "RandomVariable/*", "Integrator", "Samples", "BaseTrace*",
    "RtModule", "RtModule/Base", "RtModule/Hier", "RtModule/Manual", "RtModule/Mcast", "RtModule/Source", "RtModule/VC",
    "RtModule/PGM",
    "Classifier", "Classifier/Addr", "Classifier/Addr/Reserve", "Classifier/Hash/*", "Classifier/Hier",
    "Classifier/Mac", "Classifier/MultiPath", "Classifier/Multicast", "Classifier/Port*", "Classifier/Replicator",
    "Classifier/SR", "Classifier/Virtual", "Classifier/Pgm", "Classifier/DelayBox",
    "Connector", "Connector/AddSR", "Connector/LinkHead", "DynamicLink", "NetworkInterface", "Filter*", "TBF", "Delayer",
    "DelayModel", "PktCounter",
    "Queue/*", "CBQClass", "PacketQueue/Semantic", "QueueMonitor*", "SnoopQueue/*",
    "ErrorModel*", "ErrorModule", "SRMErrorModel", "PGMErrorModel",
    "ADC/*", "Est/*", "MeasureMod", "SALink",
    "Application", "Application/Telnet", "Application/TcpApp", "Application/Traffic/CBR*",
    "Application/Traffic/Exponential", "Application/Traffic/Pareto", "Application/Traffic/Trace", "Tracefile",
    "Session/RTP", "RTPSource",
    "LanNode", "LanRouter", "LL", "LL/LLSnoop", "Snoop", "Mac", "Mac/802_3", "Mac/Csma*", "Channel", "Phy/WiredPhy",
    "VARPTable"};
// clang-format on

}  // namespace

Role role_of(std::string_view name) {
    if (among(name, unknown)) return Role::unknown;
    if (among(name, nodes)) return Role::node;
    if (name == "DelayLink") return Role::link_delay;
    if (name == "TTLChecker") return Role::ttl_checker;
    if (among(name, common)) return Role::common;
    if (among(name, schedulers)) return Role::scheduler;
    if (among(name, traces)) return Role::trace;
    if (among(name, agents)) return Role::agent;
    return among(name, parts) ? Role::part : Role::unknown;
}

std::string_view header_missed(std::string_view name, std::span<const std::string> removed, bool traced) {
    const Names need_only_ip{"Simulator",
                             "RouteLogic*",
                             "Scheduler/*",
                             "Address",
                             "AllocAddr",
                             "PacketHeaderManager",
                             "RNG",
                             "RandomVariable/*",
                             "Integrator",
                             "Samples",
                             "Node",
                             "RtModule/Base",
                             "RtModule/Hier",
                             "RtModule/Manual",
                             "Classifier",
                             "Classifier/Addr",
                             "Classifier/Hash/*",
                             "Classifier/Hier",
                             "Classifier/Port",
                             "Connector",
                             "DelayLink",
                             "DynamicLink",
                             "TTLChecker",
                             "Trace",
                             "Trace/Deque",
                             "Queue/DropTail",
                             "Queue/RED",
                             "Queue/DRR",
                             "Queue/SFQ",
                             "SnoopQueue/*",
                             "ErrorModel",
                             "Application*",
                             "Tracefile",
                             "Agent"};
    const bool is_tcp = among(name, {"Agent/TCP*", "QueueMonitor*"}) && name.find("Asym") == std::string_view::npos &&
                        name.find("XCP") == std::string_view::npos;
    const bool is_udp = among(name, {"Agent/UDP", "Agent/LossMonitor"});
    for (const std::string& header : removed) {
        // Of these two, only fields that are written before they are read lie on the uid.
        const bool writes_uid = header == "Flags" || (header == "RTP" && is_udp);
        if (header == "IP" || (header == "TCP" && is_tcp) || (writes_uid && traced) ||
            !(is_tcp || is_udp || among(name, need_only_ip)))
            return header;
    }
    return {};
}

bool is_beyond_us(std::string_view class_name, std::span<const char* const> words) {
    const std::string_view command = words.front();
    if (class_name == "RNG") return command == "default";
    if (class_name == "TTLChecker") return command == "tick";
    // Nix-vector routing, and a DelayBox's file of its own.
    if (among(class_name, nodes)) return among(command, {"populate-objects", "set-neighbor", "set-delay-file"});
    // All routers share one object for each of these policies.
    if (command == "addPolicyEntry") return words.size() > 3 && among(words[3], {"SFD", "EW", "DEWP"});
    return command == "dumpq";
}

bool ignores_events(std::string_view class_name, std::span<const char* const> words) {
    const std::string_view command = words.front();
    if (command == "flush") return among(class_name, traces);
    if (command == "label") return class_name == "NetworkInterface" && words.size() == 1;
    if (command == "status?") return class_name == "DynamicLink";
    if (command == "address?") return class_name == "Node";
    return among(command, {"lookup", "hier-lookup"}) && class_name.starts_with("RouteLogic");
}

bool is_setting(std::string_view class_name, std::string_view variable) {
    if (class_name == "DelayLink") return among(variable, {"bandwidth_", "delay_"});
    return class_name.starts_with("Agent") && among(variable, {"agent_addr_", "agent_port_"});
}

}  // namespace fmsim::sim::ns2
