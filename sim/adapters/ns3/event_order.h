// ns-3 runs simultaneous events in the order in which they were scheduled. That is the order of the events that
// scheduled them, so the ranks can follow it if they give every event that has run its number in the plain program.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fmsim::sim::adapters {

struct EventKey {
    std::uint64_t ticks = 0;   ///< The time, in ns-3's resolution.
    std::uint64_t parent = 0;  ///< The number of the event that scheduled it.
    std::uint64_t child = 0;   ///< How many that event had scheduled before it.

    auto operator<=>(const EventKey&) const = default;
};

/// Within a window, a rank gives its events provisional numbers, which are in the right order among themselves and
/// above all earlier ones. The ranks then merge their lists to find the final numbers.
class EventOrder {
public:
    EventOrder(int rank, int ranks) : rank_(rank), lists_(ranks) {}

    /// Between windows: the number of something that all ranks do together.
    std::uint64_t take_number() { return next_++; }
    std::uint64_t next_number() const { return next_; }
    void skip_to(std::uint64_t number) { next_ = number; }

    void begin_window();
    /// Returns the provisional number of an event that this rank runs.
    std::uint64_t add(const EventKey& key) {
        std::vector<EventKey>& own = lists_[rank_].keys;
        own.push_back(key);
        return first_ + own.size() - 1;
    }
    /// The events added since the last call, for the other ranks to hear.
    std::string_view news();
    /// A rank that `pauses` is still in its last event, and may add more.
    void hear(int rank, std::string_view news, bool pauses);
    /// Numbers as many events as it can. Returns the rank that pauses in the last of them, or nothing if all are done.
    std::optional<int> merge();

    std::uint64_t final_number(int rank, std::uint64_t number) const {
        return number < first_ ? number : lists_[rank].numbers[number - first_];
    }
    std::uint64_t events_in_window() const { return next_ - first_; }
    /// The time of the last event that was numbered.
    std::uint64_t latest() const { return latest_; }

private:
    struct List {
        std::vector<EventKey> keys;
        std::vector<std::uint64_t> numbers;
        bool pauses = false;
    };

    int rank_;
    std::vector<List> lists_;
    std::uint64_t first_ = 0;
    std::uint64_t next_ = 1;
    std::size_t told_ = 0;
    std::uint64_t latest_ = 0;
};

}  // namespace fmsim::sim::adapters
