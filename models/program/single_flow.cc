#include "models/program/single_flow.h"

#include <fmsim/models/wire_time.h>

namespace fmsim::models {
namespace {

/// Of the whole packets that begin in that time.
std::uint64_t stream_bytes(const TransportTraits& transport, Time span) {
    const std::uint64_t size = transport.payload_bytes;
    const sim::Uint128 per_packet = sim::Uint128{size} * picobits_per_byte;
    const sim::Uint128 packets =
        (sim::Uint128(span.count()) * transport.stream_rate.bits_per_second + per_packet - 1) / per_packet;
    if (packets * size > max_flow_bytes)
        throw std::invalid_argument("sends more than the limit of " + std::to_string(max_flow_bytes) + " bytes");
    return static_cast<std::uint64_t>(packets * size);
}

/// A flow for each on period. The packets keep their spacing in on time, so short periods add nothing to the mean
/// rate, and one in which no packet is due has no flow.
class Bursts final : public MessageStream {
public:
    Bursts(NodeId from, NodeId to, const TransportTraits& transport, const OnPeriods& periods)
        : from_(from), to_(to), transport_(transport), periods_(periods) {}

    std::optional<TimedMessage> next() override {
        while (const std::optional<OnPeriod> period = periods_.next()) {
            const std::uint64_t before = stream_bytes(transport_, on_so_far_);
            const Time wait = sending_time(before, transport_.stream_rate) - on_so_far_;
            on_so_far_ += period->length;
            if (const std::uint64_t bytes = stream_bytes(transport_, on_so_far_) - before; bytes > 0)
                return TimedMessage{from_, to_, bytes, period->start + std::clamp(wait, Time{}, period->length)};
        }
        return std::nullopt;
    }
    std::unique_ptr<MessageStream> copy() const override { return std::make_unique<Bursts>(*this); }
    std::size_t copy_bytes() const override { return sizeof *this; }

private:
    NodeId from_, to_;
    TransportTraits transport_;
    OnPeriods periods_;
    Time on_so_far_{};
};

}  // namespace

std::vector<Key> SingleStream::keys() {
    std::vector<Key> keys = keys_with(StopKey::key());
    std::ranges::move(OnOffKeys::keys(), std::back_inserter(keys));
    return keys;
}

double SingleStream::count_messages(Plan& plan) const {
    const Time span = stop_.span_after_start(plan);
    stream_bytes(plan.transport(), span);
    plan.require_path(from_, to_);
    return on_off_ ? on_off_->mean_count(span) : 1;
}

void SingleStream::plan(Plan& plan) const {
    const Time span = stop_.span(plan);
    if (!on_off_) return void(plan.add(from_, to_, stream_bytes(plan.transport(), span), plan.start()));
    Bursts bursts(from_, to_, plan.transport(), OnPeriods(*on_off_, plan, span, Identity(name).add(from_).add(to_)));
    plan.add_all(bursts);
}

}  // namespace fmsim::models
