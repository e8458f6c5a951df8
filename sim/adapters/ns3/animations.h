// NetAnim's AnimationInterface counts the packets of all nodes in one object, of which each rank has a copy.
#pragma once

#include <span>
#include <string>

namespace fmsim::sim::adapters::animations {

/// What each animation has counted for this rank's nodes, for all ranks to `merge`.
std::string news();
/// Brings the counts of all nodes up to date. Falls back if an animation has had more packets than its file takes.
void merge(std::span<const std::string_view> news_by_rank);

}  // namespace fmsim::sim::adapters::animations
