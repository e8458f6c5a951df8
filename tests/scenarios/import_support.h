// Imported graphs as text that a test can compare.
#pragma once

#include <string>

#include "scenarios/import/graph.h"
#include "tests/support/catch.h"

namespace fmsim::test {

inline scenarios::ImportedGraph graph_of(std::string_view text, const scenarios::GraphOptions& options = {}) {
    return scenarios::import_graph("g", text, options);
}

/// "a b c".
inline std::string names_in(const scenarios::ImportedGraph& graph) {
    std::string names;
    for (const scenarios::ImportedNode& node : graph.nodes) names += (names.empty() ? "" : " ") + node.name;
    return names;
}

/// "a-b b-c".
inline std::string links_in(const scenarios::ImportedGraph& graph) {
    std::string links;
    for (const scenarios::ImportedLink& link : graph.links)
        links += (links.empty() ? "" : " ") + graph.nodes[link.a].name + '-' + graph.nodes[link.b].name;
    return links;
}

}  // namespace fmsim::test
