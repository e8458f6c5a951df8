#pragma once

#include "scenarios/load/graph.h"
#include "scenarios/load/inputs.h"
#include "scenarios/load/links.h"
#include "scenarios/load/switching.h"

namespace fmsim::scenarios {

/// Builds the graph of a `topology` in any of its forms, and applies its overrides.
void read_topology(Node& topology, Graph& graph, LinkReader& links, SwitchReader& switches, Inputs& inputs,
                   std::vector<std::string>& warnings);

}  // namespace fmsim::scenarios
