#pragma once

#include <span>
#include <vector>

#include "models/spec.h"

namespace fmsim::models {

/// What one rank knows about a port that is paused for one class.
struct PauseFact {
    enum Kind : std::uint32_t {
        /// The port is paused, and all that it sent has arrived.
        silent,
        /// Its neighbour has paused it, and holds all of its packets in paused ports, of which `blocker` is one.
        waits_for,
    };
    Kind kind;
    std::uint32_t slot;
    PortId port;
    PortId blocker = none;
};

/// A cycle of ports that can never be resumed, or nothing. A port is resumed only when one of its packets leaves the
/// next switch, so the test is exact and needs no timeout. Packets keep their class, so a cycle lies within one.
std::vector<PortId> find_pause_cycle(std::span<const PauseFact> facts);

}  // namespace fmsim::models
