#pragma once

#include <fmsim/sim/random.h>
#include <fmsim/sim/time.h>

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace fmsim::sim {

/// Plain data with the fields that place an event. `count` is how many events its sender had sent before.
template <class Event>
concept KernelEvent = std::is_trivially_copyable_v<Event> && requires(Event event) {
    { event.time } -> std::same_as<Time&>;
    { event.target } -> std::same_as<std::uint32_t&>;
    { event.sender } -> std::same_as<std::uint32_t&>;
    { event.count } -> std::same_as<std::uint32_t&>;
};

/// In an event's `sender`: it follows all events of its time that lack this.
inline constexpr std::uint32_t late_sender_bit = 0x80000000;

/// The total order of events, which no partition can change. Senders that tie take turns by a hash of the seed and
/// the time: by number alone, a symmetric incast would always starve the same one.
class EventOrder {
public:
    explicit EventOrder(std::uint64_t seed) : salt_(mix(seed)) {}

    /// All of the order but `count`. No two senders have the same rank at one time.
    template <KernelEvent Event>
    Uint128 rank_of(const Event& event) const {
        const auto time = static_cast<std::uint64_t>(event.time.count());
        return Uint128{time << 1 | event.sender >> 31} << 64 | mix((salt_ + time * 0x9e3779b97f4a7c15) ^ event.sender);
    }

    template <KernelEvent Event>
    bool operator()(const Event& a, const Event& b) const {
        if (a.time != b.time) return a.time < b.time;
        return a.sender == b.sender ? a.count < b.count : rank_of(a) < rank_of(b);
    }

private:
    std::uint64_t salt_;
};

}  // namespace fmsim::sim
