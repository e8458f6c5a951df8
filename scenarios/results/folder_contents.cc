#include "scenarios/results/folder_contents.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "scenarios/results/file_names.h"

namespace fmsim::scenarios {
namespace {

namespace fs = std::filesystem;

bool is_real_folder(const fs::path& path) { return fs::is_directory(fs::symlink_status(path)); }

bool is_input(std::string_view name) { return fs::path(name).parent_path() == file_names::inputs; }

bool begins_with(const fs::path& file, std::string_view start) {
    if (!fs::is_regular_file(fs::symlink_status(file))) return false;
    std::string found(start.size(), '\0');
    std::ifstream(file, std::ios::binary).read(found.data(), std::ssize(found));
    return found == start;
}

/// What no run replaces, and none minds.
bool is_left_alone(const fs::path& folder, std::string_view name) {
    return name == file_names::lock || name == file_names::work || name == "lost+found" || name.starts_with(".nfs") ||
           (name.starts_with(file_names::kept_checkpoint_prefix) && is_real_folder(folder / name));
}

std::optional<std::string> first_foreign_file(const fs::path& folder) {
    std::set<std::string> own;
    bool list_is_lost = false;
    try {
        if (has_results(folder) || has_lost_summary(folder)) {
            list_is_lost = !summary_unless_damaged(folder);
            own = files_of_run(folder / file_names::summary);
        }
    } catch (const InputError&) {
        return file_names::summary;
    }
    if (has_checkpoint(folder)) own.insert({file_names::report, file_names::fct});
    for (const std::string& name : list_files(folder)) {
        if (own.contains(name) || is_checkpoint_or_recording(name) || is_left_alone(folder, name)) continue;
        if (list_is_lost && (is_input(name) || name.ends_with(".pcap"))) continue;
        if (name != file_names::partial || !has_partial_results(folder)) return name;
        if (const auto within = first_foreign_file(folder / name)) return name + '/' + *within;
    }
    return std::nullopt;
}

}  // namespace

std::vector<std::string> list_files(const fs::path& folder) {
    std::vector<std::string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        const fs::path name = entry.path().filename();
        names.push_back(name);
        if (name != file_names::inputs || !is_real_folder(entry)) continue;
        for (const auto& input : fs::directory_iterator(entry)) names.push_back(name / input.path().filename());
    }
    std::ranges::sort(names);
    return names;
}

bool has_results(const fs::path& folder) { return fs::exists(folder / file_names::summary); }

bool has_lost_summary(const fs::path& folder) {
    // A user's own trace and topology may have these names, but not these columns.
    return !has_results(folder) && fs::exists(folder / file_names::scenario) &&
           begins_with(folder / file_names::flows, "flow,kind,from,to,bytes,start_ns,finish_ns,") &&
           begins_with(folder / file_names::links, "from,to,packets,bytes,drops,marks,");
}

bool has_checkpoint(const fs::path& folder) {
    return fs::exists(folder / file_names::checkpoint) || fs::exists(folder / file_names::previous_checkpoint);
}

bool has_partial_results(const fs::path& folder) {
    const fs::path partial = folder / file_names::partial;
    try {
        if (!is_real_folder(partial) || !has_results(partial)) return false;
        const std::optional<StoredSummary> summary = summary_unless_damaged(partial);
        return !summary || summary->partial;
    } catch (const InputError&) {
        return false;
    }
}

bool has_unfinished_run(const fs::path& folder) {
    return has_checkpoint(folder) || fs::exists(folder / file_names::work / file_names::start);
}

/// By the whole name, as a user may keep a copy of a checkpoint beside it.
bool is_checkpoint_or_recording(std::string_view name) {
    using namespace file_names;
    if (name == checkpoint || name == previous_checkpoint) return true;
    if (!name.starts_with(recording_prefix)) return false;
    name.remove_prefix(recording_prefix.size());
    return name.find_first_not_of("0123456789abcdef") == 8 && name.substr(8) == recording_suffix;
}

std::optional<fs::path> latest_results(const fs::path& folder) {
    // A run that finishes removes partial/, so that is the later of the two.
    if (has_partial_results(folder)) return folder / file_names::partial;
    return has_results(folder) || has_lost_summary(folder) ? std::optional(folder) : std::nullopt;
}

std::optional<StoredSummary> summary_unless_damaged(const fs::path& results) {
    if (has_lost_summary(results)) return std::nullopt;
    try {
        StoredSummary summary = read_summary(results / file_names::summary);
        // A file that is missing was removed by someone who did not need it.
        const auto was_emptied = [&](const std::string& name) {
            std::error_code missing;
            return fs::path(name).filename() == name && fs::file_size(results / name, missing) == 0;
        };
        if (std::ranges::any_of(summary.files, was_emptied)) return std::nullopt;
        return summary;
    } catch (const NotASummary&) {
        for (const char* name : {file_names::flows, file_names::links, file_names::scenario}) {
            if (!fs::exists(results / name)) throw;
        }
        return std::nullopt;
    }
}

std::set<std::string> files_of_run(const fs::path& summary_file) {
    using namespace file_names;
    std::set<std::string> names = {summary, inputs, report, fct};
    std::vector<std::string> files = {flows,       links,      link_series, flow_series, counters,
                                      collectives, iterations, calls,       timeline,    scenario};
    try {
        if (fs::exists(summary_file)) files = read_summary(summary_file).files;
    } catch (const NotASummary&) {
        // The usual names stand in for its list.
    }
    names.insert(files.begin(), files.end());
    return names;
}

void require_only_own_files(const fs::path& folder) {
    const std::optional<std::string> name = first_foreign_file(folder);
    if (!name) return;
    throw InputError(fmt::format(
        "{} holds {}, which is no part of a run's results, so it is never replaced; choose a new or empty folder",
        folder.string(), in_quotes(*name)));
}

std::string describe_failure(const std::string& error, bool partial, const fs::path& folder) {
    if (!partial) return fmt::format("{}; the results are in {}", error, folder.string());
    return fmt::format("{}; what the run had measured is in {}", error, (folder / file_names::partial).string());
}

}  // namespace fmsim::scenarios
