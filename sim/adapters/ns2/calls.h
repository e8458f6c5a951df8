#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "sim/adapters/ns2/world.h"

namespace fmsim::sim::ns2 {

struct Outcome {
    int status = TCL_OK;
    std::vector<std::string> values;
};

/// Keeps every rank's Tcl interpreter in the same state. What only one rank can do, that rank does, and tells the
/// others the outcome. If its C++ code runs Tcl meanwhile, they all do.
class Calls {
public:
    /// Runs a script as ns-2's C++ code does.
    using Evaluate = std::function<void(std::string script)>;

    Calls(World& world, Evaluate evaluate) : world_(world), evaluate_(std::move(evaluate)) {}

    /// All ranks call it together, and only `leader` runs `work`.
    Outcome on(int leader, const std::function<Outcome()>& work);

    /// For the leader, within its work: has all ranks run a script.
    void evaluate(std::string_view script);
    /// For the leader, within its work: `site` has got hold of an object.
    void claim(ObjectId id, Site site);
    /// The same, on all ranks together.
    void settle(ObjectId id, Site site);

private:
    enum class Step : std::uint8_t { evaluate, claim, end };

    void tell(Step step, std::string_view details);
    Outcome follow(int leader);
    void run(std::string_view script);

    World& world_;
    Evaluate evaluate_;
};

}  // namespace fmsim::sim::ns2
