#pragma once

namespace fmsim::sim {

/// Starts to fetch the cache line at `address`, which may be anything.
[[gnu::always_inline]] inline void prefetch(const void* address) {
    __builtin_prefetch(address);
    // GCC takes a function that only prefetches for one without effect, and drops the calls of it.
    asm volatile("");
}

}  // namespace fmsim::sim
