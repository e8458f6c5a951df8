// A link's rate over time, from a Mahimahi trace or a CSV of times and rates.
#pragma once

#include <string>
#include <string_view>

#include "models/link/rate_trace.h"

namespace fmsim::scenarios {

/// The most opportunities or rows in a trace.
inline constexpr std::size_t max_rate_trace_lines = 10'000'000;

/// Whether the first line that says anything is one word. A CSV's has two.
bool is_mahimahi_trace(const std::string& file, std::string_view bytes);

// These throw InputError.
models::RateTrace import_mahimahi_trace(const std::string& file, std::string_view bytes);
/// With a `period` of `never`, the last rate stays.
models::RateTrace import_rate_table(const std::string& file, std::string_view bytes, sim::Time period);

}  // namespace fmsim::scenarios
