// The libraries' exceptions and messages, as Python gets them.
#pragma once

#include <pybind11/pybind11.h>

#include <string>

namespace fmsim::scenarios::python {

/// What the command and the module give the loader for the file of a scenario that is a dict.
inline constexpr const char* dict_file = "scenario";

/// The text need not be UTF-8. A line and column in a dict are left out, as users never see that text.
pybind11::str message_of(std::string text);

/// Makes this module's functions raise the exceptions of fmsim._errors.
void translate_exceptions();

}  // namespace fmsim::scenarios::python
