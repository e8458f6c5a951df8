// A reader for each graph format. Each throws InputError.
#pragma once

#include <string>
#include <string_view>

#include "scenarios/import/graph.h"

namespace fmsim::scenarios {

struct GraphFile {
    const std::string& path;
    std::string_view text;  ///< Without a byte-order mark.
    const GraphOptions& options;
};

ImportedGraph read_gml(const GraphFile& file);
ImportedGraph read_graphml(const GraphFile& file);
ImportedGraph read_dot(const GraphFile& file);
ImportedGraph read_node_link(const GraphFile& file);
/// Native or XML.
ImportedGraph read_sndlib(const GraphFile& file);
ImportedGraph read_repetita(const GraphFile& file);
ImportedGraph read_htsim_topo(const GraphFile& file);
/// Reads latencies instead where the file's name or `delay_unit` says so.
ImportedGraph read_rocketfuel_weights(const GraphFile& file);
ImportedGraph read_rocketfuel_latencies(const GraphFile& file);
ImportedGraph read_rocketfuel_cch(const GraphFile& file);
ImportedGraph read_brite(const GraphFile& file);
ImportedGraph read_inet(const GraphFile& file);
ImportedGraph read_orbis(const GraphFile& file);
ImportedGraph read_counted_list(const GraphFile& file);
ImportedGraph read_caida(const GraphFile& file);
ImportedGraph read_rdma_topology(const GraphFile& file);

bool opens_dot_graph(std::string_view text);
/// Whether the first of a file's pairs of numbers counts the nodes and links of the rest. Throws AmbiguousInput where
/// it could as well be a link.
bool first_pair_counts(const std::string& file, std::string_view text);

}  // namespace fmsim::scenarios
