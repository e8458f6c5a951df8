#include "models/program/common_keys.h"

#include <fmt/format.h>

namespace fmsim::models {

std::uint64_t SizeKey::bytes(const Plan& plan) const {
    if (bytes_ == 0 && plan.duration() == sim::never)
        throw std::invalid_argument("would never end: give it a size, or the scenario a duration");
    return bytes_;
}

StopKey::StopKey(const Settings& settings) {
    if (settings.has("stop")) stop_ = settings.time("stop");
}

Time StopKey::span(const Plan& plan) const {
    if (!stop_ && plan.duration() == sim::never)
        throw std::invalid_argument("would never end: give it a stop, or the scenario a duration");
    if (stop_ && *stop_ < plan.start()) throw KeyError("stop", "is before the start");
    return std::max(stop_.value_or(plan.duration()), plan.start()) - plan.start();
}

Time StopKey::span_after_start(const Plan& plan) const {
    if (stop_ == plan.start()) throw KeyError("stop", "should be after the start");
    return span(plan);
}

Key HostsKey::key() {
    return Key{"hosts", Unit::integer, Value::word("all"), 2}.or_words({"all"}).as(Key::Form::one_or_nodes);
}

std::vector<NodeId> HostsKey::listed() const { return nodes_in(value_); }

std::optional<std::uint64_t> HostsKey::count(std::size_t available) const {
    if (is_all() || is_list()) return std::nullopt;
    if (value_.count() > available)
        throw KeyError("hosts", fmt::format("is more than the {} that can take part", available));
    return value_.count();
}

std::vector<NodeId> HostsKey::first_of(std::span<const NodeId> all) const {
    if (is_list()) return listed();
    const auto first = all.first(count(all.size()).value_or(all.size()));
    return {first.begin(), first.end()};
}

std::vector<NodeId> nodes_in(const Value& list) {
    std::vector<NodeId> nodes;
    for (const Value& item : list.items) nodes.push_back(static_cast<NodeId>(item.count()));
    return nodes;
}

}  // namespace fmsim::models
