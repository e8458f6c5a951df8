#include "models/run/packed_batch.h"

#include <cstring>

#include "tests/support/catch.h"

namespace fmsim::models {
namespace {

/// An event, and its extension as plain bytes.
using Whole = std::vector<sim::Bytes>;

sim::Bytes whole(Event event, Extensions& extensions) {
    sim::Bytes bytes(sizeof event);
    if (event.extension) extensions[std::exchange(event.extension, 1)].append_to(bytes);
    std::memcpy(bytes.data(), &event, sizeof event);
    return bytes;
}

Whole unpack_all(BatchUnpacker& unpacker, std::span<const std::byte> batch) {
    Extensions extensions;
    Whole all;
    unpacker.begin_batch(batch);
    for (std::span<const Event> events; !(events = unpacker.unpack(extensions)).empty();) {
        for (const Event& event : events) all.push_back(whole(event, extensions));
    }
    return all;
}

/// Any bits, or an earlier event with a few bytes changed, so that blocks have every shape.
std::vector<Event> random_events(sim::Random& random, Extensions& extensions) {
    const auto scramble = [&](std::span<std::byte> bytes, double share) {
        for (std::byte& byte : bytes) {
            if (random.chance(share)) byte = static_cast<std::byte>(random.chance(0.3) ? 0x80 : random.below(256));
        }
    };
    const double changed = random.chance(0.2) ? 1 : 0.002, extended = random.chance(0.5) ? 0.3 : 0;
    std::vector<Event> events(1 + random.below(200));
    scramble(std::as_writable_bytes(std::span(events).first(1)), 0.5);
    for (std::size_t i = 0; i < events.size(); ++i) {
        Event& event = events[i] = events[random.below(i + 1)];
        scramble(std::as_writable_bytes(std::span(&event, 1)), changed);
        event.extension = random.chance(extended) ? extensions.take() : 0;
        if (!event.extension) continue;
        Extension& extension = extensions[event.extension];
        extension.hops.resize(random.below(12));
        extension.introduction = {random.below(2), random.below(1000), 1, 2};
        extension.options.size = random.below(max_option_bytes + 1);
        extension.stamp.size = random.below(max_stamp_bytes + 1);
        scramble(std::as_writable_bytes(std::span(extension.hops)), random.chance(0.5) ? 1 : 0.1);
        scramble(extension.options.bytes, 0.5);
        scramble(extension.stamp.bytes, 0.5);
    }
    return events;
}

TEST_CASE("any events come out of a packed batch as they went in, whatever batches came before") {
    BatchPacker packer;
    BatchUnpacker unpacker;
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
        CAPTURE(seed);
        sim::Random random(seed / 2, 0);
        Extensions extensions;
        const std::vector<Event> events = random_events(random, extensions);
        Whole sent;
        for (const Event& event : events) sent.push_back(whole(event, extensions));
        sim::Bytes batch;
        const std::size_t cut = random.below(events.size());
        packer.pack(std::span(events).first(cut), extensions, batch);
        packer.pack(std::span(events).subspan(cut), extensions, batch);
        REQUIRE(extensions.in_use() == 0);
        // Each batch is packed twice, and the first goes to some other rank.
        if (seed % 2) REQUIRE((unpack_all(unpacker, batch) == sent));
    }
}

TEST_CASE("a packed batch that is cut short is refused") {
    Extensions extensions;
    const Event event{.time = Time(123'456'789), .target = 7, .extension = extensions.take(), .bytes = 1500};
    extensions[event.extension].hops.push_back({Time(1000), 2000, 3000, {4000}});
    BatchPacker packer;
    BatchUnpacker unpacker;
    sim::Bytes batch;
    packer.pack({&event, 1}, extensions, batch);
    REQUIRE(unpack_all(unpacker, batch).size() == 1);
    for (std::size_t size = 1; size < batch.size(); ++size)
        REQUIRE_THROWS_AS(unpack_all(unpacker, std::span(batch).first(size)), DamagedBatch);

    const std::size_t after_first = batch.size();
    const std::vector<Event> more(5, Event{.time = Time(987'654'321), .target = 9});
    packer.pack(more, extensions, batch);
    REQUIRE(unpack_all(unpacker, batch).size() == 6);
    for (std::size_t size = after_first + 1; size < batch.size(); ++size)
        REQUIRE_THROWS_AS(unpack_all(unpacker, std::span(batch).first(size)), DamagedBatch);
}

TEST_CASE("a packet takes at most 32 bytes, late in a large run and with no other of its flow in the batch") {
    constexpr std::uint32_t hosts = 1'024'000;
    sim::Random random(1, 0);
    const auto below = [&](std::uint32_t bound) { return static_cast<std::uint32_t>(random.below(bound)); };
    std::vector<Event> events(4096);
    std::uint32_t count = 4'000'000'000;
    for (Event& event : events) {
        const Time time = std::chrono::hours(1) + Time(below(5'000'000));
        const bool is_reply = random.chance(0.5);
        event = {.time = time,
                 .target = hosts + 25'600 + below(80),
                 .sender = hosts + count / 500 % 12'800,
                 .count = count += 1 + below(3),
                 .connection = below(20'000'000),
                 .source = below(hosts),
                 .destination = below(hosts),
                 .sent_at = time - Time(below(50'000'000)),
                 .sequence = below(30'000),
                 .ingress = static_cast<std::uint16_t>(below(160)),
                 .entropy = static_cast<std::uint16_t>(below(256)),
                 .bytes = static_cast<std::uint16_t>(is_reply ? 48 : 1044),
                 .kind = is_reply ? Packet::reply_bit : std::uint8_t{0},
                 .flags = is_reply ? flag::control : flag::ecn_capable};
    }
    Extensions extensions;
    sim::Bytes batch;
    BatchPacker().pack(events, extensions, batch);
    REQUIRE(batch.size() <= 32 * events.size());
}

}  // namespace
}  // namespace fmsim::models
