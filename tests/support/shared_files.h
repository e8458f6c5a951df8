#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "tests/support/catch.h"
#include "tests/support/skip.h"

namespace fmsim::test {

/// A path in the folder of third-party data beside the checkout. Where that is absent, says that the test skips.
inline std::optional<std::filesystem::path> shared_path(std::string_view relative) {
    const auto path = std::filesystem::path(FMSIM_SOURCE_DIR).parent_path() / "shared" / relative;
    if (std::filesystem::exists(path)) return path;
    skip(path.string() + " is absent");
    return std::nullopt;
}

}  // namespace fmsim::test
