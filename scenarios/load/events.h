#pragma once

#include "scenarios/load/graph.h"
#include "scenarios/load/links.h"

namespace fmsim::scenarios {

/// Checks the keys of a `set_link`, and gives its links as Graph::read_links does.
std::vector<PortId> links_to_set(Node& keys, Graph& graph);
/// The same for a `link_down` or `link_up`.
std::vector<PortId> links_to_switch(Node& selector, Graph& graph);

/// The entries of `events` as changes of single links, in time order.
std::vector<models::LinkChange> read_events(Node& events, Graph& graph, LinkReader& links);

}  // namespace fmsim::scenarios
