#include "models/trace/port_waits.h"

namespace fmsim::models {
namespace {

/// A class that is starved can wait for any number of other packets.
constexpr std::size_t longest_history = 1 << 16;

}  // namespace

PortWaits::PortWaits(const NetworkSpec& spec, FlowKey traced)
    : traced_(traced), rates_(spec), histories_(2 * spec.links.size()) {
    for (const LinkChange& change : spec.drive.changes) rates_.add(change);
}

void PortWaits::note_sending(Time now, const Departure& departure, FlowKey flow) {
    PortHistory& history = histories_[departure.port];
    if (history.size() > longest_history && history.keep_from < now) bring_up_to_date(departure.port, now);
    history.add_sending(now, departure.start, departure.free_at, flow);
}

void PortWaits::bring_up_to_date(PortId port, Time now) {
    count_pauses(port, now);
    if (request_ && request_->port == port) wait(port, request_->path, now, true);
    std::list<Journey>& waiting = visited_[port].waiting;
    if (!waiting.empty()) wait(port, waiting.front(), now);
    for (Journey& journey : waiting) {
        const LinkWork own = journey.path.work_before;
        journey.path = waiting.front().path;
        journey.path.work_before = own;
    }
    keep_history(port);
}

void PortWaits::end_pause(PortId port, Time now) {
    pause_origins.on_pause_end(port, now);
    histories_[port].end_pause(now);
}

Journey& PortWaits::enter(PortId port, Journey journey) {
    hop(port, journey);
    Journey& entered = visited_[port].waiting.emplace_back(std::move(journey));
    keep_history(port);
    return entered;
}

Journey* PortWaits::find(PortId port, const Packet& packet) {
    std::list<Journey>& waiting = visited_[port].waiting;
    // The first is the one to leave, and the last the one to be refused.
    if (!waiting.empty() && !waiting.front().is_of(packet) && waiting.back().is_of(packet)) return &waiting.back();
    const auto found = std::ranges::find_if(waiting, [&](const Journey& journey) { return journey.is_of(packet); });
    return found == waiting.end() ? nullptr : &*found;
}

Journey PortWaits::remove(PortId port, const Journey& journey, Time now) {
    count_pauses(port, now);
    std::list<Journey>& waiting = visited_[port].waiting;
    const auto is_it = [&](const Journey& each) { return &each == &journey; };
    const auto place = is_it(waiting.back()) ? std::prev(waiting.end()) : std::ranges::find_if(waiting, is_it);
    Journey removed = std::move(*place);
    waiting.erase(place);
    keep_history(port);
    return removed;
}

Journey PortWaits::depart(Journey& waiting, const Departure& departure) {
    const PortId port = departure.port;
    count_pauses(port, departure.start);
    wait(port, waiting, departure.start);
    Journey journey = remove(port, waiting, departure.start);
    const Packet& packet = journey.packet;
    if (packet.has_payload() || packet.is_reply()) {
        HopTrace& counts = hop(port, journey);
        const Time waited = departure.start - journey.came_at;
        ++counts.packets;
        counts.total_wait_ps += static_cast<std::uint64_t>(waited.count());
        counts.longest_wait = std::max(counts.longest_wait, waited);
    }
    if (departure.rate.bits_per_second < journey.least_rate.bits_per_second) {
        journey.least_rate = departure.rate;
        journey.overhead_bytes = departure.overhead_bytes;
    }
    journey.ports.push_back(port);

    CriticalPath& for_next = visited_[port].last_sent.emplace(journey.path);
    const bool is_resent = packet.has_payload() && packet.has(flag::retransmitted);
    spend_outage(port, for_next, departure.sent);
    for_next.spend(is_resent ? Cause::retransmission : Cause::sending, departure.sent);
    for_next.spend(Cause::node_bandwidth, departure.free_at);

    CriticalPath& path = journey.path;
    spend_outage(port, path, departure.sent);
    path.on_links += departure.sent - std::exchange(path.at, departure.sent);
    path.spend(Cause::node_bandwidth, departure.free_at);
    path.propagating += departure.arrival - std::exchange(path.at, departure.arrival);
    journey.came_at = departure.arrival;
    return journey;
}

void PortWaits::request_turn(PortId port, CriticalPath path) {
    hop(port, false, 0);
    request_ = {port, std::move(path)};
    keep_history(port);
}

std::optional<CriticalPath> PortWaits::take_turn(Time now) {
    if (!request_) return std::nullopt;
    count_pauses(request_->port, now);
    auto [port, path] = *std::exchange(request_, std::nullopt);
    wait(port, path, now, true);
    keep_history(port);
    return std::move(path);
}

std::optional<CriticalPath> PortWaits::end_waits(Time now) {
    const Journey* oldest = nullptr;
    for (auto& [port, visited] : visited_) {
        count_pauses(port, now);
        if (visited.waiting.empty() || (oldest && oldest->came_at <= visited.waiting.front().came_at)) continue;
        wait(port, visited.waiting.front(), now);
        oldest = &visited.waiting.front();
    }
    if (oldest) return oldest->path;
    return request_ && request_->path.at <= now ? take_turn(now) : std::nullopt;
}

void PortWaits::wait(PortId port, CriticalPath& path, Time until, bool heeds_pauses) {
    if (const auto& before = visited_[port].last_sent; before && before->at > path.at && before->at <= until) {
        const LinkWork own = path.work_before;
        path = *before;
        path.work_before = own;
    }
    const auto on_paused = [&](Time end, const PauseOrigin& origin) { charge_pause(port, path, end, origin); };
    FlowKey last_sender = traced_;
    const auto on_sending = [&](Time end, FlowKey flow) {
        last_sender = flow;
        spend_outage(port, path, end);
        if (flow != traced_) charges_.add(path.charges, {port, none, flow}, end - path.at);
        path.spend(flow == traced_ ? Cause::sending : Cause::queueing, end);
    };
    const auto on_idle = [&](Time end) {
        // The gap until a trace's next opportunity is what the packet before it has cost.
        if (rates_.may_stall(port) && rates_.resumes_at(port, path.at) >= end) return on_sending(end, last_sender);
        spend_outage(port, path, end);
        path.spend(Cause::nic, end);
    };
    histories_[port].divide(path.at, until, heeds_pauses, on_paused, on_sending, on_idle);
}

/// Only sums count, so the outages before `until` can be taken first.
void PortWaits::spend_outage(PortId port, CriticalPath& path, Time until) const {
    if (rates_.may_stall(port)) path.spend(Cause::outage, path.at + rates_.outage_between(port, path.at, until));
}

/// The flows share it by the bytes that they had at the congested port.
void PortWaits::charge_pause(PortId port, CriticalPath& path, Time until, const PauseOrigin& origin) {
    const auto picoseconds = static_cast<std::uint64_t>((until - path.at).count());
    sim::Uint128 all_bytes = 0, bytes_so_far = 0;
    for (const auto& [flow, bytes] : *origin.waiting) all_bytes += bytes;
    Time charged{};
    for (const auto& [flow, bytes] : *origin.waiting) {
        const Time so_far(static_cast<std::int64_t>((bytes_so_far += bytes) * picoseconds / all_bytes));
        charges_.add(path.charges, {port, origin.chain, flow}, so_far - std::exchange(charged, so_far));
    }
    path.spend(Cause::pause, until);
}

void PortWaits::count_pauses(PortId port, Time now) {
    Visited& visited = visited_[port];
    const PortHistory& history = histories_[port];
    const Time from = std::max(history.keep_from, visited.pauses_counted_until);
    const bool is_sender_waiting = request_ && request_->port == port;
    if (from >= now || (!is_sender_waiting && visited.waiting.front().packet.has(flag::control))) return;
    HopTrace& counts = is_sender_waiting ? hop(port, false, 0) : hop(port, visited.waiting.front());
    counts.paused += history.paused_between(from, now);
    visited.pauses_counted_until = now;
}

void PortWaits::keep_history(PortId port) {
    const std::list<Journey>& waiting = visited_[port].waiting;
    histories_[port].keep_from = std::min(waiting.empty() ? sim::never : waiting.front().path.at,
                                          request_ && request_->port == port ? request_->path.at : sim::never);
}

HopTrace& PortWaits::hop(PortId port, const Journey& journey) {
    return hop(port, journey.packet.is_reply(), journey.ports.size());
}

HopTrace& PortWaits::hop(PortId port, bool of_replies, std::size_t depth) {
    std::optional<HopTrace>& counts = visited_[port].hops[of_replies];
    return counts ? *counts : counts.emplace(HopTrace{port, static_cast<std::uint32_t>(depth)});
}

std::vector<HopTrace> PortWaits::hops(bool of_replies) const {
    std::vector<HopTrace> all;
    for (const auto& [port, visited] : visited_) {
        if (const std::optional<HopTrace>& counts = visited.hops[of_replies]) all.push_back(*counts);
    }
    std::ranges::stable_sort(all, {}, &HopTrace::depth);
    return all;
}

}  // namespace fmsim::models
