#include "sim/adapters/ns3/flow_monitors.h"

#include <ns3/ipv4-flow-probe.h>
#include <ns3/ipv6-flow-probe.h>
#include <ns3/node-list.h>
#include <ns3/node.h>

#include "sim/adapters/ns3/flow_books.h"
#include "sim/adapters/ns3/simulator.h"
#include "sim/adapters/replace.h"

namespace fmsim::sim::adapters::flow_monitors {
namespace {

/// A rank's own flow ids start here, so that none can pass for one of the totals'.
constexpr ns3::FlowId first_own_id = 1U << 30;

struct State {
    /// Only on several ranks.
    std::vector<ns3::Ptr<ns3::FlowMonitor>> monitors;
    /// While the totals are showing: this rank's own books, by monitor.
    std::vector<FlowBooks> set_aside;
    Births births;
    bool totals_are_current = false;
    std::vector<ns3::FlowId> newborn;
};

State& state() {
    static auto* const never_destroyed = new State;
    return *never_destroyed;
}

/// A monitor's helper disposes of it on going out of scope.
bool is_disposed(const ns3::Ptr<ns3::FlowMonitor>& monitor) { return !monitor->m_classifiers.front(); }

bool in_use() { return !state().monitors.empty(); }

void swap_books() {
    for (std::size_t i = 0; i < state().set_aside.size(); ++i)
        if (!is_disposed(state().monitors[i])) state().set_aside[i].swap_with(*state().monitors[i]);
}

/// Without the tag that a probe adds at the sender, all probes pass a packet over.
template <class Stack>
void silence_sends(const ns3::Node& node) {
    if (const auto stack = node.GetObject<Stack>()) stack->m_sendOutgoingTrace = {};
}

/// For a call that changes the books: the rank's own, and the totals too if they are showing.
template <class Change>
void change_books(Change change) {
    if (in_use() && writer().voice == Voice::own) fall_back("a node's event changes FlowMonitor's books");
    if (!state().set_aside.empty()) with_own_books(change);
    change();
}

void add(ns3::FlowMonitor* monitor) {
    auto& monitors = state().monitors;
    if (!Simulator::current() || (in_use() && ns3::PeekPointer(monitors.back()) == monitor)) return;
    if (Simulator::placed()) fall_back("a FlowMonitor is installed after Simulator::Run has begun");
    monitors.emplace_back(monitor);
}

/// Ids from before the nodes are placed are the same on all ranks; later ones are each rank's own.
ns3::FlowId new_flow() {
    constexpr ns3::FlowId most_ranks = 1024;
    const auto count = static_cast<ns3::FlowId>(state().births.size());
    const bool is_placed = Simulator::placed() != nullptr;
    if (is_placed && writer().voice == Voice::alike) fall_back("main starts a flow without a socket");
    if (count >= first_own_id / most_ranks || (is_placed && Rank::get().team().size() > int{most_ranks}))
        fall_back("FlowMonitor has more flows than the ranks can number");
    const ns3::FlowId id = first_own_id + count * most_ranks + (is_placed ? Rank::get().team().rank() : 0);
    state().births[id] = {writer().order[0], count};
    state().newborn.push_back(id);
    return id;
}

}  // namespace

void prepare(const std::function<bool(std::uint32_t)>& is_foreign) {
    hide_totals();
    std::erase_if(state().monitors, is_disposed);
    if (!in_use()) return;
    for (const auto& monitor : state().monitors)
        for (const auto& probe : monitor->m_flowProbes)
            if (!ns3::DynamicCast<ns3::Ipv4FlowProbe>(probe) && !ns3::DynamicCast<ns3::Ipv6FlowProbe>(probe))
                fall_back("the program has a FlowProbe of its own");
    for (auto node = ns3::NodeList::Begin(); node != ns3::NodeList::End(); ++node) {
        if (!is_foreign((*node)->GetId())) continue;
        silence_sends<ns3::Ipv4L3Protocol>(**node);
        silence_sends<ns3::Ipv6L3Protocol>(**node);
    }
}

Record release(const ns3::Packet& packet) {
    if (!in_use()) return {};
    for (auto tags = packet.GetByteTagIterator(); tags.HasNext();) {
        auto tag = tags.Next();
        const std::string type = tag.GetTypeId().GetName();
        if (type != "ns3::Ipv4FlowProbeTag" && type != "ns3::Ipv6FlowProbeTag") continue;
        // The tags' classes are private to ns-3's sources. Both begin with the flow's id and the packet's.
        const std::pair key{tag.m_buffer.ReadU32(), tag.m_buffer.ReadU32()};
        for (std::int32_t index = 0; const auto& monitor : state().monitors) {
            if (const auto entry = monitor->m_trackedPackets.extract(key)) {
                const auto& [first_seen, last_seen, times_forwarded] = entry.mapped();
                return {
                    index, key.first, key.second, times_forwarded, first_seen.GetTimeStep(), last_seen.GetTimeStep()};
            }
            ++index;
        }
    }
    return {};
}

void adopt(const Record& record) {
    if (record.monitor < 0) return;
    ns3::FlowMonitor& monitor = *state().monitors.at(record.monitor);
    monitor.m_trackedPackets[{record.flow, record.packet}] = {ns3::Time(record.first_seen), ns3::Time(record.last_seen),
                                                              record.times_forwarded};
    // The check for lost packets expects every tracked packet's flow to be there.
    monitor.GetStatsForFlow(record.flow);
}

void renumber(const std::function<std::uint64_t(std::uint64_t)>& final_number) {
    for (const ns3::FlowId id : std::exchange(state().newborn, {}))
        state().births[id].first = final_number(state().births[id].first);
}

void look() {
    const Simulator* simulator = Simulator::placed();
    if (!in_use() || !simulator || writer().voice == Voice::muted || state().totals_are_current) return;
    if (writer().voice == Voice::own) fall_back("a node's event reads FlowMonitor");
    hide_totals();
    Rank::get().guard([&] {
        for (const auto& monitor : state().monitors) {
            FlowBooks& own = state().set_aside.emplace_back();
            if (is_disposed(monitor)) continue;
            own.swap_with(*monitor);
            FlowBooks::total(simulator->meet("reads FlowMonitor", own.encode(state().births)), *monitor)
                .swap_with(*monitor);
        }
    });
    state().totals_are_current = true;
}

void outdate_totals() { state().totals_are_current = false; }

void hide_totals() {
    swap_books();
    state().set_aside.clear();
    outdate_totals();
}

void with_own_books(const std::function<void()>& work) {
    swap_books();
    auto totals = std::exchange(state().set_aside, {});
    const bool were_current = std::exchange(state().totals_are_current, false);
    work();
    state().set_aside = std::move(totals);
    state().totals_are_current = were_current;
    swap_books();
}

void forget() { state() = {}; }

// FlowMonitor::CheckForLostPackets, with and without a delay, and ResetAllStats, from ns-3.39.
FMSIM_REPLACE(_ZN3ns311FlowMonitor19CheckForLostPacketsENS_4TimeE, void, ns3::FlowMonitor* self, ns3::Time delay) {
    change_books([&] { FMSIM_ORIGINAL(_ZN3ns311FlowMonitor19CheckForLostPacketsENS_4TimeE)(self, delay); });
}
FMSIM_REPLACE(_ZN3ns311FlowMonitor19CheckForLostPacketsEv, void, ns3::FlowMonitor* self) {
    self->CheckForLostPackets(self->m_maxPerHopDelay);
}
FMSIM_REPLACE(_ZN3ns311FlowMonitor13ResetAllStatsEv, void, ns3::FlowMonitor* self) {
    change_books([&] { FMSIM_ORIGINAL(_ZN3ns311FlowMonitor13ResetAllStatsEv)(self); });
}

// Saving also checks for lost packets, by a call that may not reach the replacement.
#define FMSIM_SAVE(Result, symbol)                                                              \
    FMSIM_REPLACE(symbol, Result, ns3::FlowMonitor* self, void* a, void* b, void* c, void* d) { \
        self->CheckForLostPackets();                                                            \
        look();                                                                                 \
        return FMSIM_ORIGINAL(symbol)(self, a, b, c, d);                                        \
    }
FMSIM_SAVE(void, _ZN3ns311FlowMonitor20SerializeToXmlStreamERSotbb)
FMSIM_SAVE(void, _ZN3ns311FlowMonitor18SerializeToXmlFileENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEbb)
FMSIM_SAVE(std::string, _ZN3ns311FlowMonitor20SerializeToXmlStringB5cxx11Etbb)

#define FMSIM_READ(Result, symbol)                                \
    FMSIM_REPLACE(symbol, Result, void* self, ns3::FlowId flow) { \
        look();                                                   \
        return FMSIM_ORIGINAL(symbol)(self, flow);                \
    }
FMSIM_READ(void*, _ZNK3ns311FlowMonitor12GetFlowStatsEv)
FMSIM_READ(void*, _ZNK3ns311FlowMonitor12GetAllProbesEv)
FMSIM_READ(ns3::FlowProbe::Stats, _ZNK3ns39FlowProbe8GetStatsEv)
FMSIM_READ(ns3::Ipv4FlowClassifier::FiveTuple, _ZNK3ns318Ipv4FlowClassifier8FindFlowEj)
FMSIM_READ(ns3::Ipv6FlowClassifier::FiveTuple, _ZNK3ns318Ipv6FlowClassifier8FindFlowEj)

}  // namespace fmsim::sim::adapters::flow_monitors

// These definitions replace ns-3's own.
namespace ns3 {

namespace monitors = fmsim::sim::adapters::flow_monitors;

void FlowMonitor::AddFlowClassifier(Ptr<FlowClassifier> classifier) {
    m_classifiers.push_back(classifier);
    monitors::add(this);
}

FlowId FlowClassifier::GetNewFlowId() { return monitors::in_use() ? monitors::new_flow() : ++m_lastNewFlowId; }

}  // namespace ns3
