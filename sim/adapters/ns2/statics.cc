#include "sim/adapters/ns2/statics.h"

#include <cxxabi.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <tuple>

namespace fmsim::sim::ns2 {
namespace {

constexpr std::array<std::string_view, 14> harmless{
    // The module keeps these in step.
    "Scheduler::uid_", "Agent::uidcnt_", "stdout", "stderr", "std::cout", "std::cerr",
    // Every rank makes every generator.
    "RNG::next_seed_",
    // Pools of free memory, and what is set before each use.
    "Packet::free_", "ReassemblyQueue::freelist_", "Node::nwrk_", "tcp_time_stamp", "ktime_get_real",
    "Simulator::instance_", "Tcl::instance_"};

/// Empty for one that the executable does not export.
std::string name_at(const void* address) {
    Dl_info found{};
    if (!dladdr(address, &found) || !found.dli_sname) return {};
    const std::unique_ptr<char, decltype(&std::free)> name(
        abi::__cxa_demangle(found.dli_sname, nullptr, nullptr, nullptr), std::free);
    return name ? name.get() : found.dli_sname;
}

}  // namespace

std::optional<std::string> StaticsWatch::changed_variable() const {
    auto now = memory_.begin();
    auto before = before_.begin();
    for (;; ++now, ++before) {
        std::tie(now, before) = std::mismatch(now, memory_.end(), before);
        if (now == memory_.end()) return {};
        const std::string name = name_at(&*now);
        if (name.empty()) return "a static variable of ns-2, such as the one that normal random variates keep";
        if (std::ranges::find(harmless, name) == harmless.end()) return "ns-2's variable " + name;
    }
}

}  // namespace fmsim::sim::ns2
