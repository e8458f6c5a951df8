#pragma once

#include <fmsim/sim/time.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "sim/huge_pages.h"

namespace fmsim::sim {

/// Unordered bags of events, made of chunks from one pool. A freed chunk is the next one used, while it is still
/// cached.
template <class Event>
class Buckets {
public:
    static constexpr unsigned chunk_bits = 5;
    static constexpr std::size_t chunk_events = std::size_t{1} << chunk_bits;

    /// Kept apart from the events, so that following a chain of them stays in the cache.
    struct Chunk {
        Event* events;
        Chunk* older;
    };

    struct Bucket {
        Event* next = nullptr;
        Event* end = nullptr;
        Chunk* newest = nullptr;
        Time earliest = never;

        bool empty() const { return newest == nullptr; }
        bool needs_chunk() const { return next == end; }
        /// Requires !needs_chunk().
        Event& append(Time time) {
            earliest = Time(std::min(earliest.count(), time.count()));
            // The bucket's next event may be long in coming, and its place can be fetched meanwhile.
            __builtin_prefetch(next + 1, 1);
            return *next++;
        }
    };

    void add_chunk(Bucket& bucket) {
        if (!free_) [[unlikely]]
            add_slab();
        Chunk* chunk = std::exchange(free_, free_->older);
        chunk->older = bucket.newest;
        bucket.newest = chunk;
        bucket.next = chunk->events;
        bucket.end = chunk->events + chunk_events;
    }

    /// Calls `visit` with the events of each chunk.
    template <class Visit>
    static void for_each_chunk(const Bucket& bucket, Visit visit) {
        for (Chunk* chunk = bucket.newest; chunk; chunk = chunk->older) {
            visit(std::span<Event>(chunk->events, chunk == bucket.newest ? bucket.next : chunk->events + chunk_events));
        }
    }

    void release(const Bucket& bucket) {
        for (Chunk* chunk = bucket.newest; chunk;) chunk = release(chunk);
    }

    /// `earliest` then remains a lower bound.
    void release_newest(Bucket& bucket) {
        Chunk* older = release(bucket.newest);
        Event* end = older ? older->events + chunk_events : nullptr;
        bucket = {end, end, older, older ? bucket.earliest : never};
    }

    /// Passes each event to `visit`, which may fill other buckets, and frees the chunks on the way.
    template <class Visit>
    void drain(const Bucket& bucket, Visit visit) {
        for (Chunk* chunk = bucket.newest; chunk; chunk = release(chunk)) {
            if (chunk->older) prefetch(chunk->older->events, chunk->older->events + chunk_events);
            const Event* end = chunk == bucket.newest ? bucket.next : chunk->events + chunk_events;
            for (const Event* event = chunk->events; event != end; ++event) visit(*event);
        }
    }

    static void prefetch(const Event* first, const Event* end) {
        for (; first < end; first += std::max<std::size_t>(1, 64 / sizeof(Event))) __builtin_prefetch(first);
    }

private:
    Chunk* release(Chunk* chunk) { return std::exchange(chunk->older, std::exchange(free_, chunk)); }

    [[gnu::noinline]] void add_slab() {
        // One spare event makes the stride odd, so the first events of many chunks do not compete for one cache set.
        constexpr std::size_t stride = chunk_events + 1;
        // A small run stays small, and any other gets huge pages at once.
        const std::size_t bytes = slabs_.empty() ? 1 << 17 : 1 << 21;
        Slab& slab = slabs_.emplace_back(Slab{{}, std::vector<Chunk>(bytes / sizeof(Event) / stride)});
        slab.events = {static_cast<Event*>(allocate_large(bytes)), FreeLarge{bytes}};
        for (std::size_t i = slab.chunks.size(); i-- > 0;) {
            slab.chunks[i] = {slab.events.get() + i * stride, std::exchange(free_, &slab.chunks[i])};
        }
    }

    struct FreeLarge {
        std::size_t bytes;
        void operator()(Event* events) const { free_large(events, bytes); }
    };

    struct Slab {
        std::unique_ptr<Event, FreeLarge> events;
        std::vector<Chunk> chunks;
    };

    Chunk* free_ = nullptr;
    std::vector<Slab> slabs_;
};

}  // namespace fmsim::sim
