#pragma once

#include "scenarios/import/graph.h"

namespace fmsim::scenarios {

/// Gives the graph's NVSwitches the links that ImportedNode::Kind describes, or refuses it. Several in one server
/// become one, whose links have the sum of their rates.
void form_servers(const std::string& file, ImportedGraph& graph);

}  // namespace fmsim::scenarios
