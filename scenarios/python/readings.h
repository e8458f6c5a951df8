// What a Link and a Flow show, by the names that Python gives it.
#pragma once

#include <pybind11/pybind11.h>

#include <string_view>

#include "models/readings.h"

namespace fmsim::scenarios::python {

/// Times are nanoseconds, and what has not happened or does not apply is None. Throws for an unknown name.
pybind11::object reading(const models::PortState& port, std::string_view name);
pybind11::object reading(const models::FlowState& flow, std::string_view name);

}  // namespace fmsim::scenarios::python
