#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace fmsim::fm {

/// Large buffers that many streams take turns with. A stream has one only while bytes wait in it, and once a flood is
/// over all but a few go back to the system. One thread uses it.
class BufferPool {
public:
    BufferPool() = default;
    BufferPool(const BufferPool&) = delete;
    ~BufferPool() { trim(0); }

    std::span<std::byte> take(std::size_t least);
    void give_back(std::span<std::byte> buffer);

private:
    void trim(std::size_t most_spare_bytes);

    std::vector<std::span<std::byte>> spare_;  ///< The most recently used is last.
    std::size_t spare_bytes_ = 0;
    std::size_t lent_bytes_ = 0;
};

}  // namespace fmsim::fm
