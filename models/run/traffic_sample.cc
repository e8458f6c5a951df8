#include "models/run/traffic_sample.h"

#include <fmsim/models/wire_time.h>
#include <fmsim/sim/random.h>

#include <algorithm>

namespace fmsim::models {
namespace {

/// A drawn flow is slow to find, but those after it are quick.
constexpr std::uint64_t block_flows = 8;
constexpr std::uint64_t most_blocks = 1 << 15;
/// To follow a flow through the network costs about as much as to simulate a packet.
constexpr double packets_per_sample = 200;
constexpr double least_samples = 1 << 12, most_samples = 1 << 16;

}  // namespace

double expected_packets(const NetworkSpec& spec, const FlowSpec& flow, BitRate line_rate) {
    if (flow.start >= spec.duration) return 0;
    const TransportTraits& transport = spec.traits_of(flow);
    double bytes = bytes_in(spec.duration - flow.start, transport.is_stream() ? transport.stream_rate : line_rate);
    if (flow.bytes) bytes = std::min(bytes, static_cast<double>(flow.bytes));
    return bytes / transport.payload_bytes + 1;
}

/// `consider` gets a flow and its expected packets.
template <class Consider>
void TrafficSample::for_each_candidate(Consider consider) const {
    const std::uint64_t flows = spec_.flows.size();
    FlowList::Iterator flow = spec_.flows.begin();
    for (std::uint64_t block = 0; block * block_flows < flows; block += stride_) {
        // Not every stride-th block, which could follow a pattern in the traffic.
        const std::uint64_t first = (block + sim::mix(block) % stride_) * block_flows;
        for (std::uint64_t id = first; id < std::min(first + block_flows, flows); ++id) {
            flow.skip_to(static_cast<FlowId>(id));
            consider(NumberedFlow{flow.id(), *flow}, expected_packets(spec_, *flow, fastest_));
        }
    }
}

TrafficSample::TrafficSample(const NetworkSpec& spec)
    : spec_(spec), stride_(spec.flows.size() / (block_flows * most_blocks) + 1) {
    for (const LinkProfile& link : spec.profiles)
        fastest_.bits_per_second = std::max(fastest_.bits_per_second, link.rate.bits_per_second);
    for_each_candidate(
        [&](const NumberedFlow&, double packets) { packets_ += packets * static_cast<double>(stride_); });
}

void TrafficSample::for_each(const Visit& visit) const {
    const auto stride = static_cast<double>(stride_);
    const double samples = std::clamp(packets_ / packets_per_sample, least_samples, most_samples);
    // The small flows' packets are laid end to end, and a random one in each `step` of them picks its flow.
    const double step = spec_.flows.size() <= samples ? 0 : packets_ / stride / samples;
    std::uint64_t picks = 0;
    const auto next_pick = [&] {
        return step * (static_cast<double>(picks) + static_cast<double>(sim::mix(picks + 1) >> 11) * 0x1p-53);
    };
    double passed = 0;
    for_each_candidate([&](const NumberedFlow& flow, double packets) {
        if (packets == 0) return;
        if (packets >= step) return visit(flow, stride);
        const std::uint64_t before = picks;
        for (passed += packets; next_pick() < passed;) ++picks;
        if (picks > before) visit(flow, static_cast<double>(picks - before) * stride * step / packets);
    });
}

}  // namespace fmsim::models
