#include "models/run/wire.h"

#include <cstring>
#include <utility>

namespace fmsim::models {
namespace {

/// A batch's last byte. At the front it would push plain events out of alignment.
enum class Format : std::uint8_t { plain, packed };

}  // namespace

Wire::Wire(RankContext& rank, const sim::Team& team) : rank_(rank), team_(team) {}

Time Wire::take_batch(int to, sim::Bytes& batch) {
    const Format format = team_.shares_memory_with(to) ? Format::plain : Format::packed;
    const Time earliest = rank_.kernel.take_from_outbox(to, [&](std::span<const Event> events) {
        if (format == Format::plain) return append_plain(events, batch);
        packer_.pack(events, rank_.extensions, batch);
    });
    if (!batch.empty()) batch.push_back(static_cast<std::byte>(format));
    return earliest;
}

void Wire::receive(std::span<const std::byte> batch) {
    if (batch.empty()) throw DamagedBatch();
    switch (static_cast<Format>(batch.back())) {
        case Format::plain:
            return receive_plain(batch.first(batch.size() - 1));
        case Format::packed:
            return receive_packed(batch.first(batch.size() - 1));
    }
    throw DamagedBatch();
}

/// Each event is followed by the used part of its extension, if it has one.
void Wire::append_plain(std::span<const Event> events, sim::Bytes& batch) {
    const auto append = [&](std::span<const Event> run) {
        batch.insert(batch.end(), std::as_bytes(run).begin(), std::as_bytes(run).end());
    };
    if (rank_.extensions.in_use() == 0) return append(events);
    for (const Event& event : events) {
        append({&event, 1});
        if (!event.extension) continue;
        rank_.extensions[event.extension].append_to(batch);
        rank_.discard_extension(event);
    }
}

void Wire::receive_plain(std::span<const std::byte> batch) {
    while (batch.size() >= sizeof(Event)) {
        Event arrived;
        std::memcpy(&arrived, batch.data(), sizeof arrived);
        batch = batch.subspan(sizeof arrived);
        Event& event = rank_.kernel.accept(arrived);
        if (std::exchange(event.extension, 0)) batch = rank_.extend(event).read_from(batch);
    }
    if (!batch.empty()) throw DamagedBatch();
}

void Wire::receive_packed(std::span<const std::byte> batch) {
    unpacker_.begin_batch(batch);
    for (std::span<const Event> events; !(events = unpacker_.unpack(rank_.extensions)).empty();) {
        for (const Event& event : events) rank_.kernel.accept(event);
    }
}

}  // namespace fmsim::models
