#include "models/run/wire.h"

#include <cstring>
#include <utility>

namespace fmsim::models {

Wire::Wire(RankContext& rank, const sim::Team&) : rank_(rank) {}

// A batch is events, each followed by the used part of its extension if it has one.
Time Wire::take_batch(int to, sim::Bytes& batch) {
    const auto append = [&](const void* from, std::size_t bytes) {
        batch.insert(batch.end(), static_cast<const std::byte*>(from), static_cast<const std::byte*>(from) + bytes);
    };
    return rank_.kernel.take_from_outbox(to, [&](std::span<const Event> events) {
        if (rank_.extensions.in_use() == 0) return append(events.data(), events.size_bytes());
        for (const Event& event : events) {
            append(&event, sizeof event);
            if (!event.extension) continue;
            rank_.extensions[event.extension].append_to(batch);
            rank_.discard_extension(event);
        }
    });
}

void Wire::receive(std::span<const std::byte> batch) {
    for (const std::byte *at = batch.data(), *end = at + batch.size(); at < end;) {
        Event arrived;
        std::memcpy(&arrived, at, sizeof arrived);
        at += sizeof arrived;
        Event& event = rank_.kernel.accept(arrived);
        if (std::exchange(event.extension, 0)) at = rank_.extend(event).read_from(at);
    }
}

}  // namespace fmsim::models
