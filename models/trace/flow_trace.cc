#include "models/trace/flow_trace.h"

#include "models/network.h"
#include "models/run/collect.h"
#include "models/trace/flow_tracer.h"

namespace fmsim::models {
namespace {

void add_shares_of(FlowKey flow, const FlowShares& shares, FlowSum& sum) {
    const auto add = [&](const auto& list) {
        for (const auto& share : list) {
            if (share.flow == flow) sum.add(share);
        }
    };
    add(shares.sources);
    add(shares.sinks);
    add(shares.losses);
}

}  // namespace

FlowTrace trace_flow(const NetworkSpec& spec, const Registry& registry, FlowId flow,
                     const std::function<void(Time)>& on_round) {
    FlowTracer tracer(spec, flow);
    sim::Team alone;
    // What one node does decides which packets are followed at others, so none may be ahead.
    Network network(spec, registry, alone, {.in_time_order = true, .observer = &tracer});
    FlowSum sum;
    // A copy that arrives after the sender has closed still counts in the flow's row.
    for (bool goes_on = true; goes_on && (sum.source.ended == sim::never || tracer.has_packets_under_way());) {
        goes_on = network.advance();
        network.take_observations();
        add_shares_of(tracer.key(), network.take_finished(), sum);
        if (on_round) on_round(network.now());
    }
    Collector collector = network.collector();
    add_shares_of(tracer.key(), collector.unfinished(), sum);

    const FlowSpec planned = spec.flows[flow];
    const SourceShare& sender = sum.source;
    const bool awaits_reply =
        !spec.traits_of(planned).is_stream() &&
        (sender.sent_packets == 0 || sender.acked_packets < sender.sent_packets - sender.retransmits);
    const FlowResult result = collector.result_of(planned, sum);
    if (sender.start == sim::never && result.finish == sim::never) return {.result = result, .until = result.start};
    return tracer.finish(result, collector.totals().simulated, awaits_reply);
}

}  // namespace fmsim::models
