#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "sim/huge_pages.h"

namespace fmsim::models {

/// Memory for the rings in which ports note their waiting packets: millions of small blocks, whose sizes are powers of
/// two. It spends nothing on a block but the block, and none lies across a cache line that need not.
class RingPool {
public:
    static constexpr std::size_t least_bytes = 32;

    RingPool() = default;
    RingPool(const RingPool&) = delete;
    RingPool& operator=(const RingPool&) = delete;
    ~RingPool() { clear(); }

    void* take(std::size_t bytes) {
        if (void*& first = free_[std::countr_zero(bytes)]) {
            void* const block = first;
            std::memcpy(&first, block, sizeof first);
            return block;
        }
        if (bytes < line_bytes) {
            auto* const line = static_cast<std::byte*>(take(line_bytes));
            give_back(line + bytes, bytes);
            return line;
        }
        if (unused_.size() < bytes) {
            // A small run stays small, and any other gets huge pages at once.
            const std::size_t size = std::max<std::size_t>(bytes, slabs_.size() < 4 ? 1 << 16 : 1 << 21);
            unused_ = slabs_.emplace_back(static_cast<std::byte*>(sim::allocate_large(size)), size);
        }
        return std::exchange(unused_, unused_.subspan(bytes)).data();
    }
    void give_back(void* block, std::size_t bytes) {
        void*& first = free_[std::countr_zero(bytes)];
        std::memcpy(block, &first, sizeof first);
        first = block;
    }
    /// Frees all blocks.
    void clear() {
        for (const std::span<std::byte> slab : slabs_) sim::free_large(slab.data(), slab.size());
        slabs_.clear();
        unused_ = {};
        free_ = {};
    }

private:
    static constexpr std::size_t line_bytes = 2 * least_bytes;

    /// By the logarithm of the size: a chain of blocks, each of which begins with the address of the next.
    std::array<void*, 64> free_{};
    std::vector<std::span<std::byte>> slabs_;
    std::span<std::byte> unused_;
};

}  // namespace fmsim::models
