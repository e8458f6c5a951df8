// Units as files state them apart from their numbers: in a header, or in the name of an attribute.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "scenarios/text/decimal.h"

namespace fmsim::scenarios {

/// A rate's unit as parse_rate spells it. In a map, `G`, `Gb` and `GbE` mean Gbit/s, as on a data sheet.
std::string spelt_rate_unit(std::string_view unit);

/// The bytes that a word such as `KB`, `kb`, `MiB`, `kilobytes` or `bits` stands for, if it is such a word.
/// Throws ValueError for `Kb` and its like.
std::optional<Scale> size_unit_named(std::string_view word);

}  // namespace fmsim::scenarios
