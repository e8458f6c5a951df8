#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "sim/team.h"

namespace fmsim::models {

/// What Network::save gave on every rank of an earlier run. No rank need hold more than one of them at a time.
struct SavedStates {
    std::uint32_t count = 0;
    sim::Time at{};
    /// Every rank calls it for each state in turn.
    std::function<sim::Bytes(std::uint32_t rank)> fetch;

    /// Of states in memory, which must outlive the result. Throws UnusableState.
    static SavedStates of(std::span<const sim::Bytes> states);
};

}  // namespace fmsim::models
