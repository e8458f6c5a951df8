#include "sim/ns3/simulator.h"

#include <fmt/format.h>
#include <ns3/node-list.h>
#include <ns3/node.h>
#include <ns3/rng-seed-manager.h>

#include <sstream>

#include "sim/ns3/random_streams.h"
#include "sim/ns3/session.h"
#include "sim/protocol_names.h"

namespace fmsim::sim::adapter {
namespace {

std::string seconds(std::uint64_t ticks) { return fmt::format("{:.12g} s", ns3::TimeStep(ticks).GetSeconds()); }

}  // namespace

ns3::TypeId Simulator::GetTypeId() {
    static const auto id = ns3::TypeId("fmsim::Simulator").SetParent<ns3::SimulatorImpl>().AddConstructor<Simulator>();
    return id;
}

Simulator::Simulator() : session_(Session::get()), rank_(session_.team().rank()), cut_links_(session_.team().size()) {
    current_ = this;
}

Simulator::~Simulator() {
    events_.clear();
    flow_monitors::forget();
    random_streams::forget();
    current_ = nullptr;
}

EventKey Simulator::next_key(std::uint32_t sender, const ns3::Time& delay) {
    const std::int64_t ticks = delay.GetTimeStep();
    if (ticks < 0) session_.fail(fmt::format("an event was scheduled in the past at {}", seconds(key_.ticks)));
    return {key_.ticks + ticks, ticks == 0 ? key_.depth + 1 : 0, sender, senders_[sender].events++};
}

ns3::EventId Simulator::Schedule(const ns3::Time& delay, ns3::EventImpl* event) {
    const EventKey key = next_key(sender_of(context_), delay);
    if (is_foreign(context_)) return {ns3::Ptr(event, false), key.ticks, context_, ns3::EventId::UID::INVALID};
    return {event, key.ticks, context_, events_.add(key, context_, event)};
}

void Simulator::ScheduleWithContext(std::uint32_t context, const ns3::Time& delay, ns3::EventImpl* event) {
    const bool is_new_node = sender_of(context) == 0 && context != ns3::Simulator::NO_CONTEXT && placement_ &&
                             context < ns3::NodeList::GetNNodes();
    if (is_new_node && session_.team().size() > 1)
        session_.fail(fmt::format("node {} was made after Simulator::Run began, which needs one rank", context));
    const EventKey key = next_key(sender_of(context_), delay);
    if (!is_foreign(context) && !is_foreign(context_)) return void(events_.add(key, context, event));
    // That node's own rank runs this same code, unless it is one of this rank's nodes that does.
    if (in_node_event() && !is_foreign(context_)) refuse_foreign(context, "scheduled an event on");
    event->Unref();
}

void Simulator::transmit(const ns3::Packet& packet, std::uint32_t from, const ns3::Ptr<ns3::PointToPointNetDevice>& to,
                         const ns3::Time& delay) {
    if (is_foreign(from)) {
        if (in_node_event() && !is_foreign(context_)) refuse_foreign(from, "sent a packet from");
        return;
    }
    const EventKey key = next_key(sender_of(from), delay);
    const std::uint32_t node = to->GetNode()->GetId();
    if (!is_foreign(node)) return void(events_.add(key, node, make_arrival(to, packet.Copy())));

    const int rank = placement_->rank_of[node];
    if (Time{delay.GetTimeStep()} < placement_->lookahead_to[rank])
        session_.fail(
            fmt::format("at {}, node {} on rank {} sent node {} on rank {} a packet that takes {}, which is "
                        "under the lookahead: no link between ranks may be added, or made shorter than the "
                        "shortest, once Simulator::Run has begun",
                        seconds(key_.ticks), from, rank_, node, rank, seconds(delay.GetTimeStep())));
    if (key.ticks <= static_cast<std::uint64_t>(max_time.count()))
        session_.guard([&] { cut_links_.add(rank, key, *to, packet); });
}

void Simulator::refuse_foreign(std::uint32_t node, const char* deed) const {
    session_.fail(
        fmt::format("at {}, node {} on rank {} {} node {} on rank {}; between ranks, nodes can reach each "
                    "other only over point-to-point links. Run this program with -n 1.",
                    seconds(key_.ticks), context_, rank_, deed, node, placement_->rank_of[node]));
}

ns3::EventId Simulator::ScheduleDestroy(ns3::EventImpl* event) {
    return at_destroy_.emplace_back(ns3::Ptr(event, false), key_.ticks, std::uint32_t{ns3::Simulator::NO_CONTEXT},
                                    ns3::EventId::UID::DESTROY);
}

bool Simulator::IsExpired(const ns3::EventId& id) const {
    const bool pending = id.GetUid() == ns3::EventId::UID::DESTROY
                             ? std::ranges::find(at_destroy_, id) != at_destroy_.end()
                             : events_.holds(id);
    return !pending || id.PeekEventImpl()->IsCancelled();
}

void Simulator::Cancel(const ns3::EventId& id) {
    if (!IsExpired(id)) id.PeekEventImpl()->Cancel();
}

void Simulator::Remove(const ns3::EventId& id) {
    Cancel(id);
    if (events_.holds(id)) events_.remove(id);
}

ns3::Time Simulator::GetDelayLeft(const ns3::EventId& id) const {
    return ns3::TimeStep(IsExpired(id) ? 0 : id.GetTs() - key_.ticks);
}

void Simulator::Stop(const ns3::Time& delay) {
    Schedule(delay, ns3::MakeEvent(static_cast<void (*)()>(&ns3::Simulator::Stop)));
}

void Simulator::Destroy() {
    while (!at_destroy_.empty()) {
        const ns3::EventId id = at_destroy_.front();
        at_destroy_.pop_front();
        id.PeekEventImpl()->Invoke();
    }
}

/// Each sender takes packet uids from a range of its own.
template <class Work>
void Simulator::in_context(std::uint32_t context, Work work) {
    const std::uint32_t sender = sender_of(context);
    const auto first = static_cast<std::uint32_t>(sender * uids_per_sender_ + senders_[sender].packets);
    ns3::Packet::m_globalUid = first;
    context_ = context;
    work();
    context_ = ns3::Simulator::NO_CONTEXT;
    senders_[sender].packets += ns3::Packet::m_globalUid - first;
}

void Simulator::Run() {
    session_.guard([&] {
        session_.team().enter("ns3::Simulator::Run");
        if (stopped_apart_) session_.fail("Simulator::Run cannot go on after a Stop that not every rank made");
        session_.agree(fmt::format("runs {} nodes from {} with seed {} and run {}", ns3::NodeList::GetNNodes(),
                                   seconds(key_.ticks), ns3::RngSeedManager::GetSeed(), ns3::RngSeedManager::GetRun()));
        session_.set_running(true);
        stopped_ = false;
        senders_[0].packets = ns3::Packet::m_globalUid;
        if (!placement_) place_nodes();
        placement_->silence_captures(rank_);
        flow_monitors::prepare([&](std::uint32_t node) { return is_foreign(node); });
        synchronise();
        conclude();
        ns3::Packet::m_globalUid = static_cast<std::uint32_t>(senders_[0].packets);
        session_.set_running(false);
    });
}

void Simulator::place_nodes() {
    placement_ = Placement::of_nodes(session_.team());
    const std::uint32_t nodes = ns3::NodeList::GetNNodes();
    senders_.resize(nodes + 1);
    uids_per_sender_ = (std::uint64_t{1} << 32) / senders_.size();
    if (session_.team().size() == 1) return;

    session_.note(placement_->describe() + ". Apart from FlowMonitor, what a rank reports covers only its own nodes.");
    events_.remove_contexts([&](std::uint32_t context) { return is_foreign(context); });
    // Events without a context touch every rank's nodes, and ns-3 crashes on one that was never initialised.
    for (std::uint32_t node = 0; node < nodes; ++node)
        if (is_foreign(node)) in_context(node, [&] { ns3::NodeList::GetNode(node)->Initialize(); });
}

void Simulator::synchronise() {
    Team& team = session_.team();
    std::vector<Neighbour> neighbours;
    for (int rank = 0; rank < team.size(); ++rank)
        if (placement_->lookahead_to[rank] != never) neighbours.push_back({rank, placement_->lookahead_to[rank]});
    // The ranks can meet in the middle of an event, to add up FlowMonitor's books, only if they share their grants.
    const bool monitored = flow_monitors::in_use();
    const Time longest_step = std::max({placement_->longest_cut, Time{ns3::MilliSeconds(1).GetTimeStep()}, Time{1}});
    const auto synchronizer = team.synchronize(monitored ? Protocol::window : launched_protocol(), *this, neighbours,
                                               Time{key_.ticks}, team.size() == 1 ? never : longest_step);
    for (;;) {
        cut_links_.send(*synchronizer);
        const Grant grant = synchronizer->request(never, stopped_);
        if (grant.ends_round) return;
        run_before(grant.before);
        if (monitored) session_.agree("does not read FlowMonitor");
    }
}

void Simulator::run_before(Time end) {
    while (next_event() < end) {
        const EventQueue::Event event = events_.take();
        key_ = event.key;
        ++events_run_;
        in_context(event.context, [&] { event.action->Invoke(); });
        if (sender_of(event.context) == 0) flow_monitors::hide_totals();
    }
}

Time Simulator::next_event() {
    const EventKey* next = stopped_ ? nullptr : events_.next();
    return next && next->ticks <= static_cast<std::uint64_t>(max_time.count()) ? Time{next->ticks} : never;
}

void Simulator::receive(int /*from*/, std::span<const std::byte> batch) { cut_links_.receive(batch, events_); }

std::chrono::duration<double> Simulator::in_seconds(Time time) const {
    return std::chrono::duration<double>(ns3::TimeStep(time.count()).GetSeconds());
}

/// Leaves every rank at one time, and says what the partition may have changed.
void Simulator::conclude() {
    const bool uids_repeat = std::ranges::max(senders_, {}, &Sender::packets).packets > uids_per_sender_;
    std::uint64_t latest = 0;
    std::optional<std::uint64_t> first_stop;
    bool all_stopped = true;
    bool any_uids_repeat = false;
    for (const std::string& text :
         session_.all_gather(fmt::format("{} {:d} {:d}", key_.ticks, stopped_, uids_repeat))) {
        std::uint64_t ticks = 0;
        bool stopped = false;
        bool repeat = false;
        std::istringstream(text) >> ticks >> stopped >> repeat;
        latest = std::max(latest, ticks);
        if (stopped) first_stop = std::min(first_stop.value_or(ticks), ticks);
        all_stopped &= stopped;
        any_uids_repeat |= repeat;
    }
    key_ = {first_stop.value_or(latest)};
    stopped_ = first_stop.has_value();
    stopped_apart_ = first_stop && (!all_stopped || *first_stop != latest);
    if (stopped_apart_)
        session_.note(
            fmt::format("warning: only some ranks called Simulator::Stop at {}, and others ran as far as {}, "
                        "so the results depend on the number of ranks. A stop time set in main is exact.",
                        seconds(*first_stop), seconds(latest)));
    if (any_uids_repeat)
        session_.note(fmt::format(
            "warning: a node made more than its {} packets, so Packet::GetUid has repeated values", uids_per_sender_));
    if (session_.team().size() > 1) random_streams::warn_if_shared();
    flow_monitors::show_totals();
}

void Simulator::show_flow_totals() {
    if (!placement_) return;
    session_.guard([&] {
        if (in_node_event())
            session_.fail(
                fmt::format("node {} read FlowMonitor at {}. On several ranks it can be read only after "
                            "Simulator::Run, or from an event that main scheduled.",
                            context_, seconds(key_.ticks)));
        session_.agree("reads FlowMonitor at " + seconds(key_.ticks));
        flow_monitors::show_totals();
    });
}

}  // namespace fmsim::sim::adapter
