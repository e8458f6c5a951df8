#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "sim/huge_pages.h"

namespace fmsim::models {

/// Raw blocks of one size, which never move. Each begins a cache line.
class BlockPool {
public:
    explicit BlockPool(std::size_t bytes) : bytes_((bytes + 63) / 64 * 64) {}
    BlockPool(const BlockPool&) = delete;
    BlockPool& operator=(const BlockPool&) = delete;
    ~BlockPool() { release(); }

    std::size_t in_use() const { return in_use_; }

    void* take() {
        ++in_use_;
        if (!free_.empty()) {
            void* block = free_.back();
            free_.pop_back();
            return block;
        }
        if (unused_.empty()) {
            const std::size_t size = in_use_ * bytes_;
            unused_ = chunks_.emplace_back(static_cast<std::byte*>(sim::allocate_large(size)), size);
        }
        void* block = unused_.data();
        unused_ = unused_.subspan(bytes_);
        return block;
    }
    void give_back(void* block) {
        --in_use_;
        free_.push_back(block);
    }
    /// Gives the memory back, if nothing is in use.
    void shrink() {
        if (in_use_ == 0) release();
    }

private:
    void release() {
        for (const std::span<std::byte> chunk : chunks_) sim::free_large(chunk.data(), chunk.size());
        chunks_.clear();
        unused_ = {};
        free_ = {};
    }

    std::size_t bytes_;
    std::size_t in_use_ = 0;
    std::vector<std::span<std::byte>> chunks_;
    std::span<std::byte> unused_;
    std::vector<void*> free_;
};

}  // namespace fmsim::models
