#include "sim/adapters/ns3/simulator.h"

#include <fmt/format.h>
#include <ns3/node-list.h>

#include "sim/adapters/ns3/flow_monitors.h"
#include "sim/adapters/ns3/memory_watch.h"

namespace fmsim::sim::adapters {

Digest& deeds_of_main() {
    static constinit Digest digest;
    return digest;
}

ns3::TypeId Simulator::GetTypeId() {
    static const auto id = ns3::TypeId("fmsim::Simulator").SetParent<ns3::SimulatorImpl>().AddConstructor<Simulator>();
    return id;
}

Simulator::Simulator() : parts_(NodeParts::get()), number_(writer().order[0]) { current_ = this; }

Simulator::~Simulator() {
    events_.clear();
    flow_monitors::forget();
    current_ = nullptr;
}

EventKey Simulator::next_key(const ns3::Time& delay) {
    if (delay.IsStrictlyNegative()) fall_back("an event is scheduled in the past");
    return {now_ + delay.GetTimeStep(), number_, children_++};
}

ns3::EventId Simulator::add(std::uint32_t context, Owner owner, const ns3::Time& delay, ns3::EventImpl* event) {
    const ns3::Ptr action(event, false);
    const EventKey key = next_key(delay);
    const Voice voice = writer().voice;
    if (is_placed_ && owner == every_rank) owner = parts_.owner_of_event(*event);
    // What is cancelled or scheduled as the nodes are disposed of differs with their state, and never runs.
    if (voice == Voice::alike && (is_placed_ || !order_)) deeds_of_main().add_numbers(key.ticks, context, owner);
    // Only one rank will run it, with the arguments that main has found there.
    if (voice == Voice::alike && is_placed_ && owner != every_rank) MemoryWatch::get().describe(event, deeds_of_main());

    std::uint32_t uid = ns3::EventId::UID::INVALID;
    if (voice == Voice::muted) return {action, key.ticks, context, uid};
    if (!is_placed_ || owner == every_rank) {
        uid = events_.add(EventQueue::of_main, key, context, owner, event);
    } else if (owner >= packets_made_.size()) {
        fall_back("the program makes a node after Simulator::Run has begun");
    } else if (parts_.is_local(owner)) {
        uid = events_.add(EventQueue::of_nodes, key, context, owner, event);
    } else if (voice == Voice::own) {
        refuse_foreign(owner, "schedules an event on");
    }
    return {action, key.ticks, context, uid};
}

ns3::EventId Simulator::Schedule(const ns3::Time& delay, ns3::EventImpl* event) {
    return add(context_, owner_, delay, event);
}

void Simulator::ScheduleWithContext(std::uint32_t context, const ns3::Time& delay, ns3::EventImpl* event) {
    // A node schedules its first event as it joins the list.
    const bool is_node = context < packets_made_.size() ||
                         (context != ns3::Simulator::NO_CONTEXT && context < ns3::NodeList::GetNNodes());
    add(context, is_node ? context : owner_, delay, event);
}

bool Simulator::transmit(const ns3::Packet& packet, const ns3::PointToPointNetDevice& device, Owner node,
                         const ns3::Time& delay) {
    if (writer().voice == Voice::alike) fall_back("main sends a packet in a way that cannot be left to one rank");
    if (writer().voice == Voice::muted || parts_.is_local(node)) return false;
    if (delay.GetTimeStep() < static_cast<std::int64_t>(parts_.placement().lookahead))
        fall_back("a link between ranks is added, or made shorter than the shortest, once Simulator::Run has begun");
    const Unheld unheld;
    cut_links_.add(next_key(delay), device, packet);
    return true;
}

void Simulator::refuse_foreign(Owner node, const char* deed) const {
    fall_back(fmt::format("at {:.12g} s, node {} {} node {}, which is on another rank", Now().GetSeconds(), owner_,
                          deed, node));
}

ns3::EventId Simulator::ScheduleDestroy(ns3::EventImpl* event) {
    return at_destroy_.emplace_back(ns3::Ptr(event, false), now_, std::uint32_t{ns3::Simulator::NO_CONTEXT},
                                    ns3::EventId::UID::DESTROY);
}

bool Simulator::IsExpired(const ns3::EventId& id) const {
    const bool pending = id.GetUid() == ns3::EventId::UID::DESTROY
                             ? std::ranges::find(at_destroy_, id) != at_destroy_.end()
                             : events_.find(id) != nullptr;
    return !pending || id.PeekEventImpl()->IsCancelled();
}

EventQueue::Event* Simulator::find_to_cancel(const ns3::EventId& id) {
    const Voice voice = writer().voice;
    if (voice == Voice::muted || IsExpired(id)) return nullptr;
    EventQueue::Event* event = events_.find(id);
    if (is_placed_ && (!event || event->owner == every_rank)) {
        if (voice == Voice::own && event) fall_back(fmt::format("node {} cancels an event of main's", owner_));
        if (voice == Voice::alike) deeds_of_main().add_numbers(id.GetUid());
    }
    id.PeekEventImpl()->Cancel();
    return event;
}

void Simulator::Cancel(const ns3::EventId& id) { find_to_cancel(id); }

void Simulator::Remove(const ns3::EventId& id) {
    if (EventQueue::Event* event = find_to_cancel(id)) event->action = nullptr;
}

ns3::Time Simulator::GetDelayLeft(const ns3::EventId& id) const {
    return ns3::TimeStep(IsExpired(id) ? 0 : id.GetTs() - now_);
}

void Simulator::Stop() {
    if (writer().voice == Voice::own)
        fall_back(fmt::format("node {} calls Simulator::Stop in one of its events", owner_));
    if (writer().voice == Voice::muted) return;
    deeds_of_main().add("stop");
    stopped_ = true;
}

Simulator::StopResult Simulator::Stop(const ns3::Time& delay) {
    if (writer().voice == Voice::own) Stop();
    std::erase_if(stops_, [&](const ns3::EventId& id) { return IsExpired(id); });
    stops_.push_back(Schedule(delay, ns3::MakeEvent([this] { Stop(); })));
    return StopResult(stops_.back());
}

bool Simulator::IsFinished() const {
    const bool has_events =
        events_.next(EventQueue::of_main) || events_.next(EventQueue::of_nodes) || cut_links_.earliest() != no_time;
    if (stopped_ || !is_placed_ || writer().voice == Voice::muted) return stopped_ || !has_events;
    if (writer().voice == Voice::own) {
        if (!has_events) fall_back(fmt::format("node {} asks whether any event is left", owner_));
        return false;
    }
    const auto answers = meet("asks whether any event is left", has_events ? "yes" : "");
    return std::ranges::all_of(answers, &std::string::empty);
}

std::uint64_t Simulator::GetEventCount() const {
    if (writer().voice == Voice::own) fall_back(fmt::format("node {} asks how many events have run", owner_));
    return events_run_;
}

std::vector<std::string> Simulator::meet(std::string_view step, std::string_view text) const {
    const std::string_view deeds = bytes_of(deeds_of_main());
    std::vector<std::string> texts = Rank::get().meet(step, std::string(deeds).append(text));
    for (std::string& other : texts) {
        if (!other.starts_with(deeds))
            fall_back(now_ == 0
                          ? "the ranks have not set up the same simulation"
                          : fmt::format("at {:.12g} s, what main does depends on the state of a node, which is up "
                                        "to date only on that node's rank",
                                        Now().GetSeconds()));
        other.erase(0, deeds.size());
    }
    return texts;
}

void Simulator::Destroy() {
    if (is_placed_) {
        flow_monitors::look();
        parts_.release();
    }
    is_placed_ = false;
    while (!at_destroy_.empty()) {
        const ns3::EventId id = at_destroy_.front();
        at_destroy_.pop_front();
        id.PeekEventImpl()->Invoke();
    }
}

}  // namespace fmsim::sim::adapters
