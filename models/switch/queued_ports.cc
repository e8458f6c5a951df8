// The way of a packet through a queued port: admit, mark, queue, schedule, send.
#include "models/switch/queued_ports.h"

#include <fmt/format.h>

#include <cstring>
#include <stdexcept>

namespace fmsim::models {
namespace {

/// A megabyte of headers.
constexpr std::uint64_t most_trimmed_waiting = 16'384;

void add(Backlog& backlog, std::uint32_t bytes) { backlog = {backlog.packets + 1, backlog.bytes + bytes}; }
void remove(Backlog& backlog, std::uint32_t bytes) { backlog = {backlog.packets - 1, backlog.bytes - bytes}; }

}  // namespace

/// One class of a port, as its queue model sees it.
class QueuedPorts::ModelView final : public ModelContext<QueueContext> {
public:
    ModelView(QueuedPorts& ports, QueuedPort& queued, ClassQueue& queue)
        : ModelView(ports, queued, queue, ports.model_of(queued, queue)) {}

    Backlog backlog() const override { return ports_.classed_ ? queue_.fifo.backlog : queued_.backlog; }
    Backlog backlog(std::uint32_t number) const override {
        const LaneTable::Entry* entry = queue_.lanes.find(checked(number));
        return entry ? entry->lane.backlog : Backlog{};
    }
    BitRate rate() const override { return ports_.ports_.profile(queued_.port->profile).rate; }
    Time busy_until() const override { return ports_.busy_until(*queued_.port); }

    Lane& lane(std::uint32_t number) const { return entry(number).lane; }
    Lane& occupied_lane(std::uint32_t number) const {
        if (!lane(number).first) throw std::logic_error(fmt::format("the queue \"{}\" chose an empty lane", type.name));
        return lane(number);
    }
    QueuedPacket describe(const Packet& packet, std::uint32_t bytes) const {
        return {sim::mix(sim::mix(rank_.spec.seed + queued_.id) ^ packet.flow_key()), bytes,
                packet.has(flag::ecn_capable), packet.time};
    }

    const QueueType& type;
    void* const state;

private:
    ModelView(QueuedPorts& ports, QueuedPort& queued, ClassQueue& queue, const QueueModel& model)
        : ModelContext(ports.rank_, model.counters),
          type(*model),
          state(queue.model.get()),
          ports_(ports),
          queued_(queued),
          queue_(queue) {}

    std::uint32_t checked(std::uint32_t number) const {
        if (number < type.lanes) return number;
        throw std::logic_error(fmt::format("the queue \"{}\" has no lane {}", type.name, number));
    }
    LaneTable::Entry& entry(std::uint32_t number) const {
        return queue_.lanes.use(checked(number), type.lanes, ports_.lane_memory_);
    }

    void* lane_bytes(std::uint32_t number, const void* fresh, std::size_t bytes) override {
        LaneTable::Entry& lane = entry(number);
        if (!lane.state) {
            lane.state = std::memcpy(ports_.lane_memory_.allocate(bytes, 8), fresh, bytes);
            lane.state_bytes = static_cast<std::uint32_t>(bytes);
        }
        if (lane.state_bytes == bytes) return lane.state;
        throw std::logic_error(fmt::format("the queue \"{}\" keeps two kinds of state for a lane", type.name));
    }

    QueuedPorts& ports_;
    QueuedPort& queued_;
    ClassQueue& queue_;
};

const QueueModel& QueuedPorts::model_of(QueuedPort& queued, ClassQueue& queue) {
    const QueueModel& model = *ports_.profile(queued.port->profile).model;
    if (!queue.model) queue.model = model.make_state();
    return model;
}

template <bool classed>
void QueuedPorts::arrive(QueuedPort& queued, Port& port, const Packet& arriving) {
    const bool may_wait = (port.free_at > rank_.now()) | (queued.backlog.packets != 0) | (queued.paused != 0) |
                          queued.has_model | queued.down | queued.is_irregular;
    if (may_wait) return admit<classed>(queued, port, arriving);
    transmit<classed>(queued, port, arriving);
}

template void QueuedPorts::arrive<false>(QueuedPort&, Port&, const Packet&);
template void QueuedPorts::arrive<true>(QueuedPort&, Port&, const Packet&);

template <bool classed>
void QueuedPorts::admit(QueuedPort& queued, Port& port, const Packet& arriving) {
    if (rank_.observer) [[unlikely]]
        rank_.observer->on_arrival(queued.id, arriving);
    if (queued.down) return drop(queued, arriving);
    const PortProfile& link = ports_.profile(port.profile);
    const Time now = rank_.now();
    // A departure precedes an arrival at the same instant.
    if (port.free_at <= now) send_due<classed>(queued);
    const bool control = is_control(arriving);
    const std::uint32_t slot = slot_of<classed>(arriving);
    if (port.free_at <= now && (control || (!queued.has_model && !(queued.paused & only(slot))))) {
        transmit<classed>(queued, port, arriving);
        if (queued.backlog.packets) serve<classed>(queued);
        return;
    }
    const std::uint32_t bytes = arriving.bytes + link.overhead_bytes;
    if (control) {
        push<classed>(queued, queued.control, arriving, bytes);
    } else if (queued.has_model) {
        admit_by_model<classed>(queued, arriving, bytes);
    } else if (make_room<classed>(queued, link, arriving, bytes)) {
        const bool marks = port_marks<classed>(queued, link, arriving);
        Packet& packet = push<classed>(queued, queue_of<classed>(queued, slot).fifo, arriving, bytes);
        if (marks) mark(queued, packet);
    } else {
        overflow<classed>(queued, link, arriving, bytes);
    }
    serve<classed>(queued);
    queued.most_bytes = std::max(queued.most_bytes, queued.backlog.bytes);
    QueuedPort* ingress = ingress_of(queued, arriving, slot);
    if (ingress && queued.buffer->should_pause(queue_of<classed>(*ingress, slot).ingress)) send_frame(*ingress, slot);
}

template <bool classed>
void QueuedPorts::admit_by_model(QueuedPort& queued, Packet packet, std::uint32_t bytes) {
    packet.time = rank_.now();
    const PortProfile& link = ports_.profile(queued.port->profile);
    ModelView view(*this, queued, queue_of<classed>(queued, slot_of<classed>(packet)));
    const QueuedPacket described = view.describe(packet, bytes);
    const Verdict verdict = ports_.is_pulled(packet) ? Verdict::pass : view.type.admit(view.state, described, view);
    if (verdict == Verdict::drop || (verdict == Verdict::mark && !described.ecn_capable)) return drop(queued, packet);
    while (!make_room<classed>(queued, link, packet, bytes)) {
        const std::uint32_t lane = view.type.evict(view.state, view);
        if (lane == Queue::no_lane) return trim_or_drop(queued, packet);
        discard(queued, view.occupied_lane(lane));
    }
    if (verdict == Verdict::mark || port_marks<classed>(queued, link, packet)) mark(queued, packet);
    push<classed>(queued, view.lane(view.type.classify(view.state, described, view)), packet, bytes);
}

template <bool classed>
bool QueuedPorts::make_room(QueuedPort& queued, const PortProfile& link, const Packet& packet, std::uint32_t bytes) {
    const std::uint32_t slot = slot_of<classed>(packet);
    const Backlog waiting = waiting_in<classed>(queued, slot);
    if ((!queued.buffer || link.limits_shared_buffer) && link.overflows(waiting, bytes)) {
        const bool leaves_at_once = queued.port->free_at <= rank_.now() && !(queued.paused & only(slot));
        if (!leaves_at_once && !ports_.is_pulled(packet)) return false;
    }
    if (!queued.buffer) return true;
    QueuedPort* ingress = ingress_of(queued, packet, slot);
    if (!ingress) return queued.buffer->admit_lossy(bytes, waiting.bytes);
    if (!queued.buffer->admit_lossless(bytes, queue_of<classed>(*ingress, slot).ingress)) return false;
    if (rank_.observer) [[unlikely]]
        rank_.observer->on_buffered(ingress->id ^ 1, queued.id, packet, bytes);
    return true;
}

bool QueuedPorts::is_full(const Port& port, std::uint32_t slot, std::uint32_t bytes) {
    QueuedPort& queued = queued_[port.queued_number];
    const PortProfile& link = ports_.profile(port.profile);
    const Backlog waiting = classed_ ? waiting_in<true>(queued, slot) : waiting_in<false>(queued, slot);
    const bool leaves_at_once = port.free_at <= rank_.now() && !is_paused(port, slot) && queued.backlog.packets == 0;
    return !leaves_at_once && link.overflows(waiting, bytes + link.overhead_bytes);
}

template <bool classed>
void QueuedPorts::release_room(QueuedPort& queued, const Packet& packet, std::uint32_t bytes) {
    if (!queued.buffer || is_control(packet)) return;
    const std::uint32_t slot = slot_of<classed>(packet);
    QueuedPort* ingress = ingress_of(queued, packet, slot);
    if (!ingress) {
        queued.buffer->used -= bytes;
        return;
    }
    IngressAccount& account = queue_of<classed>(*ingress, slot).ingress;
    queued.buffer->release_lossless(bytes, account);
    if (rank_.observer) [[unlikely]]
        rank_.observer->on_buffered(ingress->id ^ 1, queued.id, packet, -std::int64_t{bytes});
    if (queued.buffer->should_resume(account)) send_frame(*ingress, slot);
}

/// Whether the port marks an arriving packet, whatever a queue model says.
template <bool classed>
bool QueuedPorts::port_marks(QueuedPort& queued, const PortProfile& link, const Packet& packet) {
    const Backlog waiting = waiting_in<classed>(queued, slot_of<classed>(packet));
    return link.is_congested(waiting, packet) ||
           (queued.at_switch && link.ramps.marks(packet, queued.port->peer, false, waiting.bytes, rank_));
}

/// The same for one that has just left its queue. One that never waited has nothing behind it.
template <bool classed>
bool QueuedPorts::port_marks_leaving(QueuedPort& queued, const Packet& packet) {
    const Port& port = *queued.port;
    const std::uint64_t behind = waiting_in<classed>(queued, slot_of<classed>(packet)).bytes;
    return queued.at_switch && ports_.profile(port.profile).ramps.marks(packet, port.peer, true, behind, rank_);
}

bool QueuedPorts::mark(QueuedPort& queued, Packet& packet) {
    if (!packet.has(flag::ecn_capable)) return false;
    packet.flags |= flag::marked;
    ++ports_.ledger(*queued.port).marks;
    if (rank_.observer) [[unlikely]]
        rank_.observer->on_mark(queued.id, packet);
    return true;
}

/// Senders at one rate keep their phase, and so the one that arrives just after each departure would never lose. For
/// the classes that ask for it, a coin therefore chooses between the arriving packet and the last in the queue, as in
/// NDP's switch.
template <bool classed>
void QueuedPorts::overflow(QueuedPort& queued, const PortProfile& link, const Packet& arriving, std::uint32_t bytes) {
    const std::uint32_t slot = slot_of<classed>(arriving);
    Lane& lane = queue_of<classed>(queued, slot).fifo;
    const bool may_displace = queued.at_switch && link.ramps.follows_round_trip(arriving) && lane.first &&
                              !(queued.lossless & only(slot)) && bytes <= lane.last->bytes() &&
                              !ports_.is_pulled(lane.last->packet);
    if (!may_displace || rank_.random().chance(0.5)) return trim_or_drop(queued, arriving);
    Cell& cell = *lane.last;
    const std::uint32_t freed = cell.bytes() - bytes;
    const Packet displaced = std::exchange(cell.packet, arriving);
    cell.set_next(nullptr);
    cell.bytes() = bytes;
    lane.backlog.bytes -= freed;
    queued.backlog.bytes -= freed;
    if (queued.buffer) queued.buffer->used -= freed;
    if (port_marks<classed>(queued, link, arriving)) mark(queued, cell.packet);
    trim_or_drop(queued, displaced);
}

[[gnu::noinline]] void QueuedPorts::trim_or_drop(QueuedPort& queued, const Packet& packet) {
    // Told of a trim, its sender would resend it at once, for ever. Told nothing, it times out and gives up.
    const bool can_never_fit = queued.buffer && bytes_of(queued, packet) > queued.buffer->capacity;
    if (!queued.at_switch || !queued.profile->trims || !packet.has_payload() || can_never_fit ||
        queued.control.backlog.packets >= most_trimmed_waiting) {
        return drop(queued, packet);
    }
    rank_.count_lost_payload(packet);
    ++ports_.ledger(*queued.port).trims;
    if (rank_.observer) rank_.observer->on_trim(queued.id, packet);
    Packet header = packet;
    header.bytes = std::min<std::uint16_t>(header.bytes, small_packet_bytes);
    header.flags |= flag::trimmed | flag::control;
    const Port& port = *queued.port;
    if (port.peer == packet.destination && ports_.profile(port.profile).ramps.follows_round_trip(packet))
        header.flags |= flag::last_hop;
    push(queued, queued.control, header);
}

[[gnu::noinline]] void QueuedPorts::drop(QueuedPort& queued, const Packet& packet) {
    // A link that is down takes packets no faster than one that is up.
    if (releases_nics_)
        release_nic(queued, packet, rank_.now() + ports_.profile(queued.port->profile).time_to_send(packet.bytes));
    ports_.drop(*queued.port, packet);
}

template <bool classed>
Packet& QueuedPorts::push(QueuedPort& queued, Lane& lane, const Packet& packet, std::uint32_t bytes) {
    add(lane.backlog, bytes);
    add(queued.backlog, bytes);
    if (classed && classed_ && &lane != &queued.control) {
        if (queued.has_model) add(queue_of(queued, slot_of(packet)).fifo.backlog, bytes);
        queued.waiting |= only(slot_of(packet));
    }
    Cell& cell = *new (cells_.take()) Cell;
    cell.packet = packet;
    // A cell that is alone links to itself for a moment, which spares a branch that cannot be predicted.
    Cell* const before = lane.first ? lane.last : &cell;
    before->set_next(&cell);
    lane.first = lane.first ? lane.first : &cell;
    lane.last = &cell;
    cell.set_next(nullptr);
    cell.bytes() = bytes;
    return cell.packet;
}

void QueuedPorts::push(QueuedPort& queued, Lane& lane, const Packet& packet) {
    push<true>(queued, lane, packet, bytes_of(queued, packet));
}

template <bool classed>
Cell& QueuedPorts::pop(QueuedPort& queued, Lane& lane) {
    Cell& cell = *lane.first;
    lane.first = cell.next();
    sim::prefetch(lane.first);
    cells_.give_back(&cell);
    const std::uint32_t bytes = cell.bytes();
    remove(lane.backlog, bytes);
    remove(queued.backlog, bytes);
    if (classed && classed_ && &lane != &queued.control) {
        Backlog& of_class = queue_of(queued, slot_of(cell.packet)).fifo.backlog;
        if (queued.has_model) remove(of_class, bytes);
        if (of_class.packets == 0) queued.waiting &= static_cast<SlotSet>(~only(slot_of(cell.packet)));
    }
    return cell;
}

void QueuedPorts::discard(QueuedPort& queued, Lane& lane) {
    Cell& cell = pop<true>(queued, lane);
    drop(queued, cell.packet);
    release_room<true>(queued, cell.packet, cell.bytes());
}

template <bool classed>
void QueuedPorts::serve(QueuedPort& queued) {
    const Port& port = *queued.port;
    if (port.free_at <= rank_.now()) send_due<classed>(queued);
    if (can_send<classed>(queued) && port.free_at < queued.wake_at)
        rank_.set_timer(Kind::port_free, queued.wake_at = port.free_at).tag = queued.id;
}

/// More than one packet only where a queue model drops some.
template <bool classed>
void QueuedPorts::send_due(QueuedPort& queued) {
    if (queued.may_stall && stalls(queued)) [[unlikely]]
        return;
    while (can_send<classed>(queued)) {
        send_next<classed>(queued);
        if (queued.port->free_at > rank_.now()) return;
    }
}

template void QueuedPorts::serve<false>(QueuedPort&);
template void QueuedPorts::serve<true>(QueuedPort&);

bool QueuedPorts::control_goes_next(QueuedPort& queued) {
    if (!queued.control.first || !(queued.waiting & ~queued.paused) || !queued.profile->trims) {
        queued.control_run = 0;
        return queued.control.first;
    }
    queued.control_run = queued.control_run < queued.profile->control_burst ? queued.control_run + 1 : 0;
    return queued.control_run != 0;
}

std::uint32_t QueuedPorts::next_class(const QueuedPort& queued) {
    const auto ready = static_cast<SlotSet>(queued.waiting & ~queued.paused);
    return queued.profile->weights.empty() ? highest_of(ready) : least_served(ready, leads_of(queued));
}

template <bool classed>
void QueuedPorts::send_next(QueuedPort& queued) {
    const bool control = classed ? control_goes_next(queued) : queued.control.first != nullptr;
    const std::uint32_t slot = classed && !control ? next_class(queued) : 0;
    std::uint32_t bytes = 0;
    if (queued.has_model && !control) {
        bytes = send_by_model<classed>(queued, slot);
    } else {
        Cell& cell = pop<classed>(queued, control ? queued.control : queue_of<classed>(queued, slot).fifo);
        bytes = cell.bytes();
        if (!control && port_marks_leaving<classed>(queued, cell.packet)) mark(queued, cell.packet);
        transmit<classed>(queued, *queued.port, cell.packet);
        release_room<classed>(queued, cell.packet, bytes);
    }
    if (classed && !control && !queued.profile->weights.empty())
        leads_of(queued)[slot] += bytes / queued.profile->weights[slots_.class_in(slot)];
}

template <bool classed>
std::uint32_t QueuedPorts::send_by_model(QueuedPort& queued, std::uint32_t slot) {
    ModelView view(*this, queued, queue_of<classed>(queued, slot));
    const std::uint32_t lane = view.type.pick(view.state, view);
    Packet& packet = pop<classed>(queued, view.occupied_lane(lane)).packet;
    const std::uint32_t bytes = bytes_of(queued, packet);
    const Verdict verdict = view.type.release(view.state, view.describe(packet, bytes), lane, view);
    const bool goes = verdict == Verdict::pass || (verdict == Verdict::mark && mark(queued, packet));
    if (goes) {
        if (verdict == Verdict::pass && port_marks_leaving<classed>(queued, packet)) mark(queued, packet);
        transmit<classed>(queued, *queued.port, packet);
    } else {
        drop(queued, packet);
    }
    release_room<classed>(queued, packet, bytes);
    return goes ? bytes : 0;
}

template <bool classed>
void QueuedPorts::transmit(QueuedPort& queued, Port& port, const Packet& packet) {
    if (queued.is_irregular) [[unlikely]]
        return transmit_irregularly(queued, packet);
    const PortProfile& link = ports_.profile(port.profile);
    const Time now = rank_.now();
    const std::uint32_t bytes = packet.bytes + link.overhead_bytes;
    if (classed && releases_nics_) release_nic(queued, packet, now);
    const Time at_link_rate = port.free_at = sent_by(queued, now, bytes, now + link.time_to_send(bytes));
    if (classed && bandwidths_.any() && packet.source == rank_.here)
        port.free_at = std::max(at_link_rate, bandwidths_.uploaded_by(bytes));
    ++port.packets;
    port.bytes += bytes;
    const Time arrival = port.free_at + link.delay;
    if (rank_.observer) [[unlikely]]
        ports_.tell_departure(port, packet, now, at_link_rate);
    if (arrival >= queued.fails_at) return ports_.lose_on_wire(port, packet, bytes);
    if ((link.loss > 0 || port.watched) && !survives_watch(queued, packet, at_link_rate)) return;
    Packet& sent = rank_.send(packet, arrival, port.peer);
    sent.ingress = queued.number_at_peer;
    if (packet.has(flag::wants_telemetry) && queued.at_switch) add_telemetry(queued, sent);
}

bool QueuedPorts::survives_watch(QueuedPort& queued, const Packet& packet, Time at_link_rate) {
    Port& port = *queued.port;
    if (const double loss = ports_.profile(port.profile).loss; loss > 0 && rank_.random().chance(loss)) {
        ports_.lose_on_wire(port, packet, bytes_of(queued, packet));
        return false;
    }
    if (port.watched) {
        ports_.ledger(port).sending_until = at_link_rate;
        ports_.capture(port, packet, packet.flags, rank_.now());
    }
    return true;
}

void QueuedPorts::add_telemetry(const QueuedPort& queued, Packet& sent) {
    const Port& port = *queued.port;
    rank_.extend(sent).hops.push_back(
        {rank_.now(), port.bytes - bytes_of(queued, sent), queued.backlog.bytes, ports_.profile(port.profile).rate});
}

void QueuedPorts::release_nic(const QueuedPort& queued, const Packet& packet, Time at) {
    if (!ports_.is_pulled(packet)) return;
    Event& event = rank_.set_timer(Kind::nic_released, at);
    event.tag = ports_.number_at(rank_.here, *queued.port);
    event.sequence = slot_of(packet);
}

[[gnu::flatten]] void QueuedPorts::on_port_free(const Event& event) {
    QueuedPort& queued = queued_[number_of_[event.tag]];
    if (queued.wake_at != event.time) return;
    queued.wake_at = sim::never;
    serve(queued);
}

void QueuedPorts::on_link_change(Port& port, std::size_t next_change) {
    QueuedPort& queued = queued_[port.queued_number];
    const LinkId link = queued.id / 2;
    ports_.update_profile(port);
    queued.rate_changes_at = rates_.next_change(queued.id, rank_.now());
    note_regularity(queued);
    end_stall(queued);
    if (queued.down != topology_.is_up(link)) return;
    queued.down = !queued.down;
    if (!queued.down) {
        queued.fails_at = next_failure(link, next_change);
        for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
            if ((queued.lossless & only(slot)) && queued.buffer->should_pause(queue_of(queued, slot).ingress))
                send_frame(queued, slot);
        }
        return;
    }
    port.free_at = std::min(port.free_at, rank_.now());
    if (queued.may_stall) ports_.ledger(port).spare_picobits = 0;
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) queue_of(queued, slot).ingress.pausing = false;
    end_pause(queued, queued.paused);
    while (queued.control.first) discard(queued, queued.control);
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
        for_lanes(queue_of(queued, slot), [&](std::uint32_t, Lane& lane) {
            while (lane.first) discard(queued, lane);
        });
    }
}

}  // namespace fmsim::models
