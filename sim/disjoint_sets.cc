#include "sim/disjoint_sets.h"

#include <boost/pending/disjoint_sets.hpp>
#include <numeric>

namespace fmsim::sim {
namespace {

/// Works on arrays that it does not own. Boost's variant with storage takes twice the memory.
using Forest = boost::disjoint_sets<std::uint8_t*, std::uint32_t*, boost::find_with_path_halving>;

}  // namespace

DisjointSets::DisjointSets(std::size_t size) : ranks_(size), parents_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
}

std::uint32_t DisjointSets::find(std::uint32_t member) {
    return Forest(ranks_.data(), parents_.data()).find_set(member);
}

void DisjointSets::join(std::uint32_t a, std::uint32_t b) { Forest(ranks_.data(), parents_.data()).union_set(a, b); }

std::vector<std::uint32_t> DisjointSets::least_members() {
    const auto size = static_cast<std::uint32_t>(parents_.size());
    std::vector<std::uint32_t> least(size);
    for (std::uint32_t member = size; member-- > 0;) least[find(member)] = member;
    for (std::uint32_t member = 0; member < size; ++member) least[member] = least[find(member)];
    return least;
}

}  // namespace fmsim::sim
