#include "models/connection/persistent_connections.h"

#include "models/connection/connections.h"

namespace fmsim::models {
namespace {

void require_of_program(bool holds, const char* fault) {
    if (!holds) throw std::logic_error(std::string("a program posts a message ") + fault);
}

std::uint32_t payload_bytes_of(const Source& source) { return source.context().traits().payload_bytes; }

}  // namespace

PersistentConnections::Name PersistentConnections::name_of(const Source& source) const {
    const UnplannedMessage& known = connections_.flows.unplanned(source.index_);
    return {known.spec.from, known.program, known.spec.to, known.tag};
}

FlowId PersistentConnections::row_of(std::uint32_t program, std::uint64_t number) const {
    const ProgramSpec& spec = rank_.spec.programs[program];
    return number < spec.flows ? spec.first_flow + static_cast<FlowId>(number) : none;
}

/// A label may come from a checkpoint.
void PersistentConnections::require_own(const MessageLabel& label, FlowIndex connection) const {
    const std::uint32_t program = connections_.flows.unplanned(connection).program;
    const ProgramSpec& spec = rank_.spec.programs[program];
    if (!spec.job->has_message(label.number) || label.row != row_of(program, label.number) ||
        label.transport != spec.transport)
        Archive::refuse();
}

void PersistentConnections::post(std::uint32_t program, const Posting& posting) {
    FlowTable& flows = connections_.flows;
    const JobMessage& message = posting.message;
    if (rank_.spec.share_server(rank_.here, message.to)) return connections_.in_servers.post(program, posting);
    const Name name{rank_.here, program, message.to, message.connection};
    if (failed_.contains(name)) return;
    const auto [found, is_new] = open_.try_emplace(name);
    if (is_new) {
        const FlowSpec endless{rank_.here, message.to, 0, rank_.now(), rank_.spec.programs[program].transport};
        found->second = flows.add_unplanned(endless, program, message.connection);
        flows.source(found->second).start = rank_.now();
        connections_.open(found->second);
    }
    Source& source = *flows.open_source(found->second);
    Ends& ends = ends_of(source.index_);
    if (source.packets_ == ends.posted.end_packet()) {
        append(source, program, posting);
        if (!is_new && source.sent_ == source.packets_) keep_to_hold(source, ends.posted.back().label);
    } else {
        require_of_program(ends.posted.back().label.number == posting.number, "before the one in front is ready");
    }

    const MessageLabel& label = ends.posted.back().label;
    const std::uint32_t payload_bytes = payload_bytes_of(source);
    const std::uint64_t ready = posting.ready_bytes < label.bytes ? posting.ready_bytes / payload_bytes : label.packets;
    const bool has_more = label.first_packet + ready > source.packets_;
    if (has_more && rank_.observer && source.sent_ == source.packets_) rank_.observer->on_more_data(source.connection_);
    if (has_more) {
        source.packets_ = label.first_packet + ready;
        source.bytes_ = label.first_byte + label.bytes_in(ready, payload_bytes);
    }
    source.stretch().next_acked = 0;
    if (!has_more && !is_new) return connections_.settle(source);
    set_idle(source, ends, false);
    if (rank_.observer && label.first_packet <= source.sent_) announce(source, label);
    const AnyTransport& transport = TransportHost::of(source).model();
    if (is_new) {
        Route route = connections_.ideal_times_.route_of(source.index_);
        route.hold = hold_of(label);
        route.is_way_back = message.is_way_back;
        ends.is_held = route.hold != Hold{};
        transport.on_start(TransportHost::sender_of(source), source, route);
    } else {
        transport.on_data(TransportHost::sender_of(source), source);
    }
    connections_.settle(source);
}

void PersistentConnections::append(Source& source, std::uint32_t program, const Posting& posting) {
    SendQueue& posted = ends_of(source.index_).posted;
    const std::uint64_t bytes = posting.message.bytes;
    require_of_program(bytes > 0 && bytes <= max_flow_bytes && posting.chunk_bytes > 0, "of an impossible size");
    if (posted.end_byte() > 4 * max_flow_bytes) throw std::length_error("a connection passes the limit of 2^62 bytes");
    const MessageLabel label{.number = posting.number,
                             .bytes = bytes,
                             .chunk_packets = (posting.chunk_bytes - 1) / payload_bytes_of(source) + 1,
                             .row = row_of(program, posting.number),
                             .transport = rank_.spec.programs[program].transport};
    posted.push({.label = label, .is_signaled = posting.is_signaled}, payload_bytes_of(source));
}

void PersistentConnections::close_when_drained(std::uint32_t program) {
    for (auto next = open_.lower_bound({rank_.here, program, 0, 0});
         next != open_.end() && next->first.from == rank_.here && next->first.program == program;) {
        const FlowIndex connection = next++->second;
        ends_of(connection).closes = true;
        connections_.settle(*connections_.flows.open_source(connection));
    }
}

std::uint64_t PersistentConnections::bytes_in(const Source& source, std::uint64_t count) {
    if (count >= source.packets_) return source.bytes_;
    SendQueue& posted = ends_of(source.index_).posted;
    const PostedMessage* message = posted.holding(count);
    if (!message) return posted.empty() ? posted.end_byte() : posted.front().label.first_byte;
    return message->label.first_byte + (count - message->label.first_packet) * payload_bytes_of(source);
}

std::uint32_t PersistentConnections::payload_of(const Source& source, std::uint64_t packet) {
    const PostedMessage* message = ends_of(source.index_).posted.holding(packet);
    const std::uint32_t full = payload_bytes_of(source);
    if (!message || packet + 1 < message->label.end_packet()) return full;
    return static_cast<std::uint32_t>((message->label.bytes - 1) % full + 1);
}

void PersistentConnections::label(const Source& source, Packet& packet) {
    SendQueue& posted = ends_of(source.index_).posted;
    PostedMessage* message = packet.has_payload() ? posted.holding(packet.sequence) : nullptr;
    if (!message) {
        if (labels_all_ && !packet.has_payload() && !posted.empty()) rank_.extend(packet).label = posted.front().label;
        return;
    }
    ++message->sent_packets;
    message->retransmits += packet.has(flag::retransmitted);
    const MessageLabel& label = message->label;
    if (rank_.observer) announce(source, label);
    const std::uint64_t through = packet.sequence + 1 - label.first_packet;
    if (label.row != none || labels_all_ || label.whole_chunks_in(through) == through)
        rank_.extend(packet).label = label;
}

void PersistentConnections::label_reply(Packet& packet) {
    FlowTable& flows = connections_.flows;
    const FlowIndex connection =
        packet.connection & unplanned_bit ? flows.look_up(packet.connection, packet.destination) : none;
    if (connection == none || !flows.persists(connection)) return;
    if (const MessageLabel* label = ends_of(connection).incoming.answered_by(flows.sink(connection).progress.received))
        rank_.extend(packet).label = *label;
}

void PersistentConnections::note_timeout(const Source& source) {
    if (SendQueue& posted = ends_of(source.index_).posted; !posted.empty()) ++posted.front().timeouts;
}

bool PersistentConnections::follow(Source& source) {
    Ends& ends = ends_of(source.index_);
    SendQueue& posted = ends.posted;
    while (const PostedMessage* message = posted.start_next(source.sent_)) {
        start_row(source, message->label);
        keep_to_hold(source, message->label);
    }
    for (; !posted.started().empty() && posted.front().label.end_packet() <= source.acked_; posted.pop()) {
        end_row(source, posted.front(), rank_.now());
        if (posted.front().is_signaled)
            connections_.programs.signal_completion(name_of(source).program, posted.front().label.number, rank_.here,
                                                    rank_.now());
    }
    set_stretch(source, posted);
    if (source.acked_ < source.packets_) return false;
    set_idle(source, ends, true);
    return ends.closes && posted.empty();
}

void PersistentConnections::set_stretch(Source& source, const SendQueue& posted) const {
    source.stretch() = {};
    if (posted.started().empty()) return;
    const MessageLabel& label = posted.started().back().label;
    const std::uint64_t sent = label.packets_below(source.sent_);
    const std::uint64_t chunk_end = std::min(sent - sent % label.chunk_packets + label.chunk_packets, label.packets);
    const bool labels_each = label.row != none || labels_all_;
    source.stretch() = {.first = label.first_packet,
                        .full_packets = label.packets - 1,
                        .missing_bytes = label.first_packet * payload_bytes_of(source) - label.first_byte,
                        .next_labelled = labels_each ? 0 : label.first_packet + chunk_end - 1,
                        .next_acked = std::min(posted.started().front().label.end_packet(), source.packets_)};
}

void PersistentConnections::set_idle(Source& source, Ends& ends, bool is_idle) {
    if (std::exchange(ends.is_idle, is_idle) == is_idle) return;
    if (is_idle) {
        ++idle_;
        connections_.activity_.add({source.busy_since_, rank_.now()});
    } else {
        --idle_;
        source.busy_since_ = rank_.now();
    }
}

void PersistentConnections::on_close(Source& source) {
    Ends& ends = ends_of(source.index_);
    if (!ends.posted.empty()) {
        connections_.activity_.add({source.busy_since_, rank_.now()});
        const Name name = name_of(source);
        failed_[name] = {name.program, name.from, name.to, ends.posted.front().label.row, rank_.now()};
        // The sender has given up on the first, and the others are left unfinished behind it.
        Time ended = rank_.now();
        for (const PostedMessage& message : ends.posted.started())
            end_row(source, message, std::exchange(ended, sim::never));
    }
    release_sender(source);
}

void PersistentConnections::release_sender(const Source& source) {
    Ends& ends = ends_of(source.index_);
    idle_ -= std::exchange(ends.is_idle, false);
    ends.posted = {};
    ends.closes = ends.is_held = false;
    open_.erase(name_of(source));
}

void PersistentConnections::announce(const Source& source, const MessageLabel& label) {
    if (label.row == none || connections_.flows.has_source(label.row)) return;
    rank_.observer->on_start(label.row, source.connection_,
                             connections_.ideal_times_.route_of(source.index_).least_rate);
}

Hold PersistentConnections::hold_of(const MessageLabel& label) const {
    const auto held = connections_.holds_.find(label.row);
    return held == connections_.holds_.end() ? Hold{} : held->second;
}

void PersistentConnections::keep_to_hold(Source& source, const MessageLabel& label) {
    const Hold hold = hold_of(label);
    if (!std::exchange(ends_of(source.index_).is_held, hold != Hold{}) && hold == Hold{}) return;
    TransportHost::of(source).model().on_hold(TransportHost::sender_of(source), source, hold);
}

void PersistentConnections::start_row(const Source& source, const MessageLabel& label) {
    if (label.row == none) return;
    if (rank_.observer) announce(source, label);
    if (connections_.flows.has_source(label.row)) throw std::logic_error("a message is started twice");
    const FlowSpec spec{source.from_, source.to_, label.bytes, rank_.now(), label.transport, FlowSpec::posted};
    SourceRecord& record = connections_.flows.add_source(label.row, spec);
    record.start = rank_.now();
    record.carrier = source.connection_;
    const Job& job = *rank_.spec.programs[name_of(source).program].job;
    record.finds_connection_open = label.ordinal > 0 || job.message(label.number).is_way_back;
    connections_.ideal_times_.note(label.row);
    if (connections_.is_recorded(label.row)) connections_.recorded_starts.push_back(label.row);
}

SourceShare PersistentConnections::share_of(const Source& source, const PostedMessage& message) {
    SourceShare share = connections_.flows.source(message.label.row).share(message.label.row);
    share.sent_packets = message.sent_packets;
    share.retransmits = message.retransmits;
    share.acked_packets = message.label.packets_below(source.acked_);
    share.timeouts = message.timeouts;
    return share;
}

void PersistentConnections::end_row(const Source& source, const PostedMessage& message, Time ended) {
    const FlowId row = message.label.row;
    if (row == none) return;
    FlowTable& flows = connections_.flows;
    connections_.ideal_times_.revise(row);
    SourceShare share = share_of(source, message);
    share.ended = ended;
    if (rank_.observer) rank_.observer->on_message_end(row);
    flows.add_finished(share);
    flows.source(row).acked_bytes = message.label.bytes_in(share.acked_packets, payload_bytes_of(source));
    if (!connections_.is_recorded(row)) flows.remove_source(row);
}

void PersistentConnections::add_unfinished(const Source& source, std::vector<SourceShare>& shares) {
    for (const PostedMessage& message : ends_of(source.index_).posted.started()) {
        if (message.label.row != none) shares.push_back(share_of(source, message));
    }
}

std::pair<Source*, const PostedMessage*> PersistentConnections::find(FlowId row) {
    FlowTable& flows = connections_.flows;
    const SourceRecord& record = flows.source(row);
    const FlowIndex connection = flows.find(record.carrier, record.spec.from);
    for (const PostedMessage& message : ends_of(connection).posted.started()) {
        if (message.label.row == row) return {flows.open_source(connection), &message};
    }
    return {};
}

std::vector<GiveUp> PersistentConnections::give_ups() const {
    std::vector<GiveUp> all;
    for (const auto& [name, give_up] : failed_) all.push_back(give_up);
    return all;
}

void PersistentConnections::before_delivery(FlowIndex connection, const Packet& packet, const MessageLabel* label) {
    if (!label) return;
    require_own(*label, connection);
    if (labels_all_) ends_of(connection).incoming.remember(*label, false);
    if (!packet.has_payload()) return;
    FlowTable& flows = connections_.flows;
    const bool is_whole = label->end_packet() <= flows.sink(connection).progress.received;
    if (!is_whole) ends_of(connection).incoming.learn(*label);
    if (label->row == none) return;
    if (!is_whole && !flows.find_sink(label->row))
        flows.add_sink(label->row, {packet.source, packet.destination, label->bytes, {}, label->transport});
    flows.sink(label->row).count(packet);
    if (is_whole) flows.finish_sink(label->row);
}

void PersistentConnections::after_delivery(FlowIndex connection, NodeId from) {
    FlowTable& flows = connections_.flows;
    ReceiveQueue& incoming = ends_of(connection).incoming;
    if (incoming.empty()) return;
    const std::uint64_t received = flows.sink(connection).progress.received;
    while (ReceiveQueue::Incoming* message = incoming.current(received)) {
        const MessageLabel& label = message->label;
        const std::uint64_t packets = label.packets_below(received);
        const bool is_whole = packets == label.packets;
        if (label.row != none) flows.sink(label.row).progress.received = packets;
        const std::uint64_t in_chunks = label.whole_chunks_in(packets);
        if (std::exchange(message->reported_packets, in_chunks) == in_chunks) return;
        const std::uint32_t payload_bytes = rank_.spec.transports[label.transport].traits.payload_bytes;
        const Arrival arrival{label.number, from, label.bytes_in(in_chunks, payload_bytes), is_whole};
        if (is_whole && label.row != none) {
            flows.sink(label.row).finish = rank_.now();
            if (rank_.observer) rank_.observer->on_whole(label.row);
            flows.finish_sink(label.row);
        }
        if (labels_all_) incoming.remember(label, is_whole);
        if (is_whole) incoming.pop();
        connections_.programs.on_chunk(flows.unplanned(connection).program, arrival);
        if (!is_whole) return;
    }
}

}  // namespace fmsim::models
