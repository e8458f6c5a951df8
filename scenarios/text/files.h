#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {

/// The limit on a topology, trace or distribution file.
inline constexpr std::uint64_t max_input_bytes = std::uint64_t{1} << 30;

/// A file's bytes. Throws an InputError at `named_at` if it cannot be read or is larger than `limit_bytes`.
std::string read_file(const std::filesystem::path& path, const Location& named_at = {},
                      std::uint64_t limit_bytes = max_input_bytes);

bool is_utf8(std::string_view bytes);
/// `bytes` if they are UTF-8, and else what they say in Latin-1.
std::string utf8_or_latin1(std::string_view bytes);

/// `bytes` without a byte-order mark. Throws an InputError that says so if they are compressed or UTF-16.
std::string_view plain_text(const std::string& file, std::string_view bytes);

}  // namespace fmsim::scenarios
