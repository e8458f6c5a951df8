// A `topology` that names a file.
#pragma once

#include "scenarios/import/graph.h"
#include "scenarios/load/graph.h"
#include "scenarios/load/inputs.h"
#include "scenarios/load/links.h"

namespace fmsim::scenarios {

/// The keys beside `file`.
GraphOptions read_graph_options(Node& topology);

void read_imported_topology(Node& topology, Graph& graph, LinkReader& links, Inputs& inputs,
                            std::vector<std::string>& warnings);

}  // namespace fmsim::scenarios
