// What the summary says of collectives, iterations and calls. Of the first two it covers those that finished.
#pragma once

#include <fmsim/sim/random.h>
#include <fmsim/sim/time.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/results/completions.h"

namespace fmsim::scenarios {

/// Of some runs of collectives.
struct CollectiveFigures {
    void add(const CollectiveFigures& other) {
        runs += other.runs;
        bus_bits += other.bus_bits;
        picoseconds += other.picoseconds;
    }
    sim::Time mean_time() const { return runs ? sim::Time(static_cast<std::int64_t>(picoseconds / runs)) : sim::never; }
    /// Their bits over their time, in bits per second.
    std::optional<double> bus_bandwidth() const {
        return picoseconds ? std::optional(1e12 * bus_bits / static_cast<double>(picoseconds)) : std::nullopt;
    }

    std::uint64_t runs = 0;
    double bus_bits = 0;
    sim::Uint128 picoseconds = 0;
};

struct IterationFigures {
    void add(const IterationFigures& other) {
        count += other.count;
        picoseconds += other.picoseconds;
        exposed_picoseconds += other.exposed_picoseconds;
        longest = std::max(longest, other.longest);
    }
    sim::Time mean_time() const { return mean_of(picoseconds); }
    sim::Time mean_exposed() const { return mean_of(exposed_picoseconds); }
    sim::Time mean_of(sim::Uint128 total) const {
        return count ? sim::Time(static_cast<std::int64_t>(total / count)) : sim::never;
    }

    std::uint64_t count = 0;
    sim::Uint128 picoseconds = 0;
    sim::Uint128 exposed_picoseconds = 0;
    sim::Time longest{};
};

/// Response times stand where completion times do.
struct CallFigures {
    struct Entry {
        std::string name;
        FlowFigures times;
    };

    std::vector<Entry> entries;
    FlowFigures times;
};

struct JobFigures {
    struct Group {
        std::string name;
        std::string kind;
        CollectiveFigures figures;
    };
    struct Entry {
        std::string name;
        IterationFigures iterations;
        /// In the order of their first rows.
        std::vector<Group> groups;
        bool is_unfinished = false;
    };

    /// Those that have iterations or collectives.
    std::vector<Entry> entries;
    /// Of all entries together.
    IterationFigures iterations;
    CollectiveFigures collectives;
    CallFigures calls;
};

}  // namespace fmsim::scenarios
