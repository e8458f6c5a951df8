#include "sim/adapters/ns3/event_queue.h"

namespace fmsim::sim::adapters {

std::uint32_t EventQueue::add(Kind kind, const EventKey& key, std::uint32_t context, Owner owner,
                              ns3::EventImpl* action) {
    Pool& pool = pools_[kind];
    if (pool.free.empty()) {
        pool.free.push_back(static_cast<std::uint32_t>(2 * pool.slots.size() + kind));
        pool.slots.emplace_back();
    }
    const std::uint32_t uid = pool.free.back();
    pool.free.pop_back();
    Slot& added = slot(uid);
    added.key = key;
    added.context = context;
    added.owner = owner;
    added.action = action;
    if (kind == of_nodes && !std::exchange(added.is_fresh, true)) fresh_.push_back(uid);
    push(kind, {key.ticks, uid});
    return uid;
}

EventQueue::Event* EventQueue::find(const ns3::EventId& id) {
    const std::uint32_t uid = id.GetUid();
    if (!id.PeekEventImpl() || uid / 2 >= pools_[uid % 2].slots.size()) return nullptr;
    Slot& held = slot(uid);
    return ns3::PeekPointer(held.action) == id.PeekEventImpl() && held.key.ticks == id.GetTs() ? &held : nullptr;
}

const EventKey* EventQueue::next(Kind kind) {
    const std::vector<Entry>& heap = pools_[kind].heap;
    while (!heap.empty() && !slot(heap.front().uid).action) pop(kind);
    return heap.empty() ? nullptr : &slot(heap.front().uid).key;
}

EventQueue::Event EventQueue::take(Kind kind) {
    Slot& first = slot(pools_[kind].heap.front().uid);
    Event event = first;
    first.action = nullptr;
    pop(kind);
    return event;
}

void EventQueue::distribute(const std::function<void(Event&)>& settle) {
    for (const Entry& entry : std::exchange(pools_[of_main].heap, {})) {
        Event event = slot(entry.uid);
        if (!event.action) continue;
        settle(event);
        if (event.action) push(event.owner == every_rank ? of_main : of_nodes, entry);
        // A dropped event goes last, as its destructor may use the queue.
        std::swap(static_cast<Event&>(slot(entry.uid)), event);
    }
}

void EventQueue::clear() {
    const auto doomed = std::exchange(pools_, {});
    fresh_.clear();
}

void EventQueue::push(Kind kind, const Entry& entry) {
    std::vector<Entry>& heap = pools_[kind].heap;
    heap.push_back(entry);
    std::push_heap(heap.begin(), heap.end(), later());
}

void EventQueue::pop(Kind kind) {
    Pool& pool = pools_[kind];
    // One of main's slots that was given to a node would come free on one rank only.
    if (const std::uint32_t uid = pool.heap.front().uid; uid % 2 == kind) pool.free.push_back(uid);
    std::pop_heap(pool.heap.begin(), pool.heap.end(), later());
    pool.heap.pop_back();
}

}  // namespace fmsim::sim::adapters
