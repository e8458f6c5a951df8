#include "models/run/sampler.h"

#include <algorithm>

#include "sim/plain_bytes.h"

namespace fmsim::models {
namespace {

/// How long the link needs from `now` on for all that the port has, if nothing pauses it.
Time queueing_delay(Forwarding& forwarding, const Port& port, Time now) {
    QueuedPorts& queued = forwarding.queued;
    const Time from = std::max(queued.busy_until(port), now);
    const std::uint64_t bytes = port.queued ? queued.backlog(port).bytes : 0;
    if (bytes == 0) return from - now;
    if (queued.rates().resumes_at(forwarding.ports.id_of(port), from) == sim::never) return sim::never;
    const Time at_present_rate =
        sim::saturating_add(from, sending_time(bytes, forwarding.ports.profile(port.profile).rate));
    return queued.sent_by(port, from, bytes, at_present_rate) - now;
}

}  // namespace

Sampler::Sampler(RankContext& rank, Forwarding& forwarding, Connections& connections)
    : rank_(rank),
      forwarding_(forwarding),
      connections_(connections),
      record_(rank.spec.record),
      samples_ports_(!record_.ports.empty()) {
    if (record_.interval == Time{} || (!samples_ports_ && record_.flows.empty() && !record_.has_all_flows)) return;
    due_ = times_.emplace(record_).next_after(rank.now());
    follow_spec();
}

void Sampler::follow_spec() {
    if (!times_ || starts_.size() == record_.flows.size()) return;
    const auto known = static_cast<std::ptrdiff_t>(starts_.size());
    std::vector<FlowId> recorded(record_.flows.begin() + known, record_.flows.end());
    std::ranges::sort(recorded);
    for (FlowList::Iterator flow = rank_.spec.flows.begin(); const FlowId id : recorded) {
        flow.skip_to(id);
        starts_.push_back((*flow).start);
    }
    const auto added = starts_.begin() + known;
    std::sort(added, starts_.end());
    std::inplace_merge(std::upper_bound(starts_.begin(), added, *added), added, starts_.end());
}

void Sampler::take() {
    const Time now = due_;
    for (const PortId id : record_.ports) {
        if (!rank_.owns(rank_.spec.source_of(id))) continue;
        const sim::Uint128 could_leave =
            forwarding_.queued.rates().picobits_while_up(id, std::max(now - record_.interval, Time{}), now);
        const BitRate capacity{static_cast<std::uint64_t>(could_leave / record_.interval.count())};
        if (rank_.spec.is_scale_up(id / 2)) {
            const ScaleUpLinks::Sent sent = forwarding_.scale_up.sent_by(id, now);
            samples_.ports.push_back({.time = now,
                                      .port = id,
                                      .sent_bytes = sent.bytes,
                                      .unsent_picobits = sent.unsent_picobits,
                                      .capacity = capacity});
            continue;
        }
        const Port& port = forwarding_.ports.find(id);
        const auto [sent, waiting, sending_until] = forwarding_.read(port, now);
        const PortLedger& ledger = forwarding_.ports.counts(port);
        const sim::Uint128 unsent = forwarding_.queued.unsent_picobits(port, now, sending_until);
        PortResult so_far;
        if (port.queued) forwarding_.queued.complete(port, now, so_far);
        samples_.ports.push_back({now, id, waiting.packets, waiting.bytes, sent.bytes, ledger.drops, ledger.marks,
                                  static_cast<std::uint64_t>(unsent), so_far.paused, capacity,
                                  queueing_delay(forwarding_, port, now)});
    }
    const bool is_baseline = now == times_->baseline();
    if (is_baseline) forget_ended_flows();
    adopt_started_flows();
    for (const FlowId flow : running_) {
        FlowSample& sample = samples_.flows.emplace_back(connections_.sample(flow));
        sample.time = now;
        sample.flow = flow;
    }
    if (!is_baseline) own_.flow_samples += running_.size();
    own_.flows_done += std::erase_if(running_, [&](FlowId flow) { return !connections_.flows.has_source(flow); });
    due_ = times_->next_after(now);
}

void Sampler::adopt_started_flows() {
    running_.insert(running_.end(), connections_.recorded_starts.begin(), connections_.recorded_starts.end());
    connections_.recorded_starts.clear();
}

/// A flow that has ended keeps its record for its last sample, which outside the window would be long in coming.
void Sampler::forget_ended_flows() {
    adopt_started_flows();
    own_.flows_done += std::erase_if(running_, [&](FlowId flow) {
        const bool has_ended = !connections_.is_under_way(flow);
        if (has_ended) connections_.flows.remove_source(flow);
        return has_ended;
    });
}

Observations Sampler::take_observations() {
    samples_.packets = forwarding_.ports.take_captures(rank_.kernel.reached());
    return std::exchange(samples_, {});
}

bool Sampler::tally(sim::Team& team) {
    if (!times_) return false;
    const bool is_outside_window = due_ <= times_->baseline() || due_ == sim::never;
    // The new starts pay for the search, however short the rounds are.
    if (is_outside_window && connections_.recorded_starts.size() >= running_.size()) forget_ended_flows();
    if (!starts_.empty()) {
        all_ = {};
        for (const Counts& counts : sim::all_gather_plain(team, std::vector{own_}))
            all_ = {all_.flow_samples + counts.flow_samples, all_.flows_done + counts.flows_done};
    }
    const sim::Uint128 times = times_->count_until(rank_.kernel.reached());
    return times * record_.ports.size() + all_.flow_samples > record_.most_samples;
}

Time Sampler::end_of_round() const {
    constexpr std::uint64_t most_samples = 1 << 17;
    if (!has_samples_to_come() || (!samples_ports_ && all_.flows_done >= starts_.size())) return sim::never;
    const Time earliest = std::max(rank_.kernel.reached(), times_->baseline());
    const Time from = samples_ports_ ? earliest : std::max(earliest, starts_[all_.flows_done]);
    for (std::uint64_t times = most_samples;; times /= 2) {
        const Time end = sim::saturating_add(from, clamped_time(sim::Uint128{times} * record_.interval.count()));
        const std::uint64_t may_run = std::ranges::upper_bound(starts_, end) - starts_.begin() - all_.flows_done;
        if (times == 1 || times * (record_.ports.size() + may_run) <= most_samples) return end;
    }
}

void Sampler::archive_counts(Archive& archive) {
    Counts counts = archive.reading() ? Counts{} : own_;
    archive("flow_samples", counts.flow_samples);
    archive("flows_sampled", counts.flows_done);
    if (!archive.reading()) return;
    archive.require(counts.flows_done <= starts_.size() - own_.flows_done);
    own_ = {own_.flow_samples + counts.flow_samples, own_.flows_done + counts.flows_done};
}

void Sampler::release() {
    std::erase_if(running_, [&](FlowId flow) { return !connections_.flows.has_source(flow); });
}

}  // namespace fmsim::models
