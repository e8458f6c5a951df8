#pragma once

#include <filesystem>
#include <string>

namespace fmsim::scenarios {

/// A path as one word of a command that the user may paste into a shell.
std::string pasteable(const std::filesystem::path& path);

}  // namespace fmsim::scenarios
