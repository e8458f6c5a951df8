// How switches buffer, mark and route.
#pragma once

#include "scenarios/load/values.h"

namespace fmsim::scenarios {

models::SwitchSpec read_switch(Node& keys);

/// Refuses a buffer that cannot hold the pause headroom of `spec`, whose links and transports must be complete.
void check_pfc_buffer(Node& keys, const models::NetworkSpec& spec);

/// `has_weights`: the scenario itself gives links weights, which then are the default metric.
models::RoutingSpec read_routing(Node& keys, const models::Registry& registry, bool has_weights);

}  // namespace fmsim::scenarios
