#include "models/transports/roce_senders.h"

#include <functional>

namespace fmsim::models {
namespace {

/// 4 ms, or on a long or slow route what that is to a datacenter's of 1 Gbps: round trips, and hundreds of packets.
Time default_timeout(const Ideal& route, std::uint64_t payload_bytes) {
    const Time round_trips = route.base_rtt == sim::never ? Time{} : 4 * std::min(route.base_rtt, sim::max_time / 8);
    const Time queueing = std::min<Time>(sending_time(400 * payload_bytes, route.least_rate), std::chrono::hours(1));
    return std::max({Time(std::chrono::milliseconds(4)), round_trips, queueing});
}

}  // namespace

RoceSenders::RoceSender& RoceSenders::make(FlowIndex flow) {
    RoceSender& sender = senders_[flows.source(flow).sender = senders_.take()] = {};
    open(sender, flow);
    return sender;
}

void RoceSenders::end(RoceSender& sender) {
    if (sender.card) {
        std::vector<Turn>& turns = cards_[sender.card].turns;
        std::erase_if(turns, [&](const Turn& turn) { return turn.label == sender.label; });
        std::ranges::make_heap(turns, std::greater{});
    }
    senders_.give_back(flows.source(sender.flow).sender);
    close(sender);
}

void RoceSenders::start(FlowIndex flow, const Ideal& route) {
    RoceSender& sender = make(flow);
    sender.connection.line_rate = route.line_rate;
    sender.timeout = sender.transport->min_rto != Time{} ? sender.transport->min_rto
                                                         : default_timeout(route, sender.transport->payload_bytes);
    sender.paced_until = site.now();
    tell_control(sender, &CongestionControlType::on_start);
    offer(sender);
}

void RoceSenders::on_feedback(const Event& packet) {
    const std::uint32_t number = flows.source(flows.find(packet.flow, site.here)).sender;
    if (!number) return;
    RoceSender& sender = senders_[number];
    sender.heard = true;
    if (packet.kind == Kind::roce_cnp) {
        tell_control(sender, &CongestionControlType::on_notification);
    } else if (sender.accepts(packet.sequence) && take_ack(sender, packet)) {
        return end(sender);
    }
    offer(sender);
}

/// Returns whether the flow is complete.
bool RoceSenders::take_ack(RoceSender& sender, const Event& ack) {
    // Going back at full rate can lose the same packet every time. Then NAKs are ignored, and the timer takes over:
    // its probe meets an empty queue, or the sender gives up.
    constexpr std::uint32_t most_fruitless_returns = 64;
    if (ack.sequence > sender.acked) sender.fruitless_returns = 0;
    if (sender.fruitless_returns >= most_fruitless_returns) return false;
    Connection& connection = sender.connection;
    const Time now = site.now();
    const Time rtt = now - ack.sent_at;
    connection.smoothed_rtt += (rtt - connection.smoothed_rtt) / (connection.smoothed_rtt == Time{} ? 1 : 8);
    if (connection.base_rtt == Time{}) connection.base_rtt = rtt;
    const std::uint64_t newly_acked_bytes = sender.acknowledge(ack.sequence);
    if (sender.acked == sender.packets) return true;
    // An answer to the probe shows that what went before it is lost. One to an earlier packet shows that it was only
    // late, as it is behind a long pause, and nothing need be resent.
    const bool answers_probe = sender.probe == RoceSender::Probe::sent && ack.sent_at >= sender.timed_out_at;
    const bool shows_loss = ack.kind == Kind::roce_nak && ack.sent_at >= sender.went_back_at;
    sender.probe = RoceSender::Probe::no;
    sender.next = std::max(sender.next, sender.acked);
    if (answers_probe || shows_loss) {
        sender.next = sender.acked;
        sender.went_back_at = now;
        ++sender.fruitless_returns;
    }
    if (shows_loss) tell_control(sender, &CongestionControlType::on_loss);
    sender.deadline = sender.acked == sender.next ? sim::never : now + sender.timeout;
    tell_control(sender, ack, newly_acked_bytes);
    return false;
}

void RoceSenders::on_timer(std::uint32_t number) {
    RoceSender& sender = senders_[number];
    if (!accept_timer(sender)) return;
    if (sender.deadline <= site.now()) {
        sender.deadline = sim::never;
        // A flow that waits for its turn is not stuck: its next packet will restart the timer, and show any loss.
        if (!sender.card || (sender.probe == RoceSender::Probe::no && !fabric.is_paused(*cards_[sender.card].port))) {
            if (count_timeout(sender)) return end(sender);
            if (sender.timeouts == 1) tell_control(sender, &CongestionControlType::on_timeout);
            sender.probe = RoceSender::Probe::due;
            sender.timed_out_at = site.now();
        }
    }
    offer(sender);
}

bool RoceSenders::can_send(const RoceSender& sender) {
    if (sender.probe != RoceSender::Probe::no) return sender.probe == RoceSender::Probe::due;
    return (sender.next < sender.sent || sender.has_new_data()) && sender.window_allows(sender.next - sender.acked);
}

/// Puts the flow in line at a card if it has something to send, and sees to its timers.
void RoceSenders::offer(RoceSender& sender) {
    std::uint32_t joined = 0;
    if (!sender.card && can_send(sender)) {
        Port* port = fabric.sole_port(site.here);
        if (!port)
            port = fabric.choose_port(Event{.flow = sender.label, .source = site.here, .destination = sender.to});
        if (port) {
            std::vector<Turn>& turns = cards_[sender.card = joined = card_of(*port)].turns;
            turns.push_back({sender.paced_until, sender.label});
            std::ranges::push_heap(turns, std::greater{});
        }
    }
    if (!sender.card && sender.deadline == sim::never) sender.deadline = site.now() + sender.backed_off(sender.timeout);
    arm(sender);
    if (joined) serve(joined);
}

std::uint32_t RoceSenders::card_of(Port& port) {
    card_numbers_.resize(fabric.ports.all().size());
    std::uint32_t& number = card_numbers_[fabric.ports.index_of(port)];
    if (!number) cards_[number = cards_.take()].port = &port;
    return number;
}

void RoceSenders::serve(std::uint32_t card_number) {
    // Offering a flow again may make a card, so each turn looks this one up anew.
    while (!cards_[card_number].turns.empty() && !fabric.is_paused(*cards_[card_number].port)) {
        Card& card = cards_[card_number];
        if (const Time due = std::max(card.free_at, card.turns.front().at); due > site.now()) {
            if (due >= card.wake_at) return;
            site.remind(Kind::nic_free, card.wake_at = due).note = fabric.ports.number_at(site.here, *card.port);
            return;
        }
        std::ranges::pop_heap(card.turns, std::greater{});
        RoceSender& sender = senders_[flows.source(flows.find(card.turns.back().label, site.here)).sender];
        card.turns.pop_back();
        sender.card = 0;
        if (can_send(sender)) send(sender, card);
        offer(sender);
    }
}

void RoceSenders::send(RoceSender& sender, Card& card) {
    const Time now = site.now();
    const bool is_probe = sender.probe == RoceSender::Probe::due;
    if (is_probe) sender.probe = RoceSender::Probe::sent;
    const Event packet = make_data(sender, Kind::roce_data, roce_header_bytes, is_probe ? sender.acked : sender.next++);
    const PortProfile& link = fabric.ports.profile(card.port->profile);
    const std::uint32_t bytes = packet.bytes + link.overhead_bytes;
    const Time sent = fabric.sent_by(*card.port, bytes);
    // A flow at the line rate follows the line when that changes.
    Connection& connection = sender.connection;
    const auto line_rate = static_cast<double>(link.rate.bits_per_second);
    if (connection.pacing_rate >= static_cast<double>(std::exchange(connection.line_rate, link.rate).bits_per_second))
        connection.pacing_rate = std::max(connection.pacing_rate, line_rate);
    sender.pace(now, bytes);
    if (connection.pacing_rate >= line_rate) sender.paced_until = std::min(sender.paced_until, sent);
    if (is_probe || sender.deadline == sim::never) sender.deadline = now + sender.backed_off(sender.timeout);
    site.count_sent();
    fabric.send_by(*card.port, packet);
    // A link that is down takes packets no faster than one that is up.
    card.free_at = std::max(fabric.drained_at(*card.port), sent);
}

void RoceSenders::on_nic_free(const Event& event) {
    const std::uint32_t number = card_of(fabric.ports.of(site.here, event.note));
    if (cards_[number].wake_at != event.time) return;
    cards_[number].wake_at = sim::never;
    serve(number);
}

void RoceSenders::on_unpaused(const Port& port) {
    if (card_numbers_.empty()) return;
    if (const std::uint32_t number = card_numbers_[fabric.ports.index_of(port)]) serve(number);
}

void RoceSenders::archive(Archive& archive, FlowId flow) {
    RoceSender& sender = archive.reading() ? make(flow) : senders_[flows.source(flow).sender];
    archive_sender(archive, sender);
    archive("timeout", sender.timeout);
    archive("next", sender.next);
    archive("went_back_at", sender.went_back_at);
    archive("fruitless_returns", sender.fruitless_returns);
    archive("probe", sender.probe);
    archive("timed_out_at", sender.timed_out_at);
    archive.require(sender.acked <= sender.next && sender.next <= sender.sent &&
                    sender.probe <= RoceSender::Probe::sent && sender.timeout > Time{} &&
                    sender.timeout <= sim::max_time);
}

void RoceSenders::archive_card(Archive& archive, std::uint32_t card_number) {
    Card& card = cards_[card_number];
    archive.finite("free_at", card.free_at);
    archive("wake_at", card.wake_at);
    archive.list("turn", card.turns, [&](Turn& turn) {
        archive.finite("at", turn.at);
        archive("flow", turn.label);
        if (!archive.reading()) return;
        archive.require(turn.label < flows.listed() && flows.transport(turn.label).kind == FlowKind::rdma &&
                        flows.source(turn.label).sender &&
                        site.spec.leaves(flows.spec(turn.label).from, fabric.ports.ledger(*card.port).id));
        RoceSender& sender = senders_[flows.source(turn.label).sender];
        archive.require(std::exchange(sender.card, card_number) == 0);
    });
    std::ranges::make_heap(card.turns, std::greater{});
}

void RoceSenders::save_cards(Archive& archive) {
    for (std::uint32_t number = 1; number <= cards_.in_use(); ++number) {
        archive.group("card", [&] {
            archive("port", fabric.ports.ledger(*cards_[number].port).id);
            archive_card(archive, number);
        });
    }
}

void RoceSenders::load_cards(Archive& archive) {
    archive.each("card", [&] {
        PortId id = none;
        archive("port", id);
        if (site.owns_saved_port(id)) archive_card(archive, card_of(fabric.ports.find(id)));
    });
}

}  // namespace fmsim::models
