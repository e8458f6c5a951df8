#include "models/run/event_block.h"

#include <array>
#include <bit>

#include "models/core/extension.h"
#include "sim/byte_vector.h"

namespace fmsim::models {
namespace {

using sim::ByteVector;

/// An event is four vectors, its quarters.
constexpr std::size_t quarters = sizeof(Event) / sizeof(ByteVector);
constexpr std::uint64_t each_byte = 0x0101010101010101;

/// For a set of the bytes of a word.
struct ByteSet {
    /// 1 in each member.
    std::uint64_t ones = 0;
    /// The members' places, from the first byte up.
    std::uint64_t places = 0;
    std::size_t size = 0;
};

constexpr auto byte_sets = [] {
    std::array<ByteSet, 256> sets{};
    for (std::size_t members = 0; members < sets.size(); ++members) {
        for (std::uint64_t place = 0; place < 8; ++place) {
            if (!(members >> place & 1)) continue;
            sets[members].ones |= std::uint64_t{1} << 8 * place;
            sets[members].places |= place << 8 * sets[members].size++;
        }
    }
    return sets;
}();

using Words = std::array<std::uint64_t, 2>;

ByteVector vector_of(std::uint64_t first, std::uint64_t second) {
    using WordVector [[gnu::vector_size(16)]] = std::uint64_t;
    return std::bit_cast<ByteVector>(WordVector{first, second});
}

/// Some of the bytes of a vector.
struct Choice {
    static Choice of_nonzero(ByteVector bytes) {
        const auto bits = [](std::uint64_t ones) { return static_cast<std::uint8_t>(ones * 0x0102040810204080 >> 56); };
        const auto [first, second] = std::bit_cast<Words>((bytes != 0) & 1);
        return {bits(first), bits(second)};
    }

    std::size_t size() const { return byte_sets[front].size + byte_sets[back].size; }
    ByteVector ones() const { return vector_of(byte_sets[front].ones, byte_sets[back].ones); }
    /// The shuffle that moves the chosen bytes to the front,
    ByteVector gathering() const {
        const sim::Uint128 of_back = byte_sets[back].places + 8 * each_byte;
        const sim::Uint128 places = byte_sets[front].places | of_back << 8 * byte_sets[front].size;
        return vector_of(static_cast<std::uint64_t>(places), static_cast<std::uint64_t>(places >> 64));
    }
    /// and the one that moves them back.
    ByteVector scattering() const {
        return vector_of(byte_sets[front].ones * (each_byte << 8),
                         byte_sets[back].ones * (each_byte << 8) + byte_sets[front].size * each_byte);
    }

    std::uint8_t front, back;
};

/// The bytes of a quarter whose low nibble varies, and those whose high one does.
struct Varying {
    Choice low, high;
};
using Head = std::array<Varying, quarters>;
static_assert(sizeof(Head) == 16);

ByteVector quarter_of(const Event& event, std::size_t quarter) {
    return sim::load_vector(reinterpret_cast<const std::byte*>(&event) + quarter * sizeof(ByteVector));
}

/// Makes of two vectors one with the low nibbles of both, and one with the high. Doing so again undoes it.
void swap_nibbles(ByteVector& a, ByteVector& b) {
    const ByteVector difference = (a >> 4 ^ b) & 15;
    a ^= difference << 4;
    b ^= difference;
}

Head head_of(std::span<const Event> events, const Event& base) {
    std::array<ByteVector, quarters> differences{};
    for (const Event& event : events) {
        for (std::size_t quarter = 0; quarter < quarters; ++quarter)
            differences[quarter] |= quarter_of(event, quarter) ^ quarter_of(base, quarter);
    }
    Head head;
    for (std::size_t quarter = 0; quarter < quarters; ++quarter)
        head[quarter] = {Choice::of_nonzero(differences[quarter] & 15), Choice::of_nonzero(differences[quarter] >> 4)};
    return head;
}

/// Calls `visit` with pairs of events. An odd one is paired with itself.
void for_pairs(auto events, auto visit) {
    for (std::size_t i = 1; i < events.size(); i += 2) visit(events[i - 1], events[i]);
    if (events.size() % 2) visit(events.back(), events.back());
}

}  // namespace

std::byte* pack_block(std::span<const Event> events, const Event& base, std::byte* to) {
    return sim::with_quick_shuffles([events, &base, to] {
        const Head head = head_of(events, base);
        std::memcpy(to, &head, sizeof head);
        std::byte* at = to + sizeof head;
        for (std::size_t quarter = 0; quarter < quarters; ++quarter) {
            const auto [low, high] = head[quarter];
            const ByteVector low_places = low.gathering(), high_places = high.gathering();
            const std::size_t low_bytes = low.size(), high_bytes = high.size();
            for_pairs(events, [&](const Event& first, const Event& second) {
                ByteVector lows = quarter_of(first, quarter), highs = quarter_of(second, quarter);
                swap_nibbles(lows, highs);
                sim::store_vector(at, sim::shuffle(lows, low_places));
                sim::store_vector(at + low_bytes, sim::shuffle(highs, high_places));
                at += low_bytes + high_bytes;
            });
        }
        return at;
    });
}

std::span<const std::byte> unpack_block(std::span<const std::byte> bytes, const Event& base, std::span<Event> events) {
    Head head;
    if (bytes.size() < sizeof head) throw DamagedBatch();
    std::memcpy(&head, bytes.data(), sizeof head);
    bytes = bytes.subspan(sizeof head);
    std::size_t size = 0;
    for (const auto [low, high] : head) size += (low.size() + high.size()) * ((events.size() + 1) / 2);
    if (bytes.size() < size) throw DamagedBatch();

    // Whole vectors are loaded, also at the end of a batch.
    std::array<std::byte, most_block_bytes> padded;
    const std::byte* from = bytes.data();
    if (bytes.size() < size + sizeof(ByteVector)) {
        std::memset(&padded[size], 0, sizeof(ByteVector));
        from = static_cast<const std::byte*>(std::memcpy(padded.data(), from, size));
    }
    sim::with_quick_shuffles([events, &base, &head, from] {
        const std::byte* at = from;
        for (std::size_t quarter = 0; quarter < quarters; ++quarter) {
            const auto [low, high] = head[quarter];
            const ByteVector low_places = low.scattering(), high_places = high.scattering();
            const std::size_t low_bytes = low.size(), high_bytes = high.size();
            const ByteVector varying = (-low.ones() & 0x0f) | (-high.ones() & 0xf0);
            const ByteVector common = quarter_of(base, quarter) & ~varying;
            const auto store = [&](Event& event, ByteVector nibbles) {
                sim::store_vector(reinterpret_cast<std::byte*>(&event) + quarter * sizeof(ByteVector),
                                  common | (nibbles & varying));
            };
            for_pairs(events, [&](Event& first, Event& second) {
                ByteVector lows = sim::shuffle(sim::load_vector(at), low_places);
                ByteVector highs = sim::shuffle(sim::load_vector(at + low_bytes), high_places);
                at += low_bytes + high_bytes;
                swap_nibbles(lows, highs);
                store(first, lows);
                store(second, highs);
            });
        }
    });
    return bytes.subspan(size);
}

}  // namespace fmsim::models
