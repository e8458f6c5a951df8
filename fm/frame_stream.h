// Frames on a byte stream: each is preceded by its size, in 32 bits.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "fm/buffer_pool.h"
#include "fm/transport.h"

namespace fmsim::fm {

using FrameSize = std::uint32_t;

/// Bytes that join at the back and leave at the front, in one piece of memory.
class ByteQueue {
public:
    /// With a pool, which must outlive it, the queue keeps no more than a few kilobytes while it is empty.
    explicit ByteQueue(BufferPool* pool = nullptr) : pool_(pool) {}
    ByteQueue(const ByteQueue&) = delete;
    ~ByteQueue() { give_back(); }

    void use(BufferPool& pool) { pool_ = &pool; }

    ByteView bytes() const { return {memory_.data() + front_, back_ - front_}; }
    std::size_t size() const { return back_ - front_; }
    bool empty() const { return back_ == front_; }

    /// At least `least` bytes at the back, to be filled and then committed.
    std::span<std::byte> room(std::size_t least) {
        if (memory_.size() - back_ < least) make_room(size() + least);
        return memory_.subspan(back_);
    }
    void commit(std::size_t count) { back_ += count; }
    void append(ByteView more) {
        std::ranges::copy(more, room(more.size()).data());
        commit(more.size());
    }
    void append_frame(const Frame& frame) {
        const auto size = static_cast<FrameSize>(frame.size);
        std::byte* out = room(sizeof size + size).data();
        std::memcpy(out, &size, sizeof size);
        frame.copy_to(out + sizeof size);
        commit(sizeof size + size);
    }
    void drop(std::size_t count) {
        front_ += count;
        if (!empty()) return;
        front_ = back_ = 0;
        give_back();
    }

private:
    static constexpr std::size_t most_own_bytes = 4 << 10;

    [[gnu::noinline]] void make_room(std::size_t needed) {
        if (pool_ != nullptr && needed > std::max(memory_.size(), most_own_bytes)) {
            const std::span<std::byte> larger = pool_->take(needed);
            std::ranges::copy(bytes(), larger.data());
            give_back();
            memory_ = larger;
        } else {
            if (front_ > 0) std::memmove(memory_.data(), memory_.data() + front_, size());
            if (memory_.size() < needed) {
                own_.resize(needed);
                memory_ = own_;
            }
        }
        back_ -= std::exchange(front_, 0);
    }

    void give_back() {
        if (memory_.data() != own_.data()) pool_->give_back(std::exchange(memory_, own_));
    }

    BufferPool* pool_;
    std::vector<std::byte> own_;
    std::span<std::byte> memory_;  ///< `own_`, or a buffer of the pool.
    std::size_t front_ = 0;
    std::size_t back_ = 0;
};

/// Cuts what is read from one peer into frames.
class FrameReader {
public:
    FrameReader(int peer, std::size_t max_frame_bytes, BufferPool* pool = nullptr)
        : peer_(peer), max_frame_bytes_(max_frame_bytes), queue_(pool) {}

    /// Where to read to. The rest of a long frame is read to its very end, so that nothing has to be moved after it.
    std::span<std::byte> room() {
        return missing_ > read_bytes_ ? queue_.room(missing_).first(missing_)
                                      : queue_.room(read_bytes_).first(read_bytes_);
    }

    /// Takes note of `count` bytes read, even of none, and gives `use` each frame that is now whole.
    template <class Use>
    void commit(std::size_t count, Use use) {
        // Most peers say little, and get little memory.
        if (count == read_bytes_) read_bytes_ = std::min(2 * read_bytes_, longest_read_bytes);
        queue_.commit(count);
        queue_.drop(0);  // Gives the room back if nothing came.
        missing_ = 0;
        while (queue_.size() >= sizeof(FrameSize)) {
            FrameSize size = 0;
            std::memcpy(&size, queue_.bytes().data(), sizeof size);
            if (size == 0 || size > max_frame_bytes_) throw PeerUnreachable(peer_, "it sent a frame of a wrong size");
            if (queue_.size() < sizeof size + size) {
                missing_ = sizeof size + size - queue_.size();
                return;
            }
            use(queue_.bytes().subspan(sizeof size, size));
            queue_.drop(sizeof size + size);
        }
    }

private:
    static constexpr std::size_t longest_read_bytes = 64 << 10;

    int peer_;
    std::size_t max_frame_bytes_;
    ByteQueue queue_;
    std::size_t missing_ = 0;
    std::size_t read_bytes_ = 4 << 10;
};

}  // namespace fmsim::fm
