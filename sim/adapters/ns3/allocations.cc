#include "sim/adapters/ns3/allocations.h"

#include <array>
#include <cstdint>
#include <cstring>

#include "sim/adapters/held_output.h"
#include "sim/adapters/ns3/images.h"
#include "sim/adapters/ns3/memory_watch.h"
#include "sim/adapters/ns3/small_blocks.h"
#include "sim/adapters/replace.h"

// Looking the replaced functions up would itself allocate.
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* block, std::size_t size);
void __libc_free(void* block);
}

namespace fmsim::sim::adapters {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_watched = false;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool takes_small_blocks = false;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool owns_small_blocks = false;
constinit SmallBlocks small_blocks;

/// How many watched blocks have addresses with each hash, so that most of `free` needs no look-up.
constinit std::array<std::uint32_t, 1 << 15> watched_blocks{};

std::uint32_t& watched_blocks_like(const void* block) {
    return watched_blocks[reinterpret_cast<std::uintptr_t>(block) / alignof(std::max_align_t) % watched_blocks.size()];
}

void* allocated(void* block, std::size_t size, const void* caller, bool has_contents = false) {
    if (!is_watched || writer().voice != Voice::alike || !block || !runs_program() || !own_image_at(caller))
        return block;
    is_watched = false;
    // Its padding is compared between ranks too.
    if (!has_contents && MemoryWatch::get().is_running()) std::memset(block, 0, size);
    MemoryWatch::get().allocated(block, size, caller);
    ++watched_blocks_like(block);
    is_watched = true;
    return block;
}

void freed(void* block) {
    if (!is_watched || watched_blocks_like(block) == 0) return;
    is_watched = false;
    if (MemoryWatch::get().freed(block)) --watched_blocks_like(block);
    is_watched = true;
}

}  // namespace

void watch_allocations() {
    small_blocks.reserve();
    is_watched = owns_small_blocks = true;
}

void set_nodes_allocate(bool nodes_allocate) { takes_small_blocks = nodes_allocate; }

FMSIM_REPLACE(malloc, void*, std::size_t size) {
    return allocated(__libc_malloc(size), size, __builtin_return_address(0));
}

FMSIM_REPLACE(calloc, void*, std::size_t count, std::size_t size) {
    return allocated(__libc_calloc(count, size), count * size, __builtin_return_address(0));
}

FMSIM_REPLACE(realloc, void*, void* block, std::size_t size) {
    freed(block);
    return allocated(__libc_realloc(block, size), size, __builtin_return_address(0), true);
}

FMSIM_REPLACE(free, void, void* block) {
    if (!small_blocks.holds(block)) {
        freed(block);
        __libc_free(block);
    } else if (owns_small_blocks) {
        small_blocks.give_back(block);
    }
}

// operator delete, with and without a size. The others lead to free.
FMSIM_REPLACE(_ZdlPv, void, void* block) { replaced_free(block); }
FMSIM_REPLACE(_ZdlPvm, void, void* block, std::size_t /*size*/) { replaced_free(block); }

// operator new and operator new[]. The originals deal with a lack of memory.
#define FMSIM_NEW(symbol)                                                                                  \
    FMSIM_REPLACE(symbol, void*, std::size_t size) {                                                       \
        if (void* small = takes_small_blocks ? small_blocks.take(size) : nullptr) return small;            \
        void* block = __libc_malloc(size);                                                                 \
        return allocated(block ? block : FMSIM_ORIGINAL(symbol)(size), size, __builtin_return_address(0)); \
    }
FMSIM_NEW(_Znwm)
FMSIM_NEW(_Znam)

// The same with an alignment, or with std::nothrow.
#define FMSIM_NEW_WITH(symbol)                                                                  \
    FMSIM_REPLACE(symbol, void*, std::size_t size, std::uintptr_t how) {                        \
        return allocated(FMSIM_ORIGINAL(symbol)(size, how), size, __builtin_return_address(0)); \
    }
FMSIM_NEW_WITH(_ZnwmSt11align_val_t)
FMSIM_NEW_WITH(_ZnamSt11align_val_t)
FMSIM_NEW_WITH(_ZnwmRKSt9nothrow_t)
FMSIM_NEW_WITH(_ZnamRKSt9nothrow_t)

}  // namespace fmsim::sim::adapters
