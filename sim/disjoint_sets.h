#pragma once

#include <cstdint>
#include <vector>

namespace fmsim::sim {

/// Union-find over the numbers below `size`, each of which starts in a set of its own.
class DisjointSets {
public:
    explicit DisjointSets(std::size_t size);

    /// The member that stands for `member`'s set until the next join.
    std::uint32_t find(std::uint32_t member);
    void join(std::uint32_t a, std::uint32_t b);
    /// For each number, the least one of its set. Unlike find, this does not depend on the order of the joins.
    std::vector<std::uint32_t> least_members();

private:
    std::vector<std::uint8_t> ranks_;
    std::vector<std::uint32_t> parents_;
};

}  // namespace fmsim::sim
