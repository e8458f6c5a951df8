// The connections within servers in checkpoints and moves.
#include <functional>

#include "models/connection/connections.h"

namespace fmsim::models {

void ServerConnections::archive_message(Archive& archive, NodeId from, const Connection& connection, Message& message) {
    FlowTable& flows = connections_.flows;
    if (connection.program == none) {
        std::uint32_t name = archive.reading() ? none : flows.connection_of(message.flow);
        archive("flow", name);
        message.flow = flows.look_up(name, from);
        archive.require(message.flow != none);
    } else {
        const ProgramSpec& program = rank_.spec.programs[connection.program];
        archive("number", message.number);
        archive("is_signaled", message.is_signaled);
        archive.require(program.job->has_message(message.number));
        message.flow = connections_.persistent.row_of(connection.program, message.number);
    }
    archive("bytes", message.bytes);
    archive("chunk_bytes", message.chunk_bytes);
    archive("ready_bytes", message.ready_bytes);
    archive.finite("start", message.start);
    archive("sent_bytes", message.sent_bytes);
    archive("arrived_bytes", message.arrived_bytes);
    archive("sent_chunks", message.sent_chunks);
    archive("arrived_chunks", message.arrived_chunks);
    archive("finish", message.finish);
    archive.finite("max_delay", message.max_delay);
    archive("total_delay", message.total_delay);
    archive.require(message.bytes > 0 && message.bytes <= endless_bytes && message.chunk_bytes > 0 &&
                    message.arrived_bytes <= message.sent_bytes && message.sent_bytes <= message.bytes &&
                    message.sent_chunks <= message.sent_bytes && (message.sent_chunks > 0) == (message.sent_bytes > 0));
    if (message.flow == none || (connection.program != none && message.sent_chunks == 0)) return;
    archive.require(flows.has_source(message.flow) && !flows.open_source(message.flow));
    const SourceRecord& record = flows.source(message.flow);
    archive.require(record.spec.from == from && record.spec.to == connection.to && record.start != sim::never);
}

void ServerConnections::archive_connection(Archive& archive, NodeId from, Connection& connection) {
    const NetworkSpec& spec = rank_.spec;
    archive("to", connection.to);
    if (connection.to == none) return;
    archive("program", connection.program);
    archive("name", connection.name);
    archive.require(connection.to < spec.nodes.size() && connection.to != from &&
                    spec.share_server(from, connection.to));
    archive.require(connection.program == none ||
                    (connection.program < spec.programs.size() && spec.programs[connection.program].job));
    archive.finite("busy_since", connection.busy_since);
    archive.finite("left_at", connection.left_at);
    archive.finite("next_at", connection.next_at);
    archive.finite("arrival", connection.arrival);
    archive.finite("acknowledged_at", connection.acknowledged_at);
    std::vector<Message> messages(connection.unfinished().begin(), connection.unfinished().end());
    archive.list("message", messages, [&](Message& message) { archive_message(archive, from, connection, message); });
    if (!archive.reading()) return;
    archive.require(connection.program != none || messages.size() == 1);
    const auto is_sent = [](const Message& message) { return message.sent_bytes == message.bytes; };
    connection.sending = std::ranges::find_if_not(messages, is_sent) - messages.begin();
    for (std::size_t later = connection.sending + 1; later < messages.size(); ++later)
        archive.require(messages[later].sent_bytes == 0);
    connection.messages = std::move(messages);
}

void ServerConnections::archive_gpu(Archive& archive, NodeId node, Gpu& gpu) {
    archive("timer_at", gpu.timer_at);
    archive("turns_given", gpu.turns_given);
    archive.list("connection", gpu.connections,
                 [&](Connection& connection) { archive_connection(archive, node, connection); });
    archive.list("turn", gpu.turns, [&](Turn& turn) {
        archive.finite("from", turn.from);
        archive("order", turn.order);
        archive("connection", turn.connection);
    });
    if (!archive.reading()) return;
    std::ranges::make_heap(gpu.turns, std::greater());
    for (const Turn& turn : gpu.turns) {
        archive.require(turn.connection < gpu.connections.size());
        Connection& connection = gpu.connections[turn.connection];
        archive.require(connection.has_chunk_ready() && !std::exchange(connection.has_turn, true));
    }
    // Which vacant place a connection takes decides nothing.
    for (std::uint32_t number = 0; number < gpu.connections.size(); ++number) {
        const Connection& connection = gpu.connections[number];
        if (connection.to == none) gpu.vacant.push_back(number);
        if (connection.program != none) gpu.named[{connection.program, connection.to, connection.name}] = number;
        for (const Message& message : connection.messages) {
            if (message.flow != none && connections_.flows.has_source(message.flow))
                connections_.flows.source(message.flow).carrier = number;
        }
    }
}

void ServerConnections::save(const NodeArchives& archives) {
    if (gpus_.empty()) return;
    for (NodeId node : archives.nodes()) {
        if (!gpus_[node]) continue;
        archives.group(node, "server_connections", [&](Archive& archive) {
            archive("gpu", node);
            archive_gpu(archive, node, *gpus_[node]);
        });
    }
}

void ServerConnections::load(Archive& archive) {
    archive.each("server_connections", [&] {
        NodeId node = none;
        archive("gpu", node);
        if (!rank_.owns_saved(node)) return;
        archive.require(rank_.spec.nvswitch_of(node) != none && !gpus_[node]);
        archive_gpu(archive, node, gpu_at(node));
    });
}

void ServerConnections::release(std::span<const NodeId> nodes) {
    if (gpus_.empty()) return;
    for (const NodeId node : nodes) gpus_[node].reset();
}

bool ServerConnections::expects(const Event& saved) const {
    const NodeId from = kind_of(saved) == Kind::chunk ? saved.source : saved.target;
    if (from >= gpus_.size() || !gpus_[from]) return false;
    if (kind_of(saved) == Kind::chunk_turn) return true;
    const std::vector<Connection>& connections = gpus_[from]->connections;
    if (saved.tag >= connections.size()) return false;
    return kind_of(saved) != Kind::chunk ||
           (connections[saved.tag].to == saved.target && saved.sent_at >= Time{} && saved.sent_at <= rank_.now());
}

}  // namespace fmsim::models
