#pragma once

#include <deque>
#include <vector>

#include "scenarios/load/entry.h"
#include "scenarios/load/transports.h"

namespace fmsim::scenarios {

struct TrafficKind {
    std::string_view name;
    const models::ProgramType* program;      ///< Null for a trace, which is read and not run.
    const models::TransportType* transport;  ///< Null where the entry's `protocol` chooses.
    /// Beside those of the program and the transport.
    std::vector<DeclaredKey> keys = {};
};

/// Each transport's name, for one flow of it; each program's; and `trace`.
std::vector<TrafficKind> traffic_kinds(const models::Registry& registry);

/// The entries of `traffic`, which become flows in two steps: so a total past the limit costs no time and no memory.
class Traffic {
public:
    /// Reads the keys of every entry, fills in their defaults, and counts the flows.
    Traffic(std::list<Node>& entries, TrafficContext& context, TransportReader& transports,
            const models::Registry& registry);
    Traffic(const Traffic&) = delete;
    Traffic& operator=(const Traffic&) = delete;

    /// Makes the scenario's flows, and what they wait for.
    void add_flows();

private:
    TrafficContext& context_;
    const std::size_t first_entry_;  ///< Among the scenario's.
    std::deque<Entry> entries_;
    std::vector<FlowPlan> plans_;  ///< They refer to the entries.
};

}  // namespace fmsim::scenarios
