#include "sim/adapters/ns3/shared_state.h"

#include <ns3/error-model.h>
#include <ns3/type-id.h>

#include <ctime>

#include "sim/adapters/ns3/images.h"
#include "sim/adapters/ns3/memory_watch.h"
#include "sim/adapters/ns3/simulator.h"
#include "sim/adapters/ns3/type_names.h"
#include "sim/adapters/ns3/virtual_calls.h"

namespace fmsim::sim::adapters {
namespace {

constinit bool uids_are_read = false;
constinit bool uids_are_noted = false;

bool in_node_event() { return writer().voice == Voice::own; }

/// While one of the program's static variables is initialised during a run: the count of types before it.
constinit std::optional<std::pair<const void*, std::uint64_t>> initialisation;

}  // namespace

bool packet_uids_are_read() { return uids_are_read; }

// Packet::GetUid
FMSIM_REPLACE(_ZNK3ns36Packet6GetUidEv, std::uint64_t, const ns3::Packet* packet) {
    if (Simulator::placed()) {
        uids_are_read = true;
        if (!uids_are_noted && own_image_at(__builtin_return_address(0))) {
            uids_are_noted = true;
            note("the program reads packet uids, which differ from those of a run by itself");
        }
    }
    return packet->m_metadata.GetUid();
}

// ListErrorModel::DoCorrupt
FMSIM_REPLACE_VIRTUAL(_ZN3ns314ListErrorModel9DoCorruptENS_3PtrINS_6PacketEEE, bool, ns3::ListErrorModel* model,
                      void* packet) {
    if (Simulator::placed() && !model->m_packetList.empty())
        fall_back("a ListErrorModel picks packets by their uids, which ranks cannot count together");
    return FMSIM_ORIGINAL(_ZN3ns314ListErrorModel9DoCorruptENS_3PtrINS_6PacketEEE)(model, packet);
}

// GlobalRouteManager::BuildGlobalRoutingDatabase, which reads every node's interfaces. It has become a template.
#define FMSIM_ROUTE(symbol)                                                                                         \
    FMSIM_REPLACE(symbol, void) {                                                                                   \
        if (in_node_event()) fall_back("a node's event recomputes the routes of all nodes");                        \
        if (Simulator::placed() && writer().voice == Voice::alike) NodeParts::describe_interfaces(deeds_of_main()); \
        FMSIM_ORIGINAL(symbol)();                                                                                   \
    }
FMSIM_ROUTE(_ZN3ns318GlobalRouteManager26BuildGlobalRoutingDatabaseEv)
FMSIM_ROUTE(_ZN3ns318GlobalRouteManagerINS_11Ipv4ManagerEE26BuildGlobalRoutingDatabaseEv)

// Simulator::Run
FMSIM_REPLACE(_ZN3ns39Simulator3RunEv, void) {
    if (is_holding() && runs_in_parallel() &&
        ns3::PeekPointer(ns3::Simulator::GetImplementation()) != Simulator::current())
        fall_back("the program chooses its own SimulatorImplementationType");
    announce_run();
    FMSIM_ORIGINAL(_ZN3ns39Simulator3RunEv)();
}

// None of these has more than four arguments, and each fits a register. Some are virtual.
#define FMSIM_REFUSE_IF(condition, reason, symbol)                             \
    FMSIM_REPLACE_VIRTUAL(symbol, void*, void* a, void* b, void* c, void* d) { \
        if (condition) fall_back(reason);                                      \
        return FMSIM_ORIGINAL(symbol)(a, b, c, d);                             \
    }

// Config::SetDefault and Config::SetGlobal
#define FMSIM_SETTING(symbol) \
    FMSIM_REFUSE_IF(in_node_event(), "a node's event changes a default or a global value", symbol)
FMSIM_SETTING(_ZN3ns36Config10SetDefaultENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKNS_14AttributeValueE)
FMSIM_SETTING(_ZN3ns36Config9SetGlobalENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKNS_14AttributeValueE)

// LogComponentEnable and LogComponentDisable, which take a std::string in newer releases.
#define FMSIM_LOGGING(symbol) FMSIM_REFUSE_IF(in_node_event(), "a node's event turns logging on or off", symbol)
FMSIM_LOGGING(_ZN3ns318LogComponentEnableEPKcNS_8LogLevelE)
FMSIM_LOGGING(_ZN3ns319LogComponentDisableEPKcNS_8LogLevelE)
FMSIM_LOGGING(_ZN3ns318LogComponentEnableERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEENS_8LogLevelE)
FMSIM_LOGGING(_ZN3ns319LogComponentDisableERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEENS_8LogLevelE)

// RawTextConfigSave::SetFilename and XmlConfigSave::SetFilename
#define FMSIM_SAVE(symbol) \
    FMSIM_REFUSE_IF(runs_in_parallel(), "ConfigStore would save the adapter's settings too", symbol)
FMSIM_SAVE(_ZN3ns317RawTextConfigSave11SetFilenameENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)
FMSIM_SAVE(_ZN3ns313XmlConfigSave11SetFilenameENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)

// NixVectorRouting::NotifyInterfaceUp and NotifyInterfaceDown. Packets carry the count of such changes, which a rank
// advances only when it next routes one.
#define FMSIM_NIX(symbol)                                                  \
    FMSIM_REFUSE_IF(Simulator::placed() && writer().voice != Voice::muted, \
                    "the network changes under nix-vector routing", symbol)
FMSIM_NIX(_ZN3ns316NixVectorRoutingINS_19Ipv4RoutingProtocolEE17NotifyInterfaceUpEj)
FMSIM_NIX(_ZN3ns316NixVectorRoutingINS_19Ipv4RoutingProtocolEE19NotifyInterfaceDownEj)
FMSIM_NIX(_ZN3ns316NixVectorRoutingINS_19Ipv6RoutingProtocolEE17NotifyInterfaceUpEj)
FMSIM_NIX(_ZN3ns316NixVectorRoutingINS_19Ipv6RoutingProtocolEE19NotifyInterfaceDownEj)

// GlobalRouteManager::BuildGlobalRoutingDatabase for IPv6, whose interfaces are not compared.
FMSIM_REFUSE_IF(Simulator::placed() && writer().voice != Voice::muted, "IPv6 routes are recomputed during the run",
                _ZN3ns318GlobalRouteManagerINS_11Ipv6ManagerEE26BuildGlobalRoutingDatabaseEv)

// std::random_device::operator()
FMSIM_REFUSE_IF(runs_program() && runs_in_parallel(), "the program draws from std::random_device",
                _ZNSt13random_device9_M_getvalEv)

// Programs seed generators and name folders by it.
FMSIM_REPLACE(time, std::time_t, std::time_t* result) {
    const std::time_t now = FMSIM_ORIGINAL(time)(result);
    if (runs_program() && !Simulator::placed() && writer().order == Order{} &&
        own_image_at(__builtin_return_address(0)))
        deeds_of_main().add_numbers(now);
    return now;
}

// A GetTypeId fills its static variable on each rank that first needs it, which is no change by the nodes.
FMSIM_REPLACE(__cxa_guard_acquire, int, void* guard) {
    const bool is_watched = runs_program() && own_image_at(guard) && !initialisation && MemoryWatch::get().is_running();
    if (is_watched) in_node_event() ? MemoryWatch::get().blame_nodes() : MemoryWatch::get().blame_main();
    const int must_initialise = FMSIM_ORIGINAL(__cxa_guard_acquire)(guard);
    if (is_watched && must_initialise) initialisation = {guard, type_names::constructed()};
    return must_initialise;
}

FMSIM_REPLACE(__cxa_guard_release, void, void* guard) {
    FMSIM_ORIGINAL(__cxa_guard_release)(guard);
    if (!runs_program() || !initialisation || initialisation->first != guard) return;
    if (initialisation->second != type_names::constructed()) MemoryWatch::get().blame_nobody();
    initialisation.reset();
}

}  // namespace fmsim::sim::adapters
