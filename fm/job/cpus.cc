#include "fm/job/cpus.h"

#include <fmsim/fm/job.h>
#include <sched.h>

#include <algorithm>
#include <fstream>

#include "fm/job/control_groups.h"

namespace fmsim::fm {
namespace {

/// One set has 1,024 bits, and is refused by a kernel that could have more processors (sched_getaffinity(2), "Handling
/// systems with large CPU affinity masks").
std::vector<cpu_set_t> allowed_cpus() {
    constexpr std::size_t most_sets = 64;
    std::vector<cpu_set_t> sets(1);
    while (::sched_getaffinity(0, std::span(sets).size_bytes(), sets.data()) != 0 && sets.size() < most_sets)
        sets.resize(2 * sets.size());
    return sets;
}

/// A quota of "max" in version 2, or of -1 in version 1, sets no limit.
std::optional<int> quota_in(const std::string& folder) {
    long quota = 0, period = 0;
    if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
        std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
        std::ifstream(folder + "/cpu.cfs_period_us") >> period;
    }
    if (quota <= 0 || period <= 0) return std::nullopt;
    return static_cast<int>(std::max(1L, quota / period));
}

}  // namespace

std::string cpu_mask() {
    const std::vector<cpu_set_t> sets = allowed_cpus();
    return {reinterpret_cast<const char*>(sets.data()), std::span(sets).size_bytes()};
}

std::optional<int> cpu_quota() {
    std::optional<int> least;
    for (const std::string& folder : control_groups("cpu")) {
        if (const std::optional<int> quota = quota_in(folder)) least = std::min(*quota, least.value_or(*quota));
    }
    return least;
}

int usable_cpus() {
    const std::vector<cpu_set_t> sets = allowed_cpus();
    const int count = std::max(1, CPU_COUNT_S(std::span(sets).size_bytes(), sets.data()));
    return std::min(count, cpu_quota().value_or(count));
}

}  // namespace fmsim::fm
