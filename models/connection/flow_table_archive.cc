// The records of flows in checkpoints and moves.
#include "models/connection/flow_table.h"

namespace fmsim::models {
namespace {

void archive_source(Archive& archive, SourceRecord& source) {
    archive("start", source.start);
    if (source.start == sim::never) return;
    archive("ideal_fct", source.ideal_fct);
    archive("ideal_send", source.ideal_send);
    archive("base_rtt", source.base_rtt);
    archive("timeouts", source.timeouts);
    archive("acked_bytes", source.acked_bytes);
    if (!source.spec.is_posted()) return;
    archive("carrier", source.carrier);
    archive("finds_connection_open", source.finds_connection_open);
}

void archive_sink(Archive& archive, SinkRecord& sink) {
    archive("delivered_packets", sink.delivered_packets);
    archive("received", sink.progress.received);
    archive("finish", sink.finish);
    if (sink.delivered_packets == 0) return;
    archive("total_delay", sink.total_delay);
    archive("max_delay", sink.max_delay);
}

/// Reading adds to them.
template <class Share>
void archive_shares(Archive& archive, const char* name, std::vector<Share>& shares, const NetworkSpec& spec) {
    if (!archive.reading()) {
        for (Share& share : shares) archive.group(name, [&] { archive("share", share); });
        return;
    }
    archive.each(name, [&] {
        Share& share = shares.emplace_back();
        archive("share", share);
        archive.require(is_possible_key(spec, share.flow));
    });
}

}  // namespace

void FlowTable::save_name(Archive& archive, FlowIndex flow) const {
    std::uint32_t connection = is_planned(flow) ? flow : connection_of(flow);
    archive("connection", connection);
    if (is_planned(flow)) return;
    NodeId from = unplanned(flow).spec.from;
    archive("from", from);
}

FlowIndex FlowTable::load_name(Archive& archive) const {
    std::uint32_t connection = unplanned_bit - 1;
    archive("connection", connection);
    if (!(connection & unplanned_bit)) {
        archive.require(connection < rank_.spec.flows.size());
        return connection;
    }
    NodeId from = none;
    archive("from", from);
    return look_up(connection, from);
}

void FlowTable::save(const NodeArchives& archives, const std::function<void(Archive&, FlowIndex)>& more_of_source,
                     const std::function<void(Archive&, FlowIndex)>& more_of_sink) {
    unplanned_.save(archives);
    for_each_source([&](FlowIndex flow, SourceRecord& source) {
        if (is_to_come(flow, source.spec)) return;
        archives.group(source.spec.from, "source", [&](Archive& archive) {
            save_name(archive, flow);
            archive_source(archive, source);
            more_of_source(archive, flow);
        });
    });
    for_each_sink([&](FlowIndex flow, SinkRecord& sink, const FlowSpec& spec) {
        if (is_to_come(flow, spec)) return;
        archives.group(spec.to, "sink", [&](Archive& archive) {
            save_name(archive, flow);
            archive_sink(archive, sink);
            more_of_sink(archive, flow);
        });
    });
}

void FlowTable::load(Archive& archive, const std::function<void(FlowIndex)>& more_of_source,
                     const std::function<void(FlowIndex)>& more_of_sink) {
    unplanned_.load(archive);
    directory_.extend_to(unplanned_bit | unplanned_.size());
    const auto each_own = [&](const char* name, NodeId FlowSpec::*end, auto body) {
        archive.each(name, [&] {
            const FlowIndex flow = load_name(archive);
            if (flow == none) return;
            const FlowSpec found = spec(flow);
            archive.require(!is_to_come(flow, found));
            if (rank_.owns(found.*end)) body(flow, found);
        });
    };
    each_own("source", &FlowSpec::from, [&](FlowIndex flow, const FlowSpec& spec) {
        archive.require(!has_source(flow));
        SourceRecord& source = add_source(flow, spec);
        archive_source(archive, source);
        archive.require(source.start <= rank_.now() || source.start == sim::never);
        archive.require(!spec.is_posted() || rank_.spec.share_server(spec.from, spec.to) ||
                        (source.carrier & unplanned_bit && look_up(source.carrier, spec.from) != none));
        more_of_source(flow);
    });
    each_own("sink", &FlowSpec::to, [&](FlowIndex flow, const FlowSpec& spec) {
        archive.require(!directory_[flow].sink);
        SinkRecord& sink = add_sink(flow, spec);
        archive_sink(archive, sink);
        archive.require(sink.progress.received <= std::min(sink.progress.packets, sink.delivered_packets) ||
                        (sink.progress.received == sink.progress.packets && sink.finish != sim::never));
        more_of_sink(flow);
    });
}

void FlowTable::archive_finished(Archive& archive) {
    archive_shares(archive, "finished_source", finished_.sources, rank_.spec);
    archive_shares(archive, "finished_sink", finished_.sinks, rank_.spec);
}

}  // namespace fmsim::models
