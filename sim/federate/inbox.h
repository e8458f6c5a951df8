#pragma once

#include <fmsim/sim/federate.h>

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

namespace fmsim::sim {

/// The messages that have reached a federate, in the order in which its host must see them.
class Inbox {
public:
    struct Entry {
        Federate::Message message;
        double seconds;         ///< Its time for a host that counts in doubles.
        std::uint64_t arrival;  ///< For one sender, the order of arrival is the order sent.
    };

    void add(Federate::Message message, double seconds) {
        heap_.push_back({std::move(message), seconds, arrivals_++});
        std::ranges::push_heap(heap_, later_);
    }

    /// Null if there is none.
    const Entry* first() const { return heap_.empty() ? nullptr : &heap_.front(); }

    Federate::Message take_first() {
        std::ranges::pop_heap(heap_, later_);
        Federate::Message message = std::move(heap_.back().message);
        heap_.pop_back();
        return message;
    }

    /// From now on, messages of one picosecond are tied only if their doubles are equal.
    void order_by_seconds() {
        if (!std::exchange(later_.by_seconds, true)) std::ranges::make_heap(heap_, later_);
    }

    /// Returns how many there were.
    std::size_t clear() { return std::exchange(heap_, {}).size(); }

private:
    struct Later {
        bool by_seconds = false;
        bool operator()(const Entry& a, const Entry& b) const {
            if (by_seconds && a.seconds != b.seconds) return a.seconds > b.seconds;
            if (!by_seconds && a.message.time != b.message.time) return a.message.time > b.message.time;
            return std::tie(a.message.sender, a.arrival) > std::tie(b.message.sender, b.arrival);
        }
    };

    std::vector<Entry> heap_;
    Later later_;
    std::uint64_t arrivals_ = 0;
};

}  // namespace fmsim::sim
