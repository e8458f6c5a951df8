#pragma once

#include <map>
#include <string>

#include "models/spec.h"
#include "scenarios/load/inputs.h"

namespace fmsim::scenarios {

/// Reads `rate: {trace: FILE}`, and keeps the spec's table of traces. Many links may share a file, which is parsed
/// once.
class RateTraces {
public:
    RateTraces(models::NetworkSpec& spec, Inputs& inputs) : spec_(spec), inputs_(inputs) {}

    /// Its place in NetworkSpec::rate_traces.
    std::uint32_t read(Node& rate);
    /// The first in the scenario that names this one.
    const Node& key_of(std::uint32_t trace) const { return *first_keys_.at(trace); }
    /// For keys that have gone, and whose places in memory others may take.
    void forget_keys() { by_keys_.clear(); }

private:
    models::NetworkSpec& spec_;
    Inputs& inputs_;
    /// Opening a file points its key at the copy, so a key cannot be read twice.
    std::map<const Node*, std::uint32_t> by_keys_;
    std::vector<const Node*> first_keys_;
    /// By the copy's path, and the period.
    std::map<std::pair<std::string, sim::Time>, std::uint32_t> by_file_;
};

}  // namespace fmsim::scenarios
