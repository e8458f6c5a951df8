// ns-3 registers many types, tags among them, only when they are first used, and a rank silently garbles a tag whose
// type it has not met. So ranks tell each other the names of new types, and reserve their ids.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fmsim::sim::adapters::type_names {

/// The names of the types registered after the first `known`, which it then brings up to date.
std::string since(std::uint16_t& known);
/// How many types this process has constructed.
std::uint64_t constructed();
/// Takes what `since` gave on another rank.
void reserve(std::string_view names);

}  // namespace fmsim::sim::adapters::type_names
