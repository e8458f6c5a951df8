// Sizes that are valid alone, but that the network or its traffic makes pointless.
#pragma once

#include <span>

#include "scenarios/load/migration.h"
#include "scenarios/load/switching.h"

namespace fmsim::scenarios {

/// Refuses a queue or buffer that holds no packet, and a threshold that no queue can reach. `sizes` are those written
/// in queues. The scenario's links and transports must be complete.
void check_queue_sizes(std::span<Node* const> sizes, std::span<const SwitchReader::Written> switches,
                       const models::Registry& registry, Scenario& scenario, Migration& migration);

}  // namespace fmsim::scenarios
