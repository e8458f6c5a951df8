#include "fm/buffer_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace fmsim::fm {
namespace {

/// Sizes are rounded up to this, so that a buffer suits many uses.
constexpr std::size_t size_step = 128 << 10;
/// Enough for a largest frame in each direction.
constexpr std::size_t kept_when_idle = 3 << 20;

}  // namespace

std::span<std::byte> BufferPool::take(std::size_t least) {
    std::span<std::byte> buffer;
    const auto fit = std::find_if(spare_.rbegin(), spare_.rend(), [&](auto spare) { return spare.size() >= least; });
    if (fit != spare_.rend()) {
        buffer = *fit;
        spare_.erase(std::next(fit).base());
        spare_bytes_ -= buffer.size();
    } else {
        // Not from malloc, which may keep what is freed.
        const std::size_t size = (least + size_step - 1) / size_step * size_step;
        void* pages = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED) throw std::bad_alloc();
        buffer = {static_cast<std::byte*>(pages), size};
    }
    lent_bytes_ += buffer.size();
    return buffer;
}

void BufferPool::give_back(std::span<std::byte> buffer) {
    spare_.push_back(buffer);
    spare_bytes_ += buffer.size();
    lent_bytes_ -= buffer.size();
    // While a flood lasts, its buffers are soon needed again.
    trim(kept_when_idle + 2 * lent_bytes_);
}

void BufferPool::trim(std::size_t most_spare_bytes) {
    while (spare_bytes_ > most_spare_bytes) {
        ::munmap(spare_.front().data(), spare_.front().size());
        spare_bytes_ -= spare_.front().size();
        spare_.erase(spare_.begin());
    }
}

}  // namespace fmsim::fm
