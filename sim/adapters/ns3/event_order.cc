#include "sim/adapters/ns3/event_order.h"

#include <cstring>
#include <utility>

namespace fmsim::sim::adapters {

void EventOrder::begin_window() {
    first_ = next_;
    told_ = 0;
    for (List& list : lists_) {
        list.keys.clear();
        list.numbers.clear();
    }
}

std::string_view EventOrder::news() {
    const std::vector<EventKey>& own = lists_[rank_].keys;
    const std::size_t first = std::exchange(told_, own.size());
    return {reinterpret_cast<const char*>(own.data() + first), (own.size() - first) * sizeof(EventKey)};
}

void EventOrder::hear(int rank, std::string_view news, bool pauses) {
    List& list = lists_[rank];
    list.pauses = pauses;
    if (rank == rank_ || news.empty()) return;
    const std::size_t known = list.keys.size();
    list.keys.resize(known + news.size() / sizeof(EventKey));
    std::memcpy(static_cast<void*>(&list.keys[known]), news.data(), news.size());
}

std::optional<int> EventOrder::merge() {
    for (;;) {
        List* earliest = nullptr;
        EventKey least;
        for (int rank = 0; rank < std::ssize(lists_); ++rank) {
            List& list = lists_[rank];
            if (list.numbers.size() == list.keys.size()) {
                if (list.pauses) return rank;
                continue;
            }
            // An event's parent has run before it on the same rank, or else in an earlier window.
            EventKey key = list.keys[list.numbers.size()];
            key.parent = final_number(rank, key.parent);
            if (earliest && least < key) continue;
            earliest = &list;
            least = key;
        }
        if (!earliest) return std::nullopt;
        earliest->numbers.push_back(next_++);
        latest_ = least.ticks;
    }
}

}  // namespace fmsim::sim::adapters
