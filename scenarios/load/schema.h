#pragma once

#include <fmsim/models/registry.h>

#include <string>

namespace fmsim::scenarios {

/// A JSON Schema (draft 7) of scenarios that use these models. It knows keys and the form of values; what depends on
/// other keys or on the network is left to the loader.
std::string scenario_schema(const models::Registry& registry);

}  // namespace fmsim::scenarios
