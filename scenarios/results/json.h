// The JSON that results are written in.
#pragma once

#include <fmsim/sim/time.h>
#include <nlohmann/json_fwd.hpp>

namespace fmsim::scenarios {

using Json = nlohmann::ordered_json;

/// Null for `never`.
Json nanoseconds_json(sim::Time time);

}  // namespace fmsim::scenarios
