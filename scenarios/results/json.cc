#include "scenarios/results/json.h"

#include <nlohmann/json.hpp>

namespace fmsim::scenarios {

Json nanoseconds_json(sim::Time time) {
    if (time == sim::never) return nullptr;
    if (time.count() % 1000 == 0) return time.count() / 1000;
    return static_cast<double>(time.count()) / 1000;
}

}  // namespace fmsim::scenarios
