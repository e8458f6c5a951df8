#include "models/program/on_off.h"

#include <fmsim/models/wire_time.h>

namespace fmsim::models {
namespace {

OnOffKeys required_keys(const Settings& settings) {
    const std::optional<OnOffKeys> keys = OnOffKeys::of(settings);
    if (!keys) throw std::invalid_argument("needs the keys \"on_time\" and \"off_time\"");
    return *keys;
}

sim::Uint128 bytes_written_in(Time time, BitRate rate) {
    return sim::Uint128(time.count()) * rate.bits_per_second / picobits_per_byte;
}

}  // namespace

class OnOff::Bursts final : public Job {
public:
    Bursts(const OnOff& source, Plan& plan)
        : from_(source.from_), to_(source.to_), is_cut_short_(!source.stop_.is_given()) {
        OnPeriods periods(source.on_off_, plan, source.stop_.span(plan), Identity(name).add(from_).add(to_));
        Time on_so_far{};
        while (const std::optional<OnPeriod> period = periods.next()) {
            const auto total = static_cast<std::uint64_t>(bytes_written_in(on_so_far += period->length, source.rate_));
            if (total > bytes_) bursts_.push_back({period->start - plan.start(), total - bytes_});
            bytes_ = total;
        }
    }

    std::uint64_t messages() const override { return bursts_.size(); }
    JobMessage message(std::uint64_t number) const override {
        return {from_, to_, bursts_.at(number).bytes, 0, bursts_[number].starts_after};
    }
    Volume volume() const override { return {static_cast<double>(messages()), static_cast<double>(bytes_)}; }
    bool lasts_as_long_as_run() const override { return is_cut_short_; }

private:
    struct Burst {
        Time starts_after;
        std::uint64_t bytes;
    };

    NodeId from_, to_;
    bool is_cut_short_;
    std::uint64_t bytes_ = 0;
    std::vector<Burst> bursts_;
};

std::vector<Key> OnOff::keys() {
    std::vector<Key> keys{Key::required("from", Unit::node), Key::required("to", Unit::node),
                          Key::required("rate", Unit::rate, 1), StopKey::key()};
    std::ranges::move(OnOffKeys::keys(), std::back_inserter(keys));
    return keys;
}

OnOff::OnOff(const Settings& settings)
    : from_(static_cast<NodeId>(settings.count("from"))),
      to_(static_cast<NodeId>(settings.count("to"))),
      rate_(settings.rate("rate")),
      stop_(settings),
      on_off_(required_keys(settings)) {}

double OnOff::count_messages(Plan& plan) const {
    plan.require_path(from_, to_);
    const Time span = stop_.span_after_start(plan);
    if (bytes_written_in(span, rate_) > max_flow_bytes)
        throw std::invalid_argument("sends more than the limit of " + std::to_string(max_flow_bytes) + " bytes");
    return on_off_.mean_count(span);
}

void OnOff::plan(Plan& plan) {
    start_ = plan.start();
    payload_bytes_ = plan.transport().payload_bytes;
    bursts_ = std::make_shared<const Bursts>(*this, plan);
    plan.set_job(bursts_);
    plan.run_on({from_, to_});
}

void OnOff::on_start(Host& state, ProgramContext& host) const {
    state.late_by = host.now() - start_;
    if (state.burst == bursts_->messages()) return host.finish();
    if (host.host() == from_) host.set_timer(host.now() + bursts_->message(0).starts_after, 0);
}

void OnOff::on_timer(Host& state, std::uint64_t, ProgramContext& host) const {
    const JobMessage burst = bursts_->message(state.burst);
    state.written_bytes = std::min(state.written_bytes + payload_bytes_, burst.bytes);
    host.post({state.burst, burst, state.written_bytes, burst.bytes});
    if (state.written_bytes == burst.bytes) {
        state.written_bytes = 0;
        if (++state.burst == bursts_->messages()) return host.finish();
    }
    const Time planned = start_ + bursts_->message(state.burst).starts_after + sending_time(state.written_bytes, rate_);
    host.set_timer(std::max(sim::saturating_add(planned, state.late_by), host.now()), 0);
}

void OnOff::on_chunk(Host& state, const Arrival&, ProgramContext& host) const {
    if (++state.burst == bursts_->messages() && state.late_by != sim::never) host.finish();
}

std::vector<Wait> OnOff::waits(const Host& state, NodeId host) const {
    if (host == from_) return {};
    return {{"on period " + std::to_string(state.burst), from_}};
}

}  // namespace fmsim::models
