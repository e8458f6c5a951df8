#pragma once

#include <span>
#include <vector>

#include "models/run/rank.h"

namespace fmsim::models {

/// Measures how the work lies over nodes and links, from counts that the models keep anyway.
class LoadSurvey {
public:
    explicit LoadSurvey(Rank& rank) : rank_(rank) { begin(); }

    /// Also after nodes have moved.
    void begin();
    /// What this rank's nodes have done since then.
    sim::Bytes report() const;

    /// Adds a rank's report to each node's `load`, and to the traffic of `links`.
    static void add(std::span<const std::byte> report, const NetworkSpec& spec, std::span<double> load,
                    std::span<sim::Channel> links);

private:
    /// Calls `visit(key, count)` with the events that each own node has sent, and then with each port's packets.
    void for_each_count(auto visit) const;

    Rank& rank_;
    /// In that order. Counts wrap, but not twice within a survey that matters.
    std::vector<std::uint32_t> at_start_;
};

}  // namespace fmsim::models
