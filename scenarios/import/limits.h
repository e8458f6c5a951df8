// What one imported file may hold. A count in a header is checked before anything is allocated for it.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string_view>

#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {

inline constexpr std::uint32_t max_imported_nodes = 4'000'000;
inline constexpr std::uint32_t max_imported_links = 16'000'000;
inline constexpr std::uint32_t max_imported_flows = 20'000'000;

[[noreturn]] inline void refuse_too_many(const Location& where, std::string_view things, std::uint32_t limit) {
    throw InputError(where, fmt::format("there are more {} than the limit of {}", things, limit));
}

}  // namespace fmsim::scenarios
