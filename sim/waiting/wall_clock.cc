#include "sim/waiting/wall_clock.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <thread>

#include "fm/clock.h"
#include "fm/descriptor.h"

namespace fmsim::sim {
namespace {

using std::chrono::nanoseconds;

class SystemClock final : public WallClock {
public:
    nanoseconds now() override { return clock_.now(); }

    nanoseconds take_cpu_delay() override {
        // A host may hand its federate from one thread to another.
        if (std::exchange(thread_, std::this_thread::get_id()) != std::this_thread::get_id()) {
            statistics_ = fm::Descriptor(::open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC));
            taken_ = run_queue_time();
        }
        const nanoseconds total = std::max(run_queue_time(), taken_);
        return total - std::exchange(taken_, total);
    }

private:
    /// The second of the file's numbers (Linux's Documentation/scheduler/sched-stats.rst); 0 where there is none.
    nanoseconds run_queue_time() const {
        std::array<char, 64> text{};
        const char* const begin = text.data();
        const char* const end = begin + std::max<ssize_t>(::pread(statistics_.get(), text.data(), text.size(), 0), 0);
        const char* const space = std::find(begin, end, ' ');
        std::int64_t count = 0;
        if (space != end) std::from_chars(space + 1, end, count);
        return nanoseconds(count);
    }

    fm::Clock clock_;
    std::thread::id thread_;
    fm::Descriptor statistics_;
    nanoseconds taken_{};
};

}  // namespace

std::unique_ptr<WallClock> make_system_clock() { return std::make_unique<SystemClock>(); }

}  // namespace fmsim::sim
