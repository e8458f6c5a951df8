#include "models/routing/route_table.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <stdexcept>

#include "sim/plain_bytes.h"

namespace fmsim::models {
namespace {

constexpr std::size_t most_tiles_seen = 1 << 16;
/// Room that is not written takes no memory, whereas growing holds the old tiles and the new at once.
constexpr std::size_t most_tiles_reserved = 1 << 24;

struct PackedSizes {
    std::uint64_t blocks, set_words, tiles;
};

template <class T>
void append_all(sim::Bytes& to, std::span<const T> values) {
    to.resize(to.size() + values.size_bytes());
    std::ranges::copy(std::as_bytes(values), to.end() - std::ssize(std::as_bytes(values)));
}

}  // namespace

RouteTable::RouteTable(std::uint32_t columns, std::uint32_t blocks)
    : columns_(columns),
      blocks_(blocks),
      directory_(std::size_t{columns} * blocks),
      seen_(std::min(std::bit_ceil(directory_.size()), most_tiles_seen)) {
    tiles_.reserve(std::min(directory_.size() + 1, most_tiles_reserved));
    is_shared_[append({})] = true;
}

RouteTable::TileId RouteTable::append(Tile tile) {
    if (tiles_.size() > std::numeric_limits<TileId>::max())
        throw std::length_error("the routes are past their limit of 256 GB");
    tiles_.push_back(tile);
    is_shared_.push_back(false);
    return static_cast<TileId>(tiles_.size() - 1);
}

RouteTable::TileId RouteTable::store(const Tile& tile) {
    std::uint64_t hash = 0;
    for (const std::uint64_t pair : std::bit_cast<std::array<std::uint64_t, sizeof tile / 8>>(tile))
        hash = (std::rotl(hash, 29) + pair) * 0x9e3779b97f4a7c15;
    Seen& seen = seen_[(hash >> 48) & (seen_.size() - 1)];
    const auto rest = static_cast<std::uint32_t>(hash >> 16);
    if (seen.hash == rest && tiles_[seen.tile] == tile) {
        is_shared_[seen.tile] = true;
    } else {
        seen = {rest, append(tile)};
    }
    return seen.tile;
}

RouteTable::Tile& RouteTable::edit(std::uint32_t column, std::uint32_t block) {
    TileId& tile = directory_[place(column, block)];
    if (is_shared_[tile]) tile = append(tiles_[tile]);
    return tiles_[tile];
}

sim::Bytes RouteTable::pack() const {
    sim::Bytes packed;
    append_all<PackedSizes>(packed, std::array{PackedSizes{blocks_, sets.words().size(), tiles_.size()}});
    append_all(packed, sets.words());
    append_all<Tile>(packed, tiles_);
    append_all<TileId>(packed, directory_);
    return packed;
}

void RouteTable::put_packed(const sim::Bytes& packed, std::uint32_t first_block) {
    std::span<const std::byte> rest = packed;
    const auto sizes = sim::take_plain<PackedSizes>(rest);
    std::vector<std::uint32_t> words(sizes.set_words);
    for (std::uint32_t& word : words) word = sim::take_plain<std::uint32_t>(rest);
    // The size of each set gives way to its id here.
    for (auto set = words.begin(); set != words.end();) {
        const std::span members(set + 1, *set);
        *set = sets.intern(members);
        set += 1 + std::ssize(members);
    }
    std::vector<TileId> tiles(sizes.tiles);
    for (TileId& id : tiles) {
        Tile tile = sim::take_plain<Tile>(rest);
        for (Entry& entry : tile) entry = entry & indirect ? entry : words[entry];
        id = store(tile);
    }
    std::vector<bool> is_used(tiles.size());
    for (std::uint32_t column = 0; column < columns_; ++column) {
        for (std::uint32_t block = 0; block < sizes.blocks; ++block) {
            const auto theirs = sim::take_plain<TileId>(rest);
            directory_[place(column, first_block + block)] = tiles[theirs];
            if (is_used[theirs]) is_shared_[tiles[theirs]] = true;
            is_used[theirs] = true;
        }
    }
}

std::size_t RouteTable::bytes() const {
    return directory_.size() * sizeof(TileId) + tiles_.size() * sizeof(Tile) + sets.words().size_bytes();
}

}  // namespace fmsim::models
