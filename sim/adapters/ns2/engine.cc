#include "sim/adapters/ns2/engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "sim/adapters/ns2/headers.h"

namespace fmsim::sim::ns2 {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Keeps journals short where links are very long, or none is cut.
constexpr double longest_round = 0.1;

constexpr EventQueue::Ticket no_ticket = ~0U;

}  // namespace

Engine::Engine(World& world, Calls& calls, bool streams)
    : world_(world), calls_(calls), order_(world), crossings_(world), has_streams_(streams) {}

void Engine::insert(Event& event) {
    const Stage& stage = world_.stage;
    if (!(event.time >= (scheduler_ ? scheduler_->clock : 0))) [[unlikely]]
        world_.peers.give_up("an event is scheduled in the past");
    if (world_.host.is_script(event)) {
        scripts_.push(event);
        scripts_by_uid_[event.uid] = &event;
        return;
    }
    if (!world_.placement) {
        event.tag = stage.subject;
        events_.push(event);
        return;
    }
    event.tag = stage.site;
    if (stage.mode == Mode::together) {
        world_.peers.refuse("an object that is attached to no node starts a timer during the run");
        event.tag = 0;
    }
    if (const ObjectId end = link_ends_.find(event.handler); end != no_object) {
        event.tag = world_.objects[end].site;
        if (!world_.is_mine(static_cast<Site>(event.tag))) return send_across(static_cast<Packet&>(event), end);
    }
    const EventQueue::Ticket ticket = events_.push(event);
    if (stage.mode == Mode::apart) provisional_.push_back(ticket);
}

void Engine::send_across(Packet& packet, ObjectId end) {
    if (packet.time < scheduler_->clock + lookahead_)
        world_.peers.refuse("the script shortens the delay of a link between ranks during the run");
    if (world_.stage.mode == Mode::apart) provisional_.push_back(no_ticket);
    crossings_.send(packet, end);
}

void Engine::cancel(Event& event) {
    if (event.uid <= 0) return;
    // A node's event may be another rank's.
    if (const Slot* script = scripts_.find(event)) take_script(*script);
    if (const Slot* slot = events_.find(event)) take_event(*slot);
    event.uid = -event.uid;
}

Event& Engine::take_script(const Slot& slot) {
    Event& script = scripts_.event(slot);
    scripts_by_uid_.erase(slot.uid);
    scripts_.remove(slot);
    return script;
}

Event& Engine::take_event(const Slot& slot) {
    Event& event = events_.event(slot);
    if (slot.uid >= first_provisional_) provisional_[slot.uid - first_provisional_] = no_ticket;
    events_.remove(slot);
    return event;
}

Event* Engine::find_script(std::int64_t uid) const {
    const auto found = scripts_by_uid_.find(uid);
    return found == scripts_by_uid_.end() ? nullptr : found->second;
}

bool Engine::is_idle() const { return next_event_ == infinity && !scripts_.first(); }

std::vector<std::string_view> Engine::scripts_before_events() const {
    std::vector<std::string_view> texts;
    for (const Event* script : scripts_.all())
        if (script->time <= next_event_) texts.emplace_back(static_cast<const ScriptEvent*>(script)->script);
    return texts;
}

void Engine::forget_events() {
    if (world_.placement) world_.peers.refuse("the script replaces its scheduler after the run has begun");
    events_ = scripts_ = {};
    scripts_by_uid_.clear();
}

void Engine::place() {
    Objects& objects = world_.objects;
    const std::vector<Event*> early = std::exchange(events_, {}).all();
    // An event belongs to the object that it is for, as a packet on a link does; or else to the one that scheduled it.
    std::vector<ObjectId> busy;
    for (Event* event : early) {
        const ObjectId receiver = objects.find(static_cast<const std::byte*>(event->handler) - sizeof(TclObject));
        if (receiver != no_object) event->tag = receiver;
        if (event->tag != no_object) busy.push_back(static_cast<ObjectId>(event->tag));
    }
    std::ranges::sort(busy);
    Placement& placement = world_.placement.emplace(ns2::place(objects, busy, world_.tcl, world_.peers.size()));
    if (std::ranges::adjacent_find(placement.rank_of, std::not_equal_to{}) == placement.rank_of.end())
        world_.peers.refuse("the network has no link to cut");
    if (placement.rank_of.empty()) placement.rank_of.push_back(0);
    crossings_.find_headers();
    lookahead_ = std::min(placement.lookahead, longest_round);

    for (Event* event : early) {
        event->tag = event->tag == no_object ? no_site : objects[static_cast<ObjectId>(event->tag)].site;
        if (event->tag == no_site) {
            world_.peers.refuse("an event that belongs to no node is scheduled before the run");
            event->tag = 0;
        }
        if (world_.is_mine(static_cast<Site>(event->tag))) events_.push(*event);
    }
    // Only streams need to know the site of an event that stays on this rank.
    for (const ObjectId end : placement.link_ends)
        if (has_streams_ || !world_.is_mine(objects[end].site)) link_ends_.add(handler_of(objects[end].address), end);
    for (ObjectId id = 0; id < objects.count(); ++id)
        if (objects[id].role == Role::trace && world_.peers.size() > 1) order_.keep_packet_uids();
    removed_headers_ = removed_headers(world_.tcl);
    for (ObjectId id = 0; id < objects.count(); ++id) check_class(objects[id]);
    for (RandomState state = world_.host.random(); has_streams_ && streams_.size() < placement.rank_of.size();)
        streams_.push_back(state = world_.host.far_after(state));
    own_ = {SerialOrder::first_provisional_uid, world_.packet_uids.first_stand_in(world_.peers.rank())};
}

void Engine::check_class(const Object& object) const {
    const bool traced = order_.keeps_packet_uids();
    if (object.role == Role::trace && !traced) world_.peers.refuse("the script makes its first trace during the run");
    if (object.role == Role::unknown) return;  // ns-2 has made it for itself, or else it is refused already.
    if (const std::string_view header = header_missed(object.class_name, removed_headers_, traced); !header.empty())
        world_.peers.refuse(
            fmt::format("the script removes the {} header, which then lies on top of packets' uids", header));
}

void Engine::run(Scheduler& scheduler) {
    if (std::exchange(running_, true)) return world_.peers.refuse("the script runs the simulator from within an event");
    scheduler_ = &scheduler;
    const Scene scene(world_.stage, world_.output, {});
    if (!world_.placement) place();
    order_.counters = world_.host.counters();
    order_.time = scheduler.clock;
    bound_ = -infinity;
    while (finish_round() != Next::stop) run_events();
    world_.host.set(order_.counters);
    scheduler.clock = order_.time;
    running_ = false;
}

void Engine::run_events() {
    const Scene scene(world_.stage, world_.output, {Mode::apart});
    go_apart();
    while (!scheduler_->halted) {
        const Slot *const own = events_.first(), *const arrival = crossings_.first();
        const Slot* const first = !own || (arrival && *arrival < *own) ? arrival : own;
        if (!first || first->time >= bound_ || (scripts_.first() && *scripts_.first() < *first)) break;
        const Slot slot = *first;
        Event& event = first == own ? take_event(*first) : crossings_.take_first();
        // A packet that has been on a link has left the cache.
        if (events_.first()) __builtin_prefetch(&events_.event(*events_.first()).handler);
        world_.stage.site = static_cast<Site>(event.tag);
        open_entry(slot.time, slot.uid);
        Host::dispatch(event);
        close_entry(false);
        crossings_.free_sent();
    }
}

void Engine::go_apart() {
    const int rank = world_.peers.rank();
    if (!order_.has_drawn_ahead(rank)) own_.random = order_.counters.random;
    if (world_.peers.size() == 1)
        own_.packet_uid = order_.counters.packet_uid;
    else if (!order_.keeps_packet_uids())
        own_.packet_uid = world_.packet_uids.first_stand_in(rank);
    world_.host.set(own_);
}

void Engine::open_entry(double time, std::int64_t uid) {
    scheduler_->clock = time;
    entry_uid_ = uid;
    printed_before_entry_ = world_.output.collected().size();
    if (has_streams_) world_.host.random() = streams_[world_.stage.site];
}

void Engine::close_entry(bool waits) {
    const Host& host = world_.host;
    SerialOrder::Entry& entry = order_.new_entry();
    entry.time = scheduler_->clock;
    entry.uid = entry_uid_;
    entry.scheduled = static_cast<std::uint32_t>(host.event_uid() - std::exchange(own_.event_uid, host.event_uid()));
    entry.packets = static_cast<std::uint32_t>(host.packet_uid() - std::exchange(own_.packet_uid, host.packet_uid()));
    entry.printed_bytes = static_cast<std::uint32_t>(world_.output.collected().size() - printed_before_entry_);
    entry.waits = waits;
    // Every draw gives each of the generator's two components a new last value.
    const RandomState& random = host.random();
    entry.drew = !has_streams_ && (random[2] != own_.random[2] || random[5] != own_.random[5]);
    if (entry.drew) order_.record({std::exchange(own_.random, random), random});
    if (has_streams_) used_streams_ |= std::exchange(streams_[world_.stage.site], random) != random;
}

void Engine::in_turn(const std::function<void()>& work) {
    const Site site = world_.stage.site;
    close_entry(true);
    {
        const Scene waiting(world_.stage, world_.output, {});
        while (finish_round() != Next::take_turn) continue;
        run_together([&] {
            calls_.on(world_.peers.rank(), [&] {
                const Scene leading(world_.stage, world_.output, {Mode::leading, site});
                work();
                return Outcome{};
            });
        });
    }
    go_apart();
    open_entry(order_.time, 0);
}

Engine::Next Engine::finish_round() {
    next_event_ = swap_news();
    const Slot* const script = scheduler_->halted ? nullptr : scripts_.first();
    const std::optional<int> waiting = order_.merge(script);
    give_true_uids();
    crossings_.admit(order_);

    if (waiting == world_.peers.rank()) return Next::take_turn;
    if (waiting) {
        run_together([&] { calls_.on(*waiting, {}); });
    } else if (script && script->time < bound_) {
        order_.time = script->time;
        run_together([&] { Host::dispatch(take_script(*script)); });
    } else {
        const double next = std::min(next_event_, script ? script->time : infinity);
        if (scheduler_->halted || next == infinity) return Next::stop;
        allow_events_from(next);
    }
    return Next::run_events;
}

double Engine::swap_news() {
    Peers& peers = world_.peers;
    const PacketUids& uids = world_.packet_uids;
    if (own_.packet_uid - uids.first_stand_in(peers.rank()) >= uids.stand_ins_of_a_rank())
        peers.refuse(fmt::format("a rank's nodes send over {} traced packets", uids.stand_ins_of_a_rank()));

    crossings_.wrap_sent();
    double next = std::min(events_.first() ? events_.first()->time : infinity, crossings_.earliest());
    for (int to = 0; to < peers.size(); ++to) {
        if (to == peers.rank()) continue;
        message_.clear();
        pack(message_, next);
        pack(message_, order_.counters);
        order_.pack_news(message_, to);
        crossings_.pack_news(message_, to);
        peers.send(to, message_);
    }
    order_.news_sent();
    for (int from = 0; from < peers.size(); ++from) {
        if (from == peers.rank()) continue;
        const std::string bytes = peers.receive(from);
        Unpacker message(bytes);
        next = std::min(next, message.take<double>());
        if (message.take<Counters>() != order_.counters) peers.refuse("the script does not do the same on every rank");
        order_.take_news(message, from);
        crossings_.take_news(message, from);
    }
    return next;
}

void Engine::give_true_uids() {
    auto ticket = provisional_.begin();
    for (; ticket != provisional_.end(); ++ticket, ++first_provisional_) {
        const auto uid = order_.true_uid(world_.peers.rank(), first_provisional_);
        if (!uid) break;
        if (*ticket != no_ticket) events_.change_uid(*ticket, *uid);
    }
    provisional_.erase(provisional_.begin(), ticket);
}

void Engine::run_together(const std::function<void()>& work) {
    world_.host.set(order_.counters);
    scheduler_->clock = order_.time;
    work();
    order_.counters = world_.host.counters();
    if (scheduler_->halted && order_.is_any_ahead())
        world_.peers.refuse("the script halts from within a node's event, when other ranks are further on");
    allow_events_from(order_.time);
}

void Engine::allow_events_from(double time) {
    // No packet that is sent from then on can arrive earlier: a rounded sum never shrinks as its terms grow.
    bound_ = std::max(bound_, time + lookahead_);
    if (bound_ > time) return;
    world_.peers.refuse(fmt::format("at {} s, the shortest delay between ranks is lost in rounding", time));
    bound_ = infinity;
}

}  // namespace fmsim::sim::ns2
