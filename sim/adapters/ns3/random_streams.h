// ns-3 numbers random streams from one counter. The ranks keep that counter together, so each stream is the plain
// program's. Its values are too, as long as only one rank draws them.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace fmsim::sim::adapters::random_streams {

std::uint64_t& next_index();

/// The streams from which this rank's nodes have begun to draw since the last call, for all ranks to `compare`.
std::string news();
/// Falls back if nodes on two ranks draw from one stream.
void compare(std::span<const std::string_view> news_by_rank, int own_rank);

}  // namespace fmsim::sim::adapters::random_streams
