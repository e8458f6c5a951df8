// What the algorithms of collectives have in common. Each is a class that is made from a Shape, and costs nothing to
// make. It numbers the transfers of one run on one channel, and has these members:
//
//     transfers(), transfer(index)         what is sent; connections() of the first have all the ends that occur
//     total_bytes(), chunk_bytes()
//     receives(member)                     how many transfers come to it
//     note(progress, index, arrival)       some of a transfer has come
//     advance(progress, member, post)      calls post(index, ready_bytes) for what can go
//     awaited(progress, member)            a member from which something is missing, while anything is
#pragma once

#include <fmsim/models/program.h>
#include <fmsim/models/range_set.h>

#include <algorithm>

#include "models/program/collective/group_layout.h"

namespace fmsim::models {

enum class Algorithm : std::uint8_t { ring, tree, direct, halving_doubling, pairwise };

/// What the key `algorithm` has.
constexpr std::string_view name_of(Algorithm algorithm) {
    constexpr std::string_view names[]{"ring", "tree", "direct", "halving-doubling", "pairwise"};
    return names[static_cast<std::size_t>(algorithm)];
}

/// One channel of a run.
struct Shape {
    const GroupLayout& group;
    CollectiveKind kind;
    std::uint32_t channel;
    std::uint64_t bytes;  ///< The channel's part of the buffer.
    Member root;
};

struct Transfer {
    Member from;
    Member to;
    std::uint64_t bytes;
    /// It waits for nothing but its host to begin.
    bool opens;
    /// A channel has a connection for each of its two trees.
    std::uint32_t tree = 0;
};

/// A host's part in one channel of a run. Each algorithm uses some of it.
struct ChannelProgress {
    /// The transfers that have come whole, by their order at this host.
    RangeSet received;
    /// How many steps it has posted whole.
    std::uint64_t steps = 0;
    /// Of the transfers that are passed on while they arrive.
    std::vector<std::uint64_t> arrived_bytes;
    std::vector<std::uint64_t> posted_bytes;
};

/// `count` of the `parts` of so many bytes, from `first` on. The first parts are a byte longer where the size does not
/// divide.
constexpr std::uint64_t bytes_of_parts(std::uint64_t bytes, std::uint64_t parts, std::uint64_t first,
                                       std::uint64_t count = 1) {
    const auto offset = [&](std::uint64_t part) { return bytes / parts * part + std::min(part, bytes % parts); };
    return offset(first + count) - offset(first);
}

/// An empty part still takes a message.
constexpr std::uint64_t at_least_one(std::uint64_t bytes) { return std::max<std::uint64_t>(bytes, 1); }

/// NCCL's bounds, which follow from its buffer of eight slots of 512 KiB for each connection.
inline constexpr std::uint64_t least_chunk_bytes = 32 << 10, slot_bytes = 512 << 10;

/// For data that passes `depth` hosts: small enough that filling the pipeline takes little of the time.
constexpr std::uint64_t pipeline_chunk_bytes(std::uint64_t bytes, std::uint64_t depth) {
    return std::clamp(bytes / (8 * depth), least_chunk_bytes, slot_bytes);
}

}  // namespace fmsim::models
