#include "sim/balance/machine.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>

#include "fm/job/control_groups.h"
#include "fm/job/cpus.h"

namespace fmsim::sim {
namespace {

/// The number that follows the word `name` in a file.
std::uint64_t figure_in(const std::string& path, const std::string& name) {
    std::ifstream file(path);
    for (std::string word; file >> word && word != name;) continue;
    std::uint64_t figure = 0;
    file >> figure;
    return figure;
}

/// The names of a control group's memory figures, in one version of the interface.
struct MemoryFiles {
    const char* limit;
    const char* usage;
    /// Of the usage: cached files, which give way.
    const char* reclaimable;
};

}  // namespace

std::string machine_identity() {
    std::string identity;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> identity;
    return identity;
}

std::uint64_t peak_resident_bytes() {
    // getrusage would count the memory of whatever program this process ran before it became fmsim.
    return figure_in("/proc/self/status", "VmHWM:") * 1024;
}

std::uint64_t available_bytes() {
    std::uint64_t available = figure_in("/proc/meminfo", "MemAvailable:") * 1024;
    for (const std::string& folder : fm::control_groups("memory")) {
        for (const MemoryFiles& names :
             {MemoryFiles{"/memory.max", "/memory.current", "inactive_file"},
              MemoryFiles{"/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_inactive_file"}}) {
            std::uint64_t limit = 0, usage = 0;
            if (!(std::ifstream(folder + names.limit) >> limit) || !(std::ifstream(folder + names.usage) >> usage))
                continue;
            usage -= std::min(usage, figure_in(folder + "/memory.stat", names.reclaimable));
            available = std::min(available, limit - std::min(limit, usage));
        }
    }
    return available;
}

std::chrono::nanoseconds idle_cpu_time() {
    const std::string mask = fm::cpu_mask();
    std::ifstream file("/proc/stat");
    const auto skip_line = [&] { file.ignore(std::numeric_limits<std::streamsize>::max(), '\n'); };
    std::int64_t ticks = 0;
    std::string name;
    // The first line has the sums: see proc_stat(5).
    for (skip_line(); file >> name && name.starts_with("cpu"); skip_line()) {
        std::int64_t user = 0, nice = 0, system = 0, idle = 0, waiting_for_io = 0;
        file >> user >> nice >> system >> idle >> waiting_for_io;
        const std::size_t cpu = std::stoul(name.substr(3));
        if (cpu / 8 < mask.size() && (mask[cpu / 8] >> cpu % 8 & 1)) ticks += idle + waiting_for_io;
    }
    return std::chrono::nanoseconds(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK) * ticks;
}

}  // namespace fmsim::sim
