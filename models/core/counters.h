#pragma once

#include <vector>

#include "models/core/archive.h"
#include "models/results.h"
#include "sim/team.h"

namespace fmsim::models {

/// What models count at this rank's nodes. A model declares its counters, and nothing else lists them.
class Counters {
public:
    /// One model's.
    struct Range {
        std::uint32_t first = 0;
        std::uint32_t size = 0;
    };

    explicit Counters(std::size_t nodes) : nodes_(nodes) {}

    /// All ranks must ask for their models in one order, before the run.
    Range of(const ModelType& model);
    void add(Range model, std::uint32_t counter, NodeId node, std::uint64_t amount);

    /// All ranks call this. The totals are on rank 0.
    std::vector<CounterResult> collect(sim::Team& team) const;
    void save(Archive& archive);
    /// What was counted before the checkpoint goes to one rank.
    void load(Archive& archive);

private:
    struct Counter {
        const ModelType* model;
        std::uint32_t position;
        /// Empty until the first count.
        std::vector<std::uint64_t> by_node;
    };
    struct Count {
        std::uint32_t counter;
        NodeId node;
        std::uint64_t amount;
    };

    std::vector<Count> counts() const;

    std::size_t nodes_;
    std::vector<Counter> counters_;
};

}  // namespace fmsim::models
