#include "sim/adapters/ns2/event_queue.h"

#include <utility>

namespace fmsim::sim::ns2 {
namespace {

constexpr double events_per_bucket = 8;
/// With as many buckets as this, or as half the events, turning costs little for each event that is taken.
constexpr std::size_t least_buckets = 1024;

}  // namespace

void EventQueue::refill() {
    while (heap_.empty() && free_tickets_.size() < events_.size()) {
        if (next_bucket_ == last_bucket_) {
            turn_calendar();
            continue;
        }
        std::vector<Slot>& bucket = buckets_[next_bucket_++];
        for (const Slot& slot : bucket) add_to_heap(slot);
        bucket.clear();
    }
}

void EventQueue::turn_calendar() {
    const std::vector<Slot> later = std::exchange(buckets_[last_bucket_], {});
    if (last_bucket_ > 0) {
        const double crowding = static_cast<double>(taken_) / (events_per_bucket * last_bucket_);
        buckets_per_second_ = std::clamp(buckets_per_second_ * std::clamp(crowding, 0.1, 10.0), 1e-6, 1e12);
    }
    taken_ = 0;
    origin_ = std::min_element(later.begin(), later.end())->time;
    next_bucket_ = 1;
    last_bucket_ = static_cast<std::uint32_t>(std::max(least_buckets, later.size() / 2));
    buckets_.resize(last_bucket_ + 1);
    for (const Slot& slot : later) file(slot);
}

}  // namespace fmsim::sim::ns2
