#pragma once

#include <span>

#include "models/core/rank_context.h"
#include "sim/team.h"

namespace fmsim::models {

/// Carries events, with their extensions, from this rank's kernel to those of other ranks. A batch depends on no other.
class Wire {
public:
    Wire(RankContext& rank, const sim::Team& team);

    /// See Stepper::take_batch.
    Time take_batch(int to, sim::Bytes& batch);
    void receive(std::span<const std::byte> batch);

private:
    RankContext& rank_;
};

}  // namespace fmsim::models
