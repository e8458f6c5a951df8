#pragma once

#include <functional>
#include <string>

namespace fmsim::scenarios {

/// Takes a warning for the user. The command prints it, and the library returns it.
using Warn = std::function<void(const std::string&)>;

}  // namespace fmsim::scenarios
