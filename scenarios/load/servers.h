// Servers: GPUs that an NVSwitch joins by scale-up links, which carry no packets.
#pragma once

#include "scenarios/load/graph.h"
#include "scenarios/load/links.h"

namespace fmsim::scenarios {

/// With a server's number, the name of its NVSwitch.
inline constexpr std::string_view nvswitch_prefix = "nvswitch";

/// What such a link takes from `defaults.link`.
LinkSettings scale_up_defaults(const LinkReader& links);
/// The topology's `scale_up_link`.
LinkSettings read_scale_up_link(Node& topology, LinkReader& links);
/// For a map with the keys of a scale-up link: refuses those that only packets can have.
void refuse_keys_for_packets(Node& link);

/// For a written topology's `servers`. The first comes after all other nodes, and the second after all other links.
void add_listed_nvswitches(Node& topology, Graph& graph);
void read_listed_servers(Node& topology, Graph& graph, LinkReader& links);

}  // namespace fmsim::scenarios
