#include "sim/adapters/ns2/event_queue.h"

#include <fmsim/sim/random.h>

#include <cmath>
#include <deque>
#include <map>

#include "tests/support/catch.h"

namespace fmsim::sim::ns2 {

TEST_CASE("ns-2's events come by time and uid, however far apart they are") {
    const std::uint64_t seed = GENERATE(range(0, 12));
    CAPTURE(seed);
    Random random(seed, 0);
    EventQueue queue;
    std::deque<Event> events;
    std::map<std::pair<double, std::int64_t>, Event*> expected;
    const std::size_t usual_size = std::size_t{1} << seed;
    double now = 0, scale = 1;
    std::size_t out_of_order = 0;
    for (std::int64_t step = 1; step < 60'000; ++step) {
        if (step % 15'000 == 0) scale = std::pow(10.0, static_cast<double>(random.below(12)) - 8);
        if (random.below(2 * usual_size) >= expected.size()) {
            const double delay = random.chance(0.02) ? 1e4 : scale * static_cast<double>(random.below(100));
            Event& event = events.emplace_back(Event{0, 0, nullptr, now + delay, step});
            queue.push(event);
            expected[{event.time, event.uid}] = &event;
        } else if (random.chance(0.2)) {
            const Event& event = events[events.size() - 1 - random.below(std::min(events.size(), usual_size))];
            const EventQueue::Slot* slot = queue.find(event);
            out_of_order += (slot != nullptr) != (expected.erase({event.time, event.uid}) == 1);
            if (slot) queue.remove(*slot);
        } else {
            out_of_order += &queue.event(*queue.first()) != expected.begin()->second;
            now = queue.first()->time;
            queue.remove(*queue.first());
            expected.erase(expected.begin());
        }
        if (out_of_order) break;
    }
    CHECK(out_of_order == 0);
    CHECK(queue.all().size() == expected.size());
}

}  // namespace fmsim::sim::ns2
