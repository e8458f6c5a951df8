// What is in a results folder, and whose it is. Nothing here writes, or needs the folder's lock.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scenarios/results/summary.h"

namespace fmsim::scenarios {

/// The names in a folder and in its inputs/, in order. Nothing that is removed by name is taken from a file's text.
std::vector<std::string> list_files(const std::filesystem::path& folder);

bool has_results(const std::filesystem::path& folder);
/// Whether it has a run's tables and scenario without their summary, as a copy that was interrupted leaves them.
bool has_lost_summary(const std::filesystem::path& folder);
bool has_checkpoint(const std::filesystem::path& folder);
/// Whether the folder's partial/ holds what a failed run had measured.
bool has_partial_results(const std::filesystem::path& folder);
/// Whether `resume` has a run to continue there, if only from its start.
bool has_unfinished_run(const std::filesystem::path& folder);
bool is_checkpoint_or_recording(std::string_view name);

/// The results of the last run that came to an end there, well or not: partial/, the folder itself, or nothing.
std::optional<std::filesystem::path> latest_results(const std::filesystem::path& folder);

/// Nothing if the results are damaged as a power cut or a broken copy leaves them, with a file that is empty or a
/// summary that is cut short or lost. Throws InputError for a summary.json that is another program's, or of a later
/// format.
std::optional<StoredSummary> summary_unless_damaged(const std::filesystem::path& results);

/// What the run that wrote this summary left beside it; if that is damaged or lost, the names that all runs use.
std::set<std::string> files_of_run(const std::filesystem::path& summary);

/// Throws InputError if anything is in the folder that fmsim did not write.
void require_only_own_files(const std::filesystem::path& folder);

/// The message for a summary with an `error`, which says where its results are.
std::string describe_failure(const std::string& error, bool partial, const std::filesystem::path& folder);

}  // namespace fmsim::scenarios
