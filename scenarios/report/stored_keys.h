#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

namespace fmsim::scenarios {

/// Removes the first line from `text`, and gives it without its end.
std::string_view take_line(std::string_view& text);

/// A results folder's scenario.yaml with all lines blank but those of some top-level keys, since its topology may take
/// seconds to parse. fmsim writes each such key at the start of a line, and no alias. Throws InputError.
std::string stored_keys(const std::filesystem::path& file, std::initializer_list<std::string_view> keys);

}  // namespace fmsim::scenarios
