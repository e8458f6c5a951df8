// The changes of links and nodes that a run's time plots mark.
#pragma once

#include <fmsim/sim/time.h>

#include <filesystem>
#include <string>
#include <vector>

namespace fmsim::scenarios {

struct MarkedEvent {
    sim::Time at;
    std::string text;  ///< Such as "link direct down".
};

struct EventList {
    std::vector<MarkedEvent> first;  ///< In order of time; as many as a plot has room for.
    std::size_t count = 0;
    std::string problem;  ///< Why there are none, if they could not be read. No figure depends on them.
};

/// The events of a results folder's scenario and the link changes of its driver, up to `end`. It needs no plugin.
EventList read_stored_events(const std::filesystem::path& folder, sim::Time end);

}  // namespace fmsim::scenarios
