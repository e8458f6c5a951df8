// What every pluggable model sees. docs/plugins.md shows how to write one.
#pragma once

#include <fmsim/models/settings.h>
#include <fmsim/sim/random.h>

namespace fmsim::models {

/// A model's only sources of time, chance and transcendental functions: with any other, results depend on the machine.
class Context {
public:
    Time now() const { return *clock_; }
    /// The stream of the node that the model runs at.
    virtual sim::Random& random() = 0;
    virtual double log(double x) const = 0;
    virtual double pow(double base, double exponent) const = 0;
    virtual double cbrt(double x) const = 0;
    /// Adds to one of the model's `counters()`, by its position there. The results have the totals of each node.
    virtual void count(std::uint32_t counter, std::uint64_t amount = 1) = 0;

    double exponential(double mean) { return -log(1 - random().uniform()) * mean; }

protected:
    ~Context() = default;

    const Time* clock_ = nullptr;
};

/// What all kinds of models have. Each also needs `static constexpr const char* name`.
struct Model {
    /// Raise it when the saved state changes: checkpoints hold it.
    static constexpr std::uint32_t version = 1;
    static std::vector<Key> keys() { return {}; }
    /// The names of what it counts with Context::count.
    static std::vector<std::string> counters() { return {}; }
};

/// For a part that keeps nothing.
struct NoState {};

}  // namespace fmsim::models
