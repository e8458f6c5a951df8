#include "models/connection/server_connections.h"

#include <functional>

#include "models/connection/connections.h"

namespace fmsim::models {
namespace {

/// NCCL's piece of a send, and its largest chunk. Nothing waits for more than one such of each other connection.
constexpr std::uint64_t flow_chunk_bytes = 128 << 10;
constexpr std::uint64_t largest_chunk_bytes = 2 << 20;

void require_of_program(bool holds, const char* fault) {
    if (!holds) throw std::logic_error(std::string("a program posts a message ") + fault);
}

}  // namespace

std::uint64_t ServerConnections::Message::end_of_chunk(std::uint64_t offset) const {
    return std::min(bytes, offset + std::min(chunk_bytes - offset % chunk_bytes, largest_chunk_bytes));
}

bool ServerConnections::Connection::has_chunk_ready() const {
    if (sending == messages.size()) return false;
    const Message& message = messages[sending];
    return message.ready_bytes >= message.bytes || message.end_of_chunk(message.sent_bytes) <= message.ready_bytes;
}

ServerConnections::ServerConnections(RankContext& rank, Connections& connections, ScaleUpLinks& links)
    : rank_(rank), connections_(connections), links_(links), gpus_(rank.spec.scale_up_ports.size()) {}

ServerConnections::Gpu& ServerConnections::gpu_at(NodeId node) {
    if (!gpus_[node]) gpus_[node] = std::make_unique<Gpu>();
    return *gpus_[node];
}

const TransportTraits& ServerConnections::traits_of(FlowIndex flow) {
    return rank_.spec.traits_of(connections_.flows.source(flow).spec);
}

std::uint32_t ServerConnections::open(Gpu& gpu, Connection connection) {
    if (gpu.vacant.empty()) {
        gpu.connections.push_back(std::move(connection));
        return static_cast<std::uint32_t>(gpu.connections.size() - 1);
    }
    const std::uint32_t number = gpu.vacant.back();
    gpu.vacant.pop_back();
    gpu.connections[number] = std::move(connection);
    return number;
}

void ServerConnections::start(FlowIndex flow) {
    FlowTable& flows = connections_.flows;
    if (flows.find_sink(flow)) flows.remove_sink(flow);
    const FlowSpec spec = flows.source(flow).spec;
    const TransportTraits& traits = traits_of(flow);
    const std::uint64_t bytes = spec.bytes ? spec.bytes : endless_bytes;
    const Message message{.flow = flow,
                          .bytes = bytes,
                          .chunk_bytes = traits.is_stream() ? traits.payload_bytes : flow_chunk_bytes,
                          .ready_bytes = bytes,
                          .start = rank_.now()};
    note_ideal_times(message);
    Gpu& gpu = gpu_at(spec.from);
    const std::uint32_t number = open(gpu, {.to = spec.to});
    flows.source(flow).carrier = number;
    append(gpu.connections[number], message);
    line_up(gpu, number);
    serve(gpu);
}

void ServerConnections::post(std::uint32_t program, const Posting& posting) {
    const JobMessage& posted = posting.message;
    Gpu& gpu = gpu_at(rank_.here);
    const auto [named, is_new] = gpu.named.try_emplace({program, posted.to, posted.connection});
    if (is_new) named->second = open(gpu, {.to = posted.to, .program = program, .name = posted.connection});
    Connection& connection = gpu.connections[named->second];
    if (connection.messages.empty() || connection.messages.back().ready_bytes >= connection.messages.back().bytes) {
        require_of_program(posted.bytes > 0 && posted.bytes <= max_flow_bytes && posting.chunk_bytes > 0,
                           "of an impossible size");
        const ProgramSpec& spec = rank_.spec.programs[program];
        // As on the fabric, so that a chunk that has come from there can be passed on here, and the other way round.
        const std::uint64_t packet_bytes = rank_.spec.transports[spec.transport].traits.payload_bytes;
        const std::uint64_t chunk_packets = (std::min(posting.chunk_bytes, posted.bytes) - 1) / packet_bytes + 1;
        append(connection, {.flow = connections_.persistent.row_of(program, posting.number),
                            .is_signaled = posting.is_signaled,
                            .number = posting.number,
                            .bytes = posted.bytes,
                            .chunk_bytes = chunk_packets * packet_bytes,
                            .start = std::max(rank_.now(), connection.left_at)});
    }
    Message& message = connection.messages.back();
    require_of_program(message.number == posting.number, "before the one in front is ready");
    message.ready_bytes = std::max(message.ready_bytes, posting.ready_bytes);
    line_up(gpu, named->second);
    serve(gpu);
}

void ServerConnections::append(Connection& connection, const Message& message) {
    if (connection.messages.empty()) connection.busy_since = rank_.now();
    connection.messages.push_back(message);
}

void ServerConnections::line_up(Gpu& gpu, std::uint32_t number) {
    Connection& connection = gpu.connections[number];
    if (connection.has_turn || !connection.has_chunk_ready()) return;
    connection.has_turn = true;
    gpu.turns.push_back({std::max(connection.next_at, rank_.now()), gpu.turns_given++, number});
    std::ranges::push_heap(gpu.turns, std::greater());
}

void ServerConnections::serve(Gpu& gpu) {
    while (!gpu.turns.empty()) {
        const Turn turn = gpu.turns.front();
        if (const Time due = std::max(turn.from, links_.free_at(rank_.here)); due > rank_.now()) {
            if (due < gpu.timer_at) rank_.set_timer(Kind::chunk_turn, gpu.timer_at = due);
            return;
        }
        std::ranges::pop_heap(gpu.turns, std::greater());
        gpu.turns.pop_back();
        send_chunk(gpu, turn.connection);
    }
}

void ServerConnections::send_chunk(Gpu& gpu, std::uint32_t number) {
    Connection& connection = gpu.connections[number];
    Message& message = connection.messages[connection.sending];
    if (message.sent_chunks++ == 0 && connection.program != none) start_row(connection, message);
    const std::uint64_t end = message.end_of_chunk(message.sent_bytes);
    const auto [admitted, arrival] =
        links_.cross(rank_.here, connection.to, end - std::exchange(message.sent_bytes, end));
    connection.left_at = links_.free_at(rank_.here);
    // With only one chunk of each connection waiting in the NVSwitch, they take turns at a receiver too.
    connection.next_at = std::max(connection.left_at, admitted);
    // A delay that has fallen lets no chunk overtake.
    connection.arrival = std::max(connection.arrival, arrival);
    rank_.count_sent();
    Event& chunk = rank_.send(Kind::chunk, connection.arrival, connection.to);
    chunk.source = rank_.here;
    chunk.tag = number;
    chunk.sent_at = rank_.now();

    if (end == message.bytes) {
        if (connection.program == none) chunk.connection = connections_.flows.connection_of(message.flow);
        if (++connection.sending < connection.messages.size())
            connection.messages[connection.sending].start = connection.left_at;
    } else if (connection.program == none && traits_of(message.flow).is_stream()) {
        const Time offset = stream_offset(traits_of(message.flow), message.sent_chunks);
        connection.next_at = std::max(connection.next_at, sim::saturating_add(message.start, offset));
    }
    connection.has_turn = false;
    line_up(gpu, number);
}

void ServerConnections::on_event(const Event& event) {
    if (kind_of(event) == Kind::chunk) return on_chunk(event);
    if (kind_of(event) == Kind::chunks_acknowledged) return on_acknowledged(event);
    Gpu& gpu = gpu_at(rank_.here);
    if (gpu.timer_at != event.time) return;
    gpu.timer_at = sim::never;
    serve(gpu);
}

void ServerConnections::on_chunk(const Event& event) {
    const NodeId from = event.source;
    Connection& connection = gpus_[from]->connections[event.tag];
    // Only a checkpoint can have more chunks on their way than were sent.
    if (connection.messages.empty()) Archive::refuse();
    Message& message = connection.messages[connection.first];
    if (message.arrived_bytes >= message.sent_bytes) Archive::refuse();
    const std::uint64_t end = message.end_of_chunk(message.arrived_bytes);
    rank_.count_chunk(from, end - std::exchange(message.arrived_bytes, end));
    const Time delay = event.time - event.sent_at;
    ++message.arrived_chunks;
    message.total_delay += static_cast<std::uint64_t>(delay.count());
    message.max_delay = std::max(message.max_delay, delay);
    const bool is_whole = end == message.bytes;
    if (is_whole) message.finish = rank_.now();

    // A hook may send more, and so comes last.
    if (connection.program == none) {
        if (!is_whole) return;
        const FlowIndex flow = message.flow;
        if (traits_of(flow).is_stream()) {
            end_message(from, connection, rank_.now());
        } else {
            Event& ack = rank_.send(Kind::chunks_acknowledged, acknowledge(from, connection), from);
            ack.connection = event.connection;
            ack.tag = event.tag;
        }
        return connections_.programs.on_received(flow);
    }
    if (!is_whole && end % message.chunk_bytes != 0) return;
    const Arrival arrival{message.number, from, end, is_whole};
    if (is_whole) {
        // Unless the program asks for it, the acknowledgement needs no event: its time is known.
        const Time acknowledged = acknowledge(from, connection);
        if (message.is_signaled)
            connections_.programs.signal_completion(connection.program, message.number, from, acknowledged);
        end_message(from, connection, acknowledged);
    }
    connections_.programs.on_chunk(connection.program, arrival);
}

Time ServerConnections::acknowledge(NodeId from, Connection& connection) {
    connection.acknowledged_at = std::max(connection.acknowledged_at, rank_.now() + links_.delay(connection.to, from));
    rank_.lasts_until(connection.acknowledged_at);
    return connection.acknowledged_at;
}

void ServerConnections::on_acknowledged(const Event& event) {
    Gpu& gpu = *gpus_[rank_.here];
    Connection& connection = gpu.connections[event.tag];
    if (connection.program != none || connection.messages.empty() || connection.messages[0].finish == sim::never)
        Archive::refuse();
    const FlowIndex flow = connection.messages[0].flow;
    end_message(rank_.here, connection, rank_.now());
    connections_.programs.on_acknowledged(flow);
}

void ServerConnections::end_message(NodeId from, Connection& connection, Time ended) {
    FlowTable& flows = connections_.flows;
    const Message& message = connection.messages[connection.first++];
    if (message.flow != none) {
        if (flows.has_row(message.flow)) {
            if (rank_.spec.links_may_change()) note_ideal_times(message);
            SourceShare share = source_share(message);
            share.ended = ended;
            flows.add_finished(share);
            flows.add_finished(sink_share(message));
        }
        flows.source(message.flow).acked_bytes = message.bytes;
        if (connection.program == none) gpus_[from]->vacant.push_back(flows.source(message.flow).carrier);
        if (!connections_.is_recorded(message.flow)) flows.remove_source(message.flow);
    }
    if (connection.first == connection.messages.size()) connections_.activity_.add({connection.busy_since, ended});
    if (connection.program == none) {
        connection = {};
    } else if (2 * connection.first >= connection.messages.size()) {
        connection.messages.erase(connection.messages.begin(),
                                  connection.messages.begin() + static_cast<std::ptrdiff_t>(connection.first));
        connection.sending -= std::exchange(connection.first, 0);
    }
}

void ServerConnections::start_row(const Connection& connection, const Message& message) {
    if (message.flow == none) return;
    FlowTable& flows = connections_.flows;
    if (flows.has_source(message.flow)) throw std::logic_error("a message is started twice");
    const std::uint32_t transport = rank_.spec.programs[connection.program].transport;
    SourceRecord& record = flows.add_source(
        message.flow, {rank_.here, connection.to, message.bytes, message.start, transport, FlowSpec::posted});
    record.start = std::min(message.start, rank_.now());
    record.carrier = static_cast<std::uint32_t>(&connection - gpus_[rank_.here]->connections.data());
    note_ideal_times(message);
    if (connections_.is_recorded(message.flow)) connections_.recorded_starts.push_back(message.flow);
}

void ServerConnections::note_ideal_times(const Message& message) {
    SourceRecord& record = connections_.flows.source(message.flow);
    const NodeId from = record.spec.from, to = record.spec.to;
    const TransportTraits& traits = traits_of(message.flow);
    if (record.base_rtt == sim::never && !traits.is_stream())
        record.base_rtt = links_.delay(from, to) + links_.delay(to, from);
    if (message.bytes == endless_bytes) return;
    const Time send = links_.sending_time(from, to, message.bytes, message.chunk_bytes);
    Time last_left = send;
    if (traits.is_stream()) {
        const std::uint64_t last = (message.bytes - 1) / message.chunk_bytes;
        const Time own = links_.sending_time(from, to, message.bytes - last * message.chunk_bytes, message.chunk_bytes);
        last_left = std::max(send, sim::saturating_add(stream_offset(traits, last), own));
    }
    record.ideal_send = std::min(record.ideal_send, send);
    record.ideal_fct = std::min(record.ideal_fct, sim::saturating_add(last_left, links_.delay(from, to)));
}

SourceShare ServerConnections::source_share(const Message& message) {
    FlowTable& flows = connections_.flows;
    SourceShare share = flows.source(message.flow).share(flows.key_of(message.flow));
    share.sent_packets = message.sent_chunks;
    share.acked_packets = message.arrived_bytes;
    return share;
}

SinkShare ServerConnections::sink_share(const Message& message) const {
    return {message.total_delay,   connections_.flows.key_of(message.flow),
            message.arrived_bytes, message.arrived_chunks,
            message.max_delay,     message.finish};
}

bool ServerConnections::has_started_row(const Connection& connection, const Message& message) const {
    return message.flow != none && connections_.flows.has_row(message.flow) &&
           (connection.program == none || message.sent_chunks > 0);
}

const ServerConnections::Message* ServerConnections::find(FlowId flow) {
    if (gpus_.empty() || !connections_.flows.has_source(flow)) return nullptr;
    const SourceRecord& record = connections_.flows.source(flow);
    const Gpu* gpu = gpus_[record.spec.from].get();
    if (!gpu || record.carrier >= gpu->connections.size()) return nullptr;
    for (const Message& message : gpu->connections[record.carrier].unfinished()) {
        if (message.flow == flow) return &message;
        if (message.sent_chunks == 0) break;
    }
    return nullptr;
}

std::optional<std::uint64_t> ServerConnections::arrived_bytes(FlowId flow) {
    const Message* message = find(flow);
    return message ? std::optional(message->arrived_bytes) : std::nullopt;
}

void ServerConnections::read(FlowId flow, FlowState& state) {
    const Message* message = find(flow);
    if (!message) return;
    const SourceRecord& record = connections_.flows.source(flow);
    state.start = record.start;
    state.finish = message->finish;
    state.acked_bytes = message->arrived_bytes;
    state.sent_packets = message->sent_chunks;
    state.base_rtt = record.base_rtt;
}

void ServerConnections::add_unfinished(FlowShares& shares) {
    for (const auto& gpu : gpus_) {
        if (!gpu) continue;
        for (const Connection& connection : gpu->connections) {
            for (const Message& message : connection.unfinished()) {
                if (!has_started_row(connection, message)) continue;
                shares.sources.push_back(source_share(message));
                if (message.arrived_chunks > 0) shares.sinks.push_back(sink_share(message));
            }
        }
    }
}

void ServerConnections::add_busy_periods(Time end, std::vector<Period>& periods) const {
    for (const auto& gpu : gpus_) {
        if (!gpu) continue;
        for (const Connection& connection : gpu->connections) {
            if (connection.messages.empty()) continue;
            periods.push_back({connection.busy_since, connection.has_turn
                                                          ? end
                                                          : std::clamp(connection.arrival, connection.busy_since,
                                                                       std::max(end, connection.busy_since))});
        }
    }
}

}  // namespace fmsim::models
