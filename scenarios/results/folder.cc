#include "scenarios/results/folder.h"

#include <fmsim/models/job.h>
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "scenarios/results/file_modes.h"
#include "scenarios/results/file_names.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/results/output_file.h"

namespace fmsim::scenarios {
namespace {

namespace fs = std::filesystem;

// Within the work folder:
constexpr const char* complete_name = "complete";
constexpr const char* replaced_summary_name = "replaced.json";

/// No row is shorter than this, so a run is never refused that would have fitted.
std::uint64_t least_table_bytes(const models::NetworkSpec& spec) {
    constexpr std::uint64_t flow_row = 30, link_row = 22, headers_and_summary = 1000;
    std::uint64_t bytes = flow_row * spec.flows.size() + link_row * 2 * spec.links.size() + headers_and_summary;
    // What a job has not begun when its run ends has no row.
    if (spec.end() != sim::never) return bytes;
    constexpr std::uint64_t collective_row = 24, iteration_row = 14, call_row = 12, beyond_any_disk = 1ULL << 56;
    for (const models::ProgramSpec& program : spec.programs) {
        if (!program.job) continue;
        bytes = std::min(bytes, beyond_any_disk) +
                collective_row * std::min(program.job->collectives(), beyond_any_disk) +
                iteration_row * std::min(program.job->iterations(), beyond_any_disk) +
                call_row * std::min(program.job->calls(), beyond_any_disk);
    }
    return bytes;
}

/// Removes from `folder` the files that `summary` names, and then that.
void remove_run(const fs::path& folder, const fs::path& summary) {
    const std::set<std::string> own = files_of_run(summary);
    for (const std::string& name : list_files(folder)) {
        if (own.contains(name) && name != file_names::inputs && name != file_names::summary) fs::remove(folder / name);
    }
    fs::remove(summary);
}

void remove_if_empty(const fs::path& folder) {
    std::error_code not_empty;
    fs::remove(folder, not_empty);
}

}  // namespace

ResultsFolder::ResultsFolder(const fs::path& path, bool is_new) : path_(path), lock_(path, is_new) {
    if (!fs::exists(work() / complete_name)) return;
    require_held();
    finish_commit();
}

ResultsFolder::~ResultsFolder() {
    try {
        if (own_work_.empty() || !lock_.held() || fs::exists(work() / complete_name)) return;
        if (fs::exists(work())) clear_work_except(keeps_start_ ? start() : "");
        remove_if_empty(work());
        if (!has_checkpoint(path_)) remove_checkpoints_except({});
    } catch (const std::exception&) {
        // What could not be tidied is recognised, and removed, by the next run in this folder.
    }
}

fs::path ResultsFolder::work() const { return path_ / file_names::work; }

fs::path ResultsFolder::start() const { return work() / file_names::start; }

void ResultsFolder::clear_work_except(const fs::path& kept) const {
    for (const std::string& name : list_files(work())) {
        if (work() / name != kept) fs::remove_all(work() / name);
    }
}

void ResultsFolder::begin(const Scenario& scenario) {
    require_held();
    const FileModes modes(path_);
    const Readers readers = readers_of_all(scenario.resolved);
    results_mode_ = modes.of_results(readers);
    checkpoint_mode_ = modes.of_copy(readers);
    try {
        fs::create_directory(work());
        clear_work_except(start());
        own_work_ = work() / fmt::format("{:08x}", std::random_device()());
        fs::create_directory(own_work_);
        // The tables get their permissions only when they are complete.
        if (results_mode_ != fs::perms(0666))
            fs::permissions(own_work_, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove);
        fs::create_directories(staging() / file_names::inputs);
    } catch (const fs::filesystem_error& error) {
        throw InputError(fmt::format("cannot write in {}: {}", path_.string(), error.code().message()));
    }

    write_file(staging() / file_names::scenario, {bytes_of(scenario.resolved.text)},
               modes.of_copy(scenario.resolved.readers));
    for (const InputFile& input : scenario.resolved.inputs) {
        write_file(staging() / file_names::inputs / fs::path(input.name).filename(), {bytes_of(input.bytes)},
                   modes.of_copy(input.readers));
    }
    const fs::space_info space = fs::space(path_);
    if (const std::uint64_t needed = least_table_bytes(scenario.spec); space.capacity > 0 && space.free < needed) {
        throw std::system_error(std::make_error_code(std::errc::no_space_on_device),
                                fmt::format("cannot write in {}: the results need at least {} bytes, and {} are free",
                                            path_.string(), needed, space.free));
    }
}

std::vector<std::string> ResultsFolder::staged_files() const {
    std::vector<std::string> names = list_files(staging());
    std::erase(names, file_names::inputs);
    return names;
}

void ResultsFolder::sync_staged() const { sync_to_disk(staging(), list_files(staging())); }

void ResultsFolder::restrict_staged() const {
    if (results_mode_ == fs::perms(0666)) return;
    for (const fs::directory_entry& file : fs::directory_iterator(staging())) {
        if (file.is_directory() || file.path().filename() == file_names::scenario) continue;
        fs::permissions(file, file.status().permissions() & results_mode_);
    }
}

void ResultsFolder::commit() {
    require_held();
    restrict_staged();
    // Once the move has begun, tables without a summary may be the new ones.
    if (has_lost_summary(path_)) write_file(path_ / file_names::summary, {});
    fs::rename(staging(), work() / complete_name);
    sync_to_disk(work());
    finish_commit();
}

void ResultsFolder::commit_partial() {
    require_held();
    restrict_staged();
    remove_partial_results();
    fs::rename(staging(), path_ / file_names::partial);
    sync_to_disk(path_);
    if (!has_results(path_)) {
        for (const char* of_stopped_run : {file_names::report, file_names::fct}) fs::remove(path_ / of_stopped_run);
    }
    remove_checkpoints_except({});
    fs::remove_all(work());
}

void ResultsFolder::remove_partial_results() const {
    if (!has_partial_results(path_)) return;
    const fs::path partial = path_ / file_names::partial;
    remove_run(partial, partial / file_names::summary);
    remove_if_empty(partial / file_names::inputs);
    remove_if_empty(partial);
}

/// Each step may be repeated, and none starts before the one above it has ended.
void ResultsFolder::finish_commit() const {
    const fs::path complete = work() / complete_name;
    const fs::path replaced = work() / replaced_summary_name;
    if (has_results(complete)) {
        if (has_results(path_)) fs::rename(path_ / file_names::summary, replaced);
        if (fs::exists(replaced)) remove_run(path_, replaced);
        for (const char* of_stopped_run : {file_names::report, file_names::fct}) fs::remove(path_ / of_stopped_run);
        remove_partial_results();
        fs::create_directory(path_ / file_names::inputs);
        for (const std::string& name : list_files(complete)) {
            if (name != file_names::inputs && name != file_names::summary) fs::rename(complete / name, path_ / name);
        }
        sync_to_disk(path_ / file_names::inputs);
        fs::rename(complete / file_names::summary, path_ / file_names::summary);
        sync_to_disk(path_);
    }
    remove_checkpoints_except({});
    clear_work_except(complete);
    fs::remove_all(work());
}

void ResultsFolder::remove_checkpoints_except(const std::vector<fs::path>& kept) const {
    for (const std::string& name : list_files(path_)) {
        const bool keep = std::ranges::find(kept, path_ / name) != kept.end();
        if (is_checkpoint_or_recording(name) && !keep) fs::remove(path_ / name);
    }
}

fs::path ResultsFolder::set_checkpoints_aside(std::string_view release) const {
    const std::string stem = fmt::format("{}{}", file_names::kept_checkpoint_prefix, safe_file_name(release));
    fs::path kept = path_ / stem;
    for (int number = 2; !fs::create_directory(kept); ++number) kept = path_ / fmt::format("{}-{}", stem, number);
    for (const std::string& name : list_files(path_)) {
        if (is_checkpoint_or_recording(name)) fs::rename(path_ / name, kept / name);
    }
    sync_to_disk(kept);
    sync_to_disk(path_);
    return kept;
}

}  // namespace fmsim::scenarios
