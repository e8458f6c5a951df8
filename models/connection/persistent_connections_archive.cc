// Persistent connections in checkpoints and moves.
#include "models/connection/connections.h"

namespace fmsim::models {

void PersistentConnections::archive_sender(Archive& archive, Source& source) {
    Ends& ends = ends_of(source.index_);
    archive("ready_packets", source.packets_);
    archive("ready_bytes", source.bytes_);
    archive("is_idle", ends.is_idle);
    archive("closes", ends.closes);
    archive("is_held", ends.is_held);
    ends.posted.archive(archive, source.context().traits().payload_bytes);
    if (!archive.reading()) return;
    const SendQueue& posted = ends.posted;
    archive.require(source.packets_ <= posted.end_packet() &&
                    source.packets_ >= (posted.empty() ? posted.end_packet() : posted.back().label.first_packet));
    for (const PostedMessage& message : posted.all()) require_own(message.label, source.index_);
    // The records of rows come before those of connections.
    for (const PostedMessage& message : posted.started())
        archive.require(message.label.row == none || connections_.flows.has_source(message.label.row));
    archive.require(open_.emplace(name_of(source), source.index_).second);
    idle_ += ends.is_idle;
}

void PersistentConnections::archive_receiver(Archive& archive, FlowIndex connection) {
    ReceiveQueue& incoming = ends_of(connection).incoming;
    incoming.archive(archive, rank_.spec.traits_of(connections_.flows.spec(connection)).payload_bytes);
    for (const ReceiveQueue::Incoming& message : incoming.all()) require_own(message.label, connection);
}

void PersistentConnections::save(const NodeArchives& archives) {
    for (auto [name, give_up] : failed_) {
        archives.group(name.from, "gave_up", [connection = name.connection, saved = give_up](Archive& archive) mutable {
            archive("connection", connection);
            archive("give_up", saved);
        });
    }
}

void PersistentConnections::load(Archive& archive) {
    const NetworkSpec& spec = rank_.spec;
    archive.each("gave_up", [&] {
        std::uint64_t connection = 0;
        GiveUp give_up{none};
        archive("connection", connection);
        archive("give_up", give_up);
        archive.require(give_up.program < spec.programs.size() && give_up.to < spec.nodes.size() &&
                        (give_up.row == none || give_up.row < spec.flows.size()) && give_up.at >= Time{});
        if (rank_.owns_saved(give_up.from)) failed_[{give_up.from, give_up.program, give_up.to, connection}] = give_up;
    });
}

void PersistentConnections::release_give_ups() {
    std::erase_if(failed_, [&](const auto& failure) { return !rank_.owns(failure.first.from); });
}

}  // namespace fmsim::models
