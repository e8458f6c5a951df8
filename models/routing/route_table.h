#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "models/routing/hop_sets.h"
#include "models/routing/lanes.h"
#include "sim/huge_pages.h"
#include "sim/team.h"

namespace fmsim::models {

/// An entry for each row and column, at first the empty set.
///
/// A column's entries for a block of rows are a *tile*, of one cache line. Destinations that lie close together are
/// mostly reached alike, and ports have the same numbers at many nodes, so equal tiles are common. They are shared.
class RouteTable {
public:
    /// A set of `sets`, unless it is `indirect`.
    using Entry = std::uint32_t;
    static constexpr Entry indirect = 0x80000000;
    using Tile = std::array<Entry, lanes_per_block>;

    RouteTable() = default;
    RouteTable(std::uint32_t columns, std::uint32_t blocks);

    HopSets sets;

    [[gnu::always_inline]] Entry at(std::uint32_t column, std::uint32_t row) const {
        return tiles_[directory_[place(column, row / lanes_per_block)]][row % lanes_per_block];
    }

    /// All calls of this come before any of edit.
    void put(std::uint32_t column, std::uint32_t block, const Tile& tile) {
        directory_[place(column, block)] = store(tile);
    }
    /// The tile, no longer shared. Lasts until the next call.
    Tile& edit(std::uint32_t column, std::uint32_t block);

    sim::Bytes pack() const;
    /// Puts the blocks of a packed table with the same columns at `first_block` and after.
    void put_packed(const sim::Bytes& packed, std::uint32_t first_block);

    template <class Visit>
    void for_each_stored_entry(Visit visit) {
        for (Tile& tile : tiles_) {
            for (Entry& entry : tile) visit(entry);
        }
    }
    std::size_t stored_entries() const { return tiles_.size() * lanes_per_block; }
    std::size_t bytes() const;
    /// If no two tiles are equal; without the sets.
    static std::uint64_t most_bytes(std::uint64_t columns, std::uint64_t blocks) {
        return columns * blocks * (sizeof(Tile) + sizeof(TileId));
    }

private:
    using TileId = std::uint32_t;
    struct Seen {
        std::uint32_t hash = 0;
        TileId tile = 0;
    };

    std::size_t place(std::uint32_t column, std::uint32_t block) const { return std::size_t{column} * blocks_ + block; }
    TileId store(const Tile& tile);
    TileId append(Tile tile);

    std::uint32_t columns_ = 0;
    std::uint32_t blocks_ = 0;
    sim::LargeVector<TileId> directory_;
    sim::LargeVector<Tile> tiles_;
    std::vector<bool> is_shared_;
    /// The latest tiles, by their hash. An index of all would cost most where it finds least: where few are equal.
    std::vector<Seen> seen_;
};

}  // namespace fmsim::models
