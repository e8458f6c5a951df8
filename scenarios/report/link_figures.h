// One run's links, reduced to what a report shows. The result is small however large the network is.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/results.h"
#include "scenarios/import/geography.h"
#include "scenarios/text/names.h"

namespace fmsim::scenarios {

struct Drawing {
    /// What is left out so that the rest can be read. The busiest links, and those with most drops, never are.
    enum class Part : std::uint8_t { whole, without_leaves, busiest };

    struct Node {
        std::string name;
        int tier;      ///< Its hops from the nearest node that has one link, or -1 if they are more than a fabric's.
        double along;  ///< From 0 to 1, its position among all the network's nodes of that tier.
        std::optional<Place> place;
    };

    struct Link {
        std::uint32_t a;  ///< Into `nodes`.
        std::uint32_t b;
        double utilization;   ///< Of the busier direction.
        std::uint64_t drops;  ///< Of both directions.
        std::uint64_t max_queue_bytes;
        sim::Time paused;  ///< Of the direction that was paused longer.
        std::string name;  ///< Empty if it has none.
    };

    Part part = Part::whole;
    std::vector<Node> nodes;
    std::vector<Link> links;
};

struct NamedPort {
    std::string from;
    std::string to;
    std::string link;  ///< Empty if it has no name.
    models::PortResult counters;
};

struct LinkReport {
    Drawing drawing;
    std::vector<NamedPort> busiest;
    std::vector<NamedPort> most_drops;
    std::vector<std::uint64_t> utilization_bins;  ///< How many directions were used up to 5%, 10% and so on.
};

class LinkCounter {
public:
    /// The arguments must outlive it.
    LinkCounter(std::span<const models::LinkSpec> links, const Names& names,
                const std::map<models::LinkId, std::string>& link_names, const std::map<models::NodeId, Place>& places);
    ~LinkCounter();

    /// Takes every link's two ports, in order.
    void add(std::span<const models::PortResult> ports);
    /// Once.
    LinkReport finish();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace fmsim::scenarios
