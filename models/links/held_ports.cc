// How packets go through held ports. Setting them up is in held_ports_state.cc, and
// saving them in held_ports_archive.cc.
#include "models/links/held_ports.h"

#include <fmt/format.h>

#include <cstring>
#include <stdexcept>

namespace fmsim::models {

/// A port as its queue model sees it.
class HeldPorts::ModelView final : public SiteContext<QueueContext> {
public:
    ModelView(HeldPorts& ports, Held& held)
        : SiteContext(ports.site_), type(*ports.model_of(held)), ports_(ports), held_(held) {}

    Backlog backlog() const override { return held_.backlog; }
    Backlog backlog(std::uint32_t number) const override {
        const LaneTable::Entry* entry = held_.lanes.find(checked(number));
        return entry ? entry->lane.backlog : Backlog{};
    }
    BitRate rate() const override { return ports_.ports_.profile(held_.port->profile).rate; }
    Time busy_until() const override { return held_.port->free_at; }

    Lane& lane(std::uint32_t number) const { return entry(number).lane; }
    Lane& occupied_lane(std::uint32_t number) const {
        if (!lane(number).first) throw std::logic_error(fmt::format("the queue \"{}\" chose an empty lane", type.name));
        return lane(number);
    }
    QueuedPacket describe(const Event& packet, std::uint32_t bytes) const {
        return {sim::mix(sim::mix(ports_.site_.spec.seed + held_.id) ^ packet.flow_key()), bytes,
                (packet.flags & flag::ecn_capable) != 0, packet.time};
    }

    const QueueType& type;

private:
    std::uint32_t checked(std::uint32_t number) const {
        if (number < type.lanes) return number;
        throw std::logic_error(fmt::format("the queue \"{}\" has no lane {}", type.name, number));
    }
    LaneTable::Entry& entry(std::uint32_t number) const {
        return held_.lanes.use(checked(number), type.lanes, ports_.ports_.memory());
    }

    void* lane_bytes(std::uint32_t number, const void* fresh, std::size_t bytes) override {
        LaneTable::Entry& lane = entry(number);
        if (!lane.state) {
            lane.state = std::memcpy(ports_.ports_.memory().allocate(bytes, 8), fresh, bytes);
            lane.state_bytes = static_cast<std::uint32_t>(bytes);
        }
        if (lane.state_bytes == bytes) return lane.state;
        throw std::logic_error(fmt::format("the queue \"{}\" keeps two kinds of state for a lane", type.name));
    }

    HeldPorts& ports_;
    Held& held_;
};

[[gnu::flatten]] void HeldPorts::enqueue(Port& port, const Event& arriving) {
    Held& held = held_[port.held_number];
    if (held.down) return ports_.drop(port, arriving);
    const Time now = site_.now();
    // A departure precedes an arrival at the same instant.
    while (port.free_at <= now && can_send(held)) send_next(held);
    const PortProfile& link = ports_.profile(port.profile);
    const bool control = is_control(arriving);
    if (port.free_at <= now && (control || (!link.model && held.paused_since == sim::never))) {
        transmit(held, arriving);
        if (held.backlog.packets) serve(held);
        return;
    }
    const std::uint32_t bytes = arriving.bytes + link.overhead_bytes;
    if (control) {
        push(held, held.control, arriving);
    } else if (link.model) {
        enqueue_by_model(held, arriving, bytes);
    } else if (make_room(held, arriving, bytes)) {
        const bool marks = port_marks(held, arriving);
        Event& packet = push(held, held.data, arriving);
        if (marks) mark(held, packet);
    } else {
        ports_.drop(port, arriving);
    }
    serve(held);
    held.most_bytes = std::max(held.most_bytes, held.backlog.bytes);
    if (Held* ingress = held.buffer ? ingress_of(arriving) : nullptr;
        ingress && held.buffer->should_pause(ingress->ingress)) {
        update_pause(*ingress);
    }
}

[[gnu::noinline]] void HeldPorts::enqueue_by_model(Held& held, Event packet, std::uint32_t bytes) {
    packet.time = site_.now();
    Port& port = *held.port;
    ModelView view(*this, held);
    const QueuedPacket described = view.describe(packet, bytes);
    const Verdict verdict = ports_.is_pulled(packet) ? Verdict::pass : view.type.admit(held.model, described, view);
    if (verdict == Verdict::drop || (verdict == Verdict::mark && !described.ecn_capable))
        return ports_.drop(port, packet);
    while (!make_room(held, packet, bytes)) {
        const std::uint32_t lane = view.type.evict(held.model, view);
        if (lane == Queue::no_lane) return ports_.drop(port, packet);
        discard(held, view.occupied_lane(lane));
    }
    if (verdict == Verdict::mark || port_marks(held, packet)) mark(held, packet);
    push(held, view.lane(view.type.classify(held.model, described, view)), packet);
}

bool HeldPorts::mark(Held& held, Event& packet) {
    if (!(packet.flags & flag::ecn_capable)) return false;
    packet.flags |= flag::marked;
    ++ports_.ledger(*held.port).marks;
    return true;
}

bool HeldPorts::port_marks(const Held& held, const Event& packet) {
    const PortProfile& link = ports_.profile(held.port->profile);
    if (link.is_congested(held.backlog, packet)) return true;
    const auto [from, to] = link.ramp;
    const std::uint64_t waiting = held.backlog.bytes;
    if (waiting <= from || !held.at_switch || !(packet.flags & flag::ecn_capable)) return false;
    const SwitchSpec& switches = site_.spec.switches;
    if (switches.marking != Marking::all && packet.kind != Kind::roce_data) return false;
    return waiting > to || site_.random().chance(switches.ramp.pmax * static_cast<double>(waiting - from) /
                                                 static_cast<double>(to - from));
}

bool HeldPorts::make_room(Held& held, const Event& packet, std::uint32_t bytes) {
    const PortProfile& link = ports_.profile(held.port->profile);
    if ((!held.buffer || link.limits_shared_buffer) && link.overflows(held.backlog, bytes)) {
        const bool leaves_at_once = held.port->free_at <= site_.now() && held.paused_since == sim::never;
        if (!leaves_at_once && !ports_.is_pulled(packet)) return false;
    }
    if (!held.buffer) return true;
    Held* ingress = ingress_of(packet);
    return ingress ? held.buffer->admit_lossless(bytes, ingress->ingress)
                   : held.buffer->admit_lossy(bytes, held.backlog.bytes);
}

void HeldPorts::release_room(Held& held, Cell& cell) {
    if (!held.buffer || is_control(cell.packet)) return;
    const std::uint32_t bytes = bytes_of(held, cell.packet);
    Held* ingress = ingress_of(cell.packet);
    if (!ingress) {
        held.buffer->used -= bytes;
        return;
    }
    held.buffer->release_lossless(bytes, ingress->ingress);
    if (held.buffer->should_resume(ingress->ingress)) update_pause(*ingress);
}

Event& HeldPorts::push(Held& held, Lane& lane, const Event& packet) {
    const std::uint32_t bytes = bytes_of(held, packet);
    for (Backlog* backlog : {&lane.backlog, &held.backlog}) *backlog = {backlog->packets + 1, backlog->bytes + bytes};
    const std::uint32_t number = cells_.take();
    (lane.first ? cells_[lane.last].next() : lane.first) = number;
    lane.last = number;
    Cell& cell = cells_[number] = {packet};
    cell.next() = 0;
    return cell.packet;
}

HeldPorts::Cell& HeldPorts::pop(Held& held, Lane& lane) {
    Cell& cell = cells_[lane.first];
    cells_.give_back(std::exchange(lane.first, cell.next()));
    if (lane.first) __builtin_prefetch(&cells_[lane.first]);
    const std::uint32_t bytes = bytes_of(held, cell.packet);
    for (Backlog* backlog : {&lane.backlog, &held.backlog}) *backlog = {backlog->packets - 1, backlog->bytes - bytes};
    return cell;
}

void HeldPorts::discard(Held& held, Lane& lane) {
    Cell& cell = pop(held, lane);
    ports_.drop(*held.port, cell.packet);
    release_room(held, cell);
}

void HeldPorts::serve(Held& held) {
    const Port& port = *held.port;
    while (can_send(held)) {
        if (port.free_at > site_.now()) {
            if (port.free_at < held.wake_at) site_.remind(Kind::port_free, held.wake_at = port.free_at).port = held.id;
            return;
        }
        send_next(held);
    }
}

[[gnu::noinline, gnu::flatten]] void HeldPorts::send_next(Held& held) {
    if (held.model && !held.control.first) return send_by_model(held);
    Cell& cell = pop(held, held.control.first ? held.control : held.data);
    transmit(held, cell.packet);
    release_room(held, cell);
}

[[gnu::noinline]] void HeldPorts::send_by_model(Held& held) {
    ModelView view(*this, held);
    const std::uint32_t lane = view.type.pick(held.model, view);
    Cell& cell = pop(held, view.occupied_lane(lane));
    const Verdict verdict =
        view.type.release(held.model, view.describe(cell.packet, bytes_of(held, cell.packet)), lane, view);
    if (verdict == Verdict::pass || (verdict == Verdict::mark && mark(held, cell.packet))) {
        transmit(held, cell.packet);
    } else {
        ports_.drop(*held.port, cell.packet);
    }
    release_room(held, cell);
}

void HeldPorts::transmit(Held& held, const Event& packet) {
    Port& port = *held.port;
    const PortProfile& link = ports_.profile(port.profile);
    const Time now = site_.now();
    const std::uint32_t bytes = packet.bytes + link.overhead_bytes;
    port.free_at = sent_by(port, now, bytes, now + link.time_to_send(bytes));
    ++port.packets;
    port.bytes += bytes;
    const Time arrival = port.free_at + link.delay;
    if (arrival >= held.fails_at || (link.loss > 0 && site_.random().chance(link.loss)))
        return ports_.lose_on_wire(port, packet, bytes);
    if (port.watched) {
        ports_.ledger(port).sending_until = port.free_at;
        ports_.capture(port, packet, packet.flags, now);
    }
    Event& sent = site_.send(packet, arrival, port.peer);
    sent.port = held.id ^ 1;
    if ((packet.flags & flag::wants_telemetry) && held.at_switch) {
        Extension& extension = site_.extend(sent);
        if (extension.hop_count == Extension::most_hops) return;
        extension.hops[extension.hop_count++] = {now, port.bytes - bytes, held.backlog.bytes, link.rate};
    }
}

/// Tells the neighbour the opposite of what it was told last. The frame follows the packet being sent, ahead of all
/// that wait, and is never lost by chance.
[[gnu::noinline]] void HeldPorts::update_pause(Held& ingress) {
    if (ingress.down) return;
    Port& port = *ingress.port;
    const PortProfile& link = ports_.profile(port.profile);
    ingress.ingress.pausing = !ingress.ingress.pausing;
    const Time from = std::max(port.free_at, site_.now());
    port.free_at = sent_by(port, from, pause_frame_bytes, from + link.time_to_send(pause_frame_bytes));
    // Frames keep their order even if the link's delay has just been lowered.
    const Time arrival = std::max(port.free_at + link.delay, ingress.last_frame_arrives);
    if (arrival >= ingress.fails_at) return;
    ingress.last_frame_arrives = arrival;
    Event& frame = site_.send(Event{}, arrival, port.peer);
    frame.kind = ingress.ingress.pausing ? Kind::pause : Kind::resume;
    frame.port = ingress.id ^ 1;
}

void HeldPorts::on_port_free(const Event& event) {
    Held& held = held_[number_of_[event.port]];
    if (held.wake_at != event.time) return;
    held.wake_at = sim::never;
    serve(held);
}

void HeldPorts::on_pause(const Event& event) {
    Held& held = held_[number_of_[event.port]];
    held.paused_since = site_.now();
    ++held.pauses;
}

void HeldPorts::on_resume(const Event& event) {
    Held& held = held_[number_of_[event.port]];
    end_pause(held);
    serve(held);
}

void HeldPorts::end_pause(Held& held) {
    if (held.paused_since != sim::never) held.paused_for += site_.now() - std::exchange(held.paused_since, sim::never);
}

void HeldPorts::on_link_change(Port& port, std::size_t change) {
    Held& held = held_[port.held_number];
    const LinkId link = held.id / 2;
    port.set_profile(topology_.profile_number(held.id));
    held.rate_changes_at = rates_.next_change(held.id, site_.now());
    if (held.down != topology_.is_up(link)) return;
    held.down = !held.down;
    if (!held.down) {
        held.fails_at = next_failure(link, change);
        if (has_pfc_ && held.buffer && held.buffer->should_pause(held.ingress)) update_pause(held);
        return;
    }
    port.free_at = std::min(port.free_at, site_.now());
    held.ingress.pausing = false;
    end_pause(held);
    while (held.control.first) discard(held, held.control);
    for_data_lanes(held, [&](std::uint32_t, Lane& lane) {
        while (lane.first) discard(held, lane);
    });
}

}  // namespace fmsim::models
