#include "scenarios/results/tables.h"

#include <algorithm>
#include <utility>

#include <fmsim/models/wire_time.h>
#include "scenarios/results/file_names.h"

namespace fmsim::scenarios {
namespace {

using sim::never;

std::string link_label(const Scenario& scenario, models::LinkId link) {
    const auto named = scenario.link_names.find(link);
    return named == scenario.link_names.end() ? std::to_string(link) : named->second;
}

std::optional<std::uint64_t> unless_zero(std::uint64_t number) {
    return number == 0 ? std::nullopt : std::optional(number);
}

}  // namespace

sim::Time completion_time(const models::FlowResult& flow) {
    return flow.finish == never ? never : flow.finish - flow.start;
}

std::optional<double> slowdown(const models::FlowResult& flow) {
    if (flow.finish == never || flow.ideal_fct == never || flow.ideal_fct.count() == 0) return std::nullopt;
    return static_cast<double>(completion_time(flow).count()) / static_cast<double>(flow.ideal_fct.count());
}

FlowsTable::FlowsTable(const std::filesystem::path& path, const Scenario& scenario)
    : scenario_(scenario),
      table_(path,
             "flow,kind,from,to,bytes,start_ns,finish_ns,fct_ns,slowdown,sent_packets,delivered_packets,"
             "delivered_bytes,dropped_packets,retransmits,mean_delay_ns,max_delay_ns,entry,ideal_fct_ns,"
             "acked_ns,base_rtt_ns,ideal_send_ns,gave_up_ns,connection,class,timeouts") {}

void FlowsTable::add(const models::NumberedFlow& planned, std::string_view entry, const models::FlowResult& flow) {
    const auto& [id, spec] = planned;
    const Names& names = scenario_.node_names;
    const models::TransportSpec& transport = scenario_.spec.transports[spec.transport];
    table_.row(id, std::string_view(transport.model.name), names[spec.from], names[spec.to], unless_zero(spec.bytes),
               flow.start, flow.finish, completion_time(flow), slowdown(flow), flow.sent_packets,
               flow.delivered_packets, flow.delivered_bytes, flow.dropped_packets, flow.retransmits, flow.mean_delay,
               flow.max_delay, entry, flow.ideal_fct, flow.acked, flow.base_rtt, flow.ideal_send, flow.gave_up,
               first_on_connection(planned), std::uint64_t{transport.traffic_class}, flow.timeouts);
}

models::FlowId FlowsTable::first_on_connection(const models::NumberedFlow& flow) {
    if (!flow.spec.is_posted()) return flow.id;
    const std::vector<models::ProgramSpec>& programs = scenario_.spec.programs;
    for (; flow.id >= programs[program_].first_flow + programs[program_].flows; ++program_) first_flows_.clear();
    const models::JobMessage message = programs[program_].job->message(flow.id - programs[program_].first_flow);
    return first_flows_.try_emplace({message.from, message.to, message.connection}, flow.id).first->second;
}

LinksTable::LinksTable(const std::filesystem::path& path, const Scenario& scenario)
    : scenario_(scenario),
      table_(path,
             "from,to,packets,bytes,drops,marks,max_queue_bytes,utilization,link,pauses,paused_ns,loaded_utilization,"
             "trims") {}

void LinksTable::add(models::PortId first, std::span<const models::PortResult> ports) {
    const Names& names = scenario_.node_names;
    for (models::PortId id = first; const models::PortResult& port : ports) {
        const auto row = [&](const auto& label) {
            table_.row(names[scenario_.spec.source_of(id)], names[scenario_.spec.peer_of(id)], port.packets, port.bytes,
                       port.drops, port.marks, port.max_queue_bytes, port.utilization, label, port.pauses, port.paused,
                       port.loaded_utilization, port.trims);
        };
        const auto named = scenario_.link_names.find(id / 2);
        named == scenario_.link_names.end() ? row(id / 2) : row(named->second);
        ++id;
    }
}

void write_counters(const std::filesystem::path& path, const Scenario& scenario,
                    std::span<const models::CounterResult> counters) {
    TableFile table(path, "model,counter,node,value");
    for (const models::CounterResult& counter : counters) {
        for (const auto& [node, value] : counter.by_node)
            table.row(std::string_view(counter.model), std::string_view(counter.name), scenario.node_names[node],
                      value);
    }
    table.close();
}

SeriesFiles::SeriesFiles(const std::filesystem::path& folder, const Scenario& scenario) : scenario_(scenario) {
    if (!scenario.spec.record.ports.empty()) {
        links_.emplace(folder / file_names::link_series,
                       "time_ns,from,to,link,queue_packets,queue_bytes,throughput_bps,bytes,drops,marks,paused_ns,"
                       "capacity_bps,queueing_delay_ns");
    }
    if (!scenario.spec.record.flows.empty()) {
        flows_.emplace(folder / file_names::flow_series,
                       "time_ns,flow,window_bytes,rate_bps,rtt_ns,pacing_rate_bps,acked_bytes");
    }
}

// A sample from before the window gets no row, and only gives the next its rate.
void SeriesFiles::add(const models::PortSample& sample) {
    const auto port = static_cast<models::PortId>(sample.port);
    const Names& names = scenario_.node_names;
    const sim::Uint128 begun = sim::Uint128{sample.sent_bytes} * models::picobits_per_byte;
    const sim::Uint128 sent = begun - std::min<sim::Uint128>(begun, sample.unsent_picobits);
    const std::uint64_t throughput = bits_per_second(sent_[port], sent);
    if (sample.time < scenario_.spec.record.start) return;
    links_.value().row(sample.time, names[scenario_.spec.source_of(port)], names[scenario_.spec.peer_of(port)],
                       link_label(scenario_, port / 2), sample.queue_packets, sample.queue_bytes, throughput,
                       sample.sent_bytes, sample.drops, sample.marks, sample.paused, sample.capacity.bits_per_second,
                       sample.queueing_delay);
}

void SeriesFiles::add(const models::FlowSample& sample) {
    sim::Uint128& acked = acked_[sample.flow];
    const std::uint64_t rate = bits_per_second(acked, sim::Uint128{sample.acked_bytes} * models::picobits_per_byte);
    if (sample.time < scenario_.spec.record.start) return;
    flows_.value().row(sample.time, sample.flow, unless_zero(sample.window_bytes), rate, sample.rtt,
                       unless_zero(sample.pacing_rate.bits_per_second),
                       static_cast<std::uint64_t>(acked / models::picobits_per_byte));
}

void SeriesFiles::close() {
    if (links_) links_->close();
    if (flows_) flows_->close();
}

std::uint64_t SeriesFiles::bits_per_second(sim::Uint128& before, sim::Uint128 picobits) const {
    // A sender that gives up forgets what was acknowledged past a hole.
    picobits = std::max(picobits, before);
    return static_cast<std::uint64_t>((picobits - std::exchange(before, picobits)) /
                                      scenario_.spec.record.interval.count());
}

}  // namespace fmsim::scenarios
