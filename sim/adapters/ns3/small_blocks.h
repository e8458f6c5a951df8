#pragma once

#include <sys/mman.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>

namespace fmsim::sim::adapters {

/// Memory for one thread, in free lists by size. An event of ns-3's allocates dozens of small objects, and the C
/// library's allocator takes a seventh of its time.
class SmallBlocks {
public:
    /// Without this, or if it fails, there are no blocks to take.
    void reserve() {
        void* start = ::mmap(nullptr, chunks * chunk_bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (start == MAP_FAILED) return;
        ::madvise(start, chunks * chunk_bytes, MADV_HUGEPAGE);
        start_ = reinterpret_cast<std::uintptr_t>(start);
        reserved_bytes_ = chunks * chunk_bytes;
    }

    /// Null if it is too large, or no memory is left.
    void* take(std::size_t size) {
        if (size - 1 >= step * sizes) return nullptr;
        const std::size_t kind = (size - 1) / step;
        if (!free_[kind]) cut_chunk(kind);
        Block* block = free_[kind];
        if (block) free_[kind] = block->next;
        return block;
    }

    bool holds(const void* block) const { return reinterpret_cast<std::uintptr_t>(block) - start_ < reserved_bytes_; }

    void give_back(void* block) {
        Block*& first = free_[kinds_[(reinterpret_cast<std::uintptr_t>(block) - start_) / chunk_bytes]];
        first = new (block) Block{first};
    }

private:
    struct Block {
        Block* next;
    };
    static constexpr std::size_t step = alignof(std::max_align_t);
    static constexpr std::size_t sizes = 64;
    static constexpr std::size_t chunk_bytes = 1 << 16;
    static constexpr std::size_t chunks = 1 << 16;

    [[gnu::noinline]] void cut_chunk(std::size_t kind) {
        if (chunks_cut_ * chunk_bytes == reserved_bytes_) return;
        auto* chunk = reinterpret_cast<std::byte*>(start_ + chunks_cut_ * chunk_bytes);
        kinds_[chunks_cut_++] = static_cast<std::uint8_t>(kind);
        const std::size_t size = (kind + 1) * step;
        for (std::size_t index = chunk_bytes / size; index-- > 0;) give_back(chunk + index * size);
    }

    std::uintptr_t start_ = 0;
    std::size_t reserved_bytes_ = 0;
    std::size_t chunks_cut_ = 0;
    std::array<Block*, sizes> free_{};
    std::array<std::uint8_t, chunks> kinds_{};  ///< By chunk.
};

}  // namespace fmsim::sim::adapters
