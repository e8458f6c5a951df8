// Whether a results folder's files are as its summary says. The checks throw InputError.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "scenarios/results/summary.h"

namespace fmsim::scenarios {

/// 0 where there is no such key.
std::uint64_t count_in(const StoredSummary::Figures& figures, std::string_view key);
double simulated_ns(const StoredSummary& summary);

void require_rows(const std::filesystem::path& file, std::size_t found, std::uint64_t expected);

/// A series that lacks its end would be drawn as if the run had ended there. Of a release that did not note the
/// file's size, only a cut within a row shows.
void require_whole_series(const std::filesystem::path& folder, const StoredSummary& summary, const char* name);

}  // namespace fmsim::scenarios
