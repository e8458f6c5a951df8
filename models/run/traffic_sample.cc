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
    const std::uint64_t flows = spec_.flows.connections();
    FlowList::Iterator flow = spec_.flows.begin();
    for (std::uint64_t block = 0; block * block_flows < flows; block += stride_) {
        // Not every stride-th block, which could follow a pattern in the traffic.
        const std::uint64_t first = (block + sim::mix(block) % stride_) * block_flows;
        for (std::uint64_t id = first; id < std::min(first + block_flows, flows); ++id) {
            const auto connection = static_cast<std::uint32_t>(id);
            flow.skip_to(spec_.flows.flow_on(connection));
            consider(NumberedFlow{connection, *flow}, expected_packets(spec_, *flow, fastest_));
        }
    }
}

/// A job's connections get their numbers as they open, so these take the paths of others like them.
void TrafficSample::for_each_of_jobs(const Visit& visit) const {
    constexpr std::uint64_t samples_per_host = 16, most_of_a_job = 1 << 17;
    for (const ProgramSpec& program : spec_.programs) {
        const std::uint64_t messages = program.job ? program.job->messages() : 0;
        const std::uint64_t samples = std::min({messages, samples_per_host * program.hosts.size(), most_of_a_job});
        for (std::uint64_t sample = 0; sample < samples; ++sample) {
            const std::uint64_t stride = messages / samples;
            const JobMessage message = program.job->message(sample * stride + sim::mix(sample) % stride);
            const FlowSpec flow{message.from, message.to, message.bytes, program.start, program.transport};
            visit({static_cast<FlowId>(message.connection), flow},
                  static_cast<double>(messages) / static_cast<double>(samples));
        }
    }
}

TrafficSample::TrafficSample(const NetworkSpec& spec)
    : spec_(spec), stride_(spec.flows.connections() / (block_flows * most_blocks) + 1) {
    for (const LinkProfile& link : spec.profiles)
        fastest_.bits_per_second = std::max(fastest_.bits_per_second, link.rate.bits_per_second);
    for_each_candidate(
        [&](const NumberedFlow&, double packets) { packets_ += packets * static_cast<double>(stride_); });
    packets_of_flows_ = packets_;
    for_each_of_jobs([&](const NumberedFlow& flow, double weight) {
        packets_ += weight * expected_packets(spec_, flow.spec, fastest_);
    });
}

void TrafficSample::for_each(const Visit& visit) const {
    const auto stride = static_cast<double>(stride_);
    const double samples = std::clamp(packets_of_flows_ / packets_per_sample, least_samples, most_samples);
    // The small flows' packets are laid end to end, and a random one in each `step` of them picks its flow.
    const double step = spec_.flows.connections() <= samples ? 0 : packets_of_flows_ / stride / samples;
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
    for_each_of_jobs(visit);
}

}  // namespace fmsim::models
