// NetAnim's AnimationInterface counts for all nodes in one object. On point-to-point links no count reaches the file,
// unless the program asks for them, in which case the ranks write different things.
#pragma once

#include <span>
#include <string>

namespace fmsim::sim::adapters::animations {

/// How many packets each animation has had on this rank, for all ranks to `compare`.
std::string news();
/// Falls back if together they exceed what one file takes.
void compare(std::span<const std::string_view> news_by_rank);

}  // namespace fmsim::sim::adapters::animations
