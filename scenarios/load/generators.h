#pragma once

#include "scenarios/load/graph.h"
#include "scenarios/load/links.h"

namespace fmsim::scenarios {

struct GeneratorKeys {
    std::string_view name;
    DeclaredKeys keys;
};

std::vector<GeneratorKeys> keys_of_generators();

/// Adds the nodes and links of `topology.generator`. Hosts come first, as h0, h1 and so on, and so do their links.
void generate_topology(Node& topology, Graph& graph, LinkReader& links);

}  // namespace fmsim::scenarios
