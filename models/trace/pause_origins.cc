#include "models/trace/pause_origins.h"

#include <algorithm>
#include <stdexcept>

namespace fmsim::models {
namespace {

using Waiting = std::map<FlowKey, std::uint64_t>;

template <class Key>
void change(std::map<Key, std::uint64_t>& counts, Key key, std::int64_t amount) {
    if ((counts[key] += static_cast<std::uint64_t>(amount)) == 0) counts.erase(key);
}

}  // namespace

void PauseOrigins::on_buffered(PortId upstream, PortId port, FlowKey flow, std::int64_t bytes) {
    change(ports_[upstream].bytes_beyond, port, bytes);
    change(ports_[port].waiting, flow, bytes);
}

void PauseOrigins::on_departure(PortId port, Time came_at) {
    if (const auto state = ports_.find(port); state != ports_.end()) state->second.queued_since = came_at;
}

void PauseOrigins::on_frame(PortId port, Time arrival) {
    PauseOrigin origin = origin_for(port);
    ports_[port].frames_under_way.emplace_back(arrival, std::move(origin));
}

PauseOrigin PauseOrigins::origin_for(PortId port) {
    const std::map<PortId, std::uint64_t>& beyond = ports_[port].bytes_beyond;
    // A switch pauses only a neighbour of which it holds some bytes.
    const PortId blocked = std::ranges::max_element(beyond, {}, [](const auto& entry) { return entry.second; })->first;
    const PortState& next = ports_[blocked];
    if (next.paused_until > next.queued_since) {
        std::vector<PortId> ports = chain(next.origin.chain);
        // Pauses can go round in a circle, which has no beginning.
        if (std::ranges::find(ports, port) == ports.end()) {
            ports.insert(ports.begin(), port);
            return {number_of(std::move(ports)), next.origin.waiting};
        }
    }
    return {number_of({port, blocked}), std::make_shared<const Waiting>(next.waiting)};
}

const PauseOrigin& PauseOrigins::on_pause(PortId port, Time now) {
    PortState& state = ports_[port];
    auto& frames = state.frames_under_way;
    // Any before it were lost with the link.
    const auto frame = std::ranges::find(frames, now, [](const auto& sent) { return sent.first; });
    if (frame == frames.end()) throw std::logic_error("the tracer has missed a pause frame");
    state.origin = std::move(frame->second);
    state.paused_until = sim::never;
    frames.erase(frames.begin(), std::next(frame));
    return state.origin;
}

std::uint32_t PauseOrigins::number_of(std::vector<PortId> chain) {
    const auto [entry, is_new] = numbers_.try_emplace(std::move(chain), static_cast<std::uint32_t>(chains_.size()));
    if (is_new) chains_.push_back(&entry->first);
    return entry->second;
}

}  // namespace fmsim::models
