// Ports whose link has a trace, an outage, jitter or bursts of loss. Their packets take this slower way onto the wire.
#include "models/link/rate_trace.h"
#include "models/switch/queued_ports.h"

namespace fmsim::models {

void QueuedPorts::note_regularity(QueuedPort& queued) {
    const LinkProfile& link = topology_.profile_of(queued.id);
    queued.may_stall = rates_.may_stall(queued.id);
    queued.is_irregular = queued.may_stall || link.jitter > Time{} || link.has_bursts();
}

Time QueuedPorts::busy_until(const Port& port) const {
    if (!port.queued || !queued_[port.queued_number].may_stall) return port.free_at;
    return std::min(port.free_at, ports_.counts(port).stalled_since);
}

bool QueuedPorts::stalls(QueuedPort& queued) {
    Port& port = *queued.port;
    const Time resumes_at = rates_.resumes_at(queued.id, rank_.now());
    if (resumes_at == rank_.now()) return false;
    PortLedger& ledger = ports_.ledger(port);
    ledger.stalled_since = std::min(ledger.stalled_since, port.free_at);
    ledger.spare_picobits = 0;
    port.free_at = resumes_at;
    return true;
}

/// The port looks again in an event of its own, after the other changes of this instant.
void QueuedPorts::end_stall(QueuedPort& queued) {
    Port& port = *queued.port;
    if (!queued.may_stall || ports_.counts(port).stalled_since == sim::never) return;
    port.free_at = std::exchange(ports_.ledger(port).stalled_since, sim::never);
    if (queued.backlog.packets > 0 && rank_.now() < queued.wake_at)
        rank_.set_timer(Kind::port_free, queued.wake_at = rank_.now()).tag = queued.id;
}

RateSchedule::End QueuedPorts::end_of(const QueuedPort& queued, Time from, std::uint64_t bytes) const {
    const bool follows_at_once = from == queued.port->free_at;
    return rates_.end_of(queued.id, {from, follows_at_once ? ports_.counts(*queued.port).spare_picobits : 0}, bytes);
}

sim::Uint128 QueuedPorts::unsent_picobits(const Port& port, Time time, Time sending_until) const {
    if (sending_until <= time) return 0;
    const sim::Uint128 picobits = rates_.picobits_between(ports_.id_of(port), time, sending_until);
    const std::uint64_t spare = sending_until == port.free_at ? ports_.counts(port).spare_picobits : 0;
    return picobits - std::min<sim::Uint128>(picobits, spare);
}

/// The chain of Gilbert and Elliott takes a step with each packet.
bool QueuedPorts::loses_next(const LinkProfile& link, PortLedger& ledger) {
    sim::Random& random = rank_.random();
    if (!link.has_bursts()) return link.loss > 0 && random.chance(link.loss);
    const bool is_lost = random.chance(ledger.in_burst ? link.bursts.loss : link.loss);
    if (random.chance(ledger.in_burst ? link.bursts.bad_to_good : link.bursts.good_to_bad))
        ledger.in_burst = !ledger.in_burst;
    return is_lost;
}

void QueuedPorts::transmit_irregularly(QueuedPort& queued, const Packet& packet) {
    Port& port = *queued.port;
    const LinkProfile& link = topology_.profile_of(queued.id);
    const Time now = rank_.now();
    const std::uint32_t bytes = packet.bytes + link.overhead_bytes;
    const RateSchedule::End end = end_of(queued, now, bytes);
    if (releases_nics_) release_nic(queued, packet, now);
    port.free_at = end.at;
    if (bandwidths_.any() && packet.source == rank_.here)
        port.free_at = std::max(end.at, bandwidths_.uploaded_by(bytes));
    ++port.packets;
    port.bytes += bytes;

    PortLedger& ledger = ports_.ledger(port);
    ledger.stalled_since = sim::never;
    ledger.spare_picobits = port.free_at == end.at ? end.spare_picobits : 0;
    Time arrival = port.free_at + link.delay;
    if (link.jitter > Time{})
        arrival = std::max(arrival + Time(rank_.random().below(link.jitter.count() + 1)), ledger.last_arrival);
    if (rank_.observer) {
        Departure departure = ports_.departure_from(port, now, end.at);
        departure.arrival = arrival;
        rank_.observer->on_departure(departure, packet);
    }
    if (arrival >= queued.fails_at || loses_next(link, ledger)) return ports_.lose_on_wire(port, packet, bytes);
    ledger.last_arrival = std::max(ledger.last_arrival, arrival);
    if (port.watched) {
        ledger.sending_until = end.at;
        ports_.capture(port, packet, packet.flags, now);
    }
    Packet& sent = rank_.send(packet, arrival, port.peer);
    sent.ingress = queued.number_at_peer;
    if (!packet.has(flag::wants_telemetry) || !queued.at_switch) return;
    add_telemetry(queued, sent);
    if (link.trace != none) rank_.extend(sent).hops.back().rate = rank_.spec.rate_traces[link.trace]->rate_at(now);
}

}  // namespace fmsim::models
