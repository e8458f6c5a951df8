// The ranks' saved states on their way to and from the checkpoint on rank 0. All ranks call these together.
#pragma once

#include <functional>
#include <span>

#include "models/network.h"
#include "scenarios/run/checkpoint.h"

namespace fmsim::scenarios {

/// Gives rank 0 every rank's `state`, each in order, but only some megabytes at a time.
void gather_in_pieces(std::span<const std::byte> state, sim::Team& team,
                      const std::function<void(std::uint32_t rank, std::span<const std::byte> piece)>& take);

/// The states of a checkpoint, which every rank gets from rank 0 one at a time. Only that has the `parts`. They and
/// `team` must outlive the result.
models::SavedStates saved_states(const SavedRun& run, const SavedParts& parts, sim::Team& team);

}  // namespace fmsim::scenarios
