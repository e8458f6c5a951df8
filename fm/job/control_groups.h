#pragma once

#include <string>
#include <vector>

namespace fmsim::fm {

/// The folders of the control groups that can limit this process in the matter of `controller`, such as "cpu".
std::vector<std::string> control_groups(const std::string& controller);

}  // namespace fmsim::fm
