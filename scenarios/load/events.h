#pragma once

#include "scenarios/load/graph.h"
#include "scenarios/load/links.h"

namespace fmsim::scenarios {

/// Checks the keys of a `set_link`, and gives its links as Graph::read_links does.
std::vector<PortId> links_to_set(Node& keys, Graph& graph);
/// The same for a `link_down` or `link_up`.
std::vector<PortId> links_to_switch(Node& selector, Graph& graph);

/// When an entry of `events` happens.
struct EventTimes {
    Time first;
    Time every{};
    std::uint64_t count = 1;

    Time at(std::uint64_t number) const { return first + static_cast<std::int64_t>(number) * every; }
};
/// It repeats no later than the run's `duration`.
EventTimes read_event_times(Node& event, Time duration);

/// The entries of `events` as changes of single links, in time order.
std::vector<models::LinkChange> read_events(Node& events, Graph& graph, LinkReader& links);

/// A run without a duration lasts until all traffic has ended, which it cannot behind an outage that does not.
void refuse_endless_outages(Node& root, Graph& graph, const RateTraces& traces);

}  // namespace fmsim::scenarios
