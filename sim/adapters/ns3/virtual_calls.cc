#include "sim/adapters/ns3/virtual_calls.h"

#include <sys/mman.h>
#include <unistd.h>

#include <unordered_map>

#include "sim/adapters/ns3/images.h"
#include "sim/adapters/rank.h"

namespace fmsim::sim::adapters {
namespace {

/// By the address of ns-3's function.
std::unordered_map<void*, void*>& replacements() {
    static std::unordered_map<void*, void*> all;
    return all;
}

void replace(void*& entry, void* replacement) {
    const auto page_bytes = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
    auto* page = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(&entry) / page_bytes * page_bytes);
    // The page stays writable, as the last one may also hold variables.
    if (::mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0)
        fall_back("the system does not let the adapter replace ns-3's virtual functions");
    entry = replacement;
}

}  // namespace

VirtualReplacement::VirtualReplacement(const char* symbol, void* replacement) {
    // A module that the program does not link has nothing to replace.
    if (void* original = dlsym(RTLD_NEXT, symbol)) replacements()[original] = replacement;
}

void replace_virtual_functions() {
    for (const std::span<void*> table : relocated_tables())
        for (void*& entry : table)
            if (const auto found = replacements().find(entry); found != replacements().end())
                replace(entry, found->second);
}

}  // namespace fmsim::sim::adapters
