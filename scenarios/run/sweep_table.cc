#include "scenarios/run/sweep_table.h"

#include <algorithm>
#include <array>
#include <set>

#include "scenarios/results/file_modes.h"
#include "scenarios/results/file_names.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/results/output_file.h"
#include "scenarios/text/csv.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

namespace fs = std::filesystem;

constexpr const char* next_table_name = ".sweep.csv.next";

constexpr std::array outcome_columns = {"digest",
                                        "nodes",
                                        "links",
                                        "flows",
                                        "flows_completed",
                                        "packets_sent",
                                        "packets_delivered",
                                        "packets_dropped",
                                        "packets_in_flight",
                                        "packet_hops",
                                        "simulated_ns",
                                        "mean_fct_ns",
                                        "median_fct_ns",
                                        "p99_fct_ns",
                                        "mean_slowdown",
                                        "p99_slowdown"};
constexpr std::array run_columns = {"ranks", "events", "wall_seconds"};
/// Columns are only ever added at the end, so these follow `error`.
constexpr std::array later_outcome_columns = {
    "flows_unfinished",        "iteration_time_ns",   "max_iteration_time_ns", "exposed_time_ns",
    "iterations_completed",    "collective_time_ns",  "bus_bandwidth_bps",     "collectives_completed",
    "jobs_unfinished",         "calls_completed",     "calls_unfinished",      "mean_response_time_ns",
    "median_response_time_ns", "p99_response_time_ns"};
constexpr std::array status_names = {"pending", "done", "failed", "stopped", "outdated"};

bool is_unused(const fs::path& folder) {
    return std::ranges::all_of(list_files(folder), [](const std::string& name) {
        return name == file_names::lock || name == next_table_name;
    });
}

/// Each with the overrides and the folder alone.
std::vector<SweepRun> read_runs(const fs::path& folder) {
    const fs::path file = folder / file_names::sweep;
    const bool exists = fs::exists(file);
    const std::string text = exists ? read_file(file) : "";
    if (exists && text.empty()) return {};  // As a power cut can leave it.
    if (!contains(std::string_view(text).substr(0, text.find('\n')), "seed,status,folder,"))
        throw InputError(folder.string() + " holds something other than a sweep; choose a new or empty folder");

    CsvReader rows(file, text, {{"seed"}, {"folder"}});
    const std::size_t seed = rows.find_column({"seed"}).value();
    const std::size_t name = rows.find_column({"folder"}).value();
    std::vector<SweepRun> runs;
    while (rows.next_row()) {
        SweepRun& run = runs.emplace_back(SweepRun{.folder = fs::path(rows.cell(name)).filename(), .requested = false});
        for (std::size_t column = 0; column <= seed; ++column) {
            if (!rows.cell(column).empty())
                run.overrides.push_back({rows.header()[column], std::string(rows.cell(column))});
        }
    }
    return runs;
}

/// Keeps the seeds of one setting together, and the requested settings last and in their order.
void sort_runs(std::vector<SweepRun>& runs) {
    std::map<std::string, std::size_t> place_of_setting;
    for (std::size_t place = 0; place < runs.size(); ++place) place_of_setting[runs[place].setting()] = place;
    std::multimap<std::tuple<std::size_t, std::size_t, std::string>, SweepRun> sorted;
    for (SweepRun& run : runs) {
        const std::tuple key(place_of_setting[run.setting()], run.seed().size(), run.seed());
        sorted.emplace(key, std::move(run));
    }
    runs.clear();
    for (auto& [key, run] : sorted) runs.push_back(std::move(run));
}

StoredSummary::Figures cells_of(const SweepRun& run, const std::vector<std::string>& varied) {
    StoredSummary::Figures cells;
    for (const std::string& key : varied) {
        const auto set = std::ranges::find(run.overrides, key, &Override::key);
        cells.emplace_back(key, set == run.overrides.end() ? "" : set->value);
    }
    cells.emplace_back("seed", run.seed());
    cells.emplace_back("status", status_names.at(static_cast<std::size_t>(run.status)));
    cells.emplace_back("folder", run.folder);
    // The figures of part of a run would pass for those of a whole one.
    const auto outcome = [&](const char* key) { return run.summary.partial ? "" : figure(run.summary.outcome, key); };
    for (const char* key : outcome_columns) cells.emplace_back(key, outcome(key));
    for (const char* key : run_columns) cells.emplace_back(key, figure(run.summary.run, key));
    cells.emplace_back("error", run.summary.error);
    for (const char* key : later_outcome_columns) cells.emplace_back(key, outcome(key));
    return cells;
}

void append_row(std::string& table, const StoredSummary::Figures& cells, auto part) {
    for (const auto& cell : cells) {
        append_csv_text(table, cell.*part);
        table += ',';
    }
    table.back() = '\n';
}

}  // namespace

SweepTable::SweepTable(const fs::path& folder, SweepInput& input, std::vector<SweepRun> requested)
    : folder_(folder), lock_(folder), is_new_(is_unused(folder)) {
    require_held();
    std::set<std::string> folders;
    std::set<std::pair<std::string, std::string>> combinations;
    for (SweepRun& run : requested) {
        input.look_up(run, folder);
        folders.insert(run.folder);
        combinations.emplace(run.setting(), input.seed_of(run));
    }
    for (SweepRun& run : is_new_ ? std::vector<SweepRun>() : read_runs(folder)) {
        // One combination has two folders if its keys came in another order, or its seed was once left unsaid.
        if (folders.contains(run.folder) || combinations.contains({run.setting(), input.seed_of(run)})) continue;
        input.look_up(run, folder);
        if (run.status != SweepRun::Status::pending) runs_.push_back(std::move(run));
    }
    const bool has_earlier_runs = !runs_.empty();
    std::ranges::move(requested, std::back_inserter(runs_));
    if (has_earlier_runs) sort_runs(runs_);
    mode_ = FileModes(folder).of_results(input.readers());
}

void SweepTable::write() const {
    std::vector<std::string> varied;
    for (const SweepRun& run : runs_) {
        for (const Override& set : run.overrides) {
            if (set.key != "seed" && std::ranges::count(varied, set.key) == 0) varied.push_back(set.key);
        }
    }
    using Cell = StoredSummary::Figures::value_type;
    std::string table;
    append_row(table, cells_of(runs_.front(), varied), &Cell::first);
    for (const SweepRun& run : runs_) append_row(table, cells_of(run, varied), &Cell::second);

    require_held();
    DraftFile(folder_ / next_table_name, {bytes_of(table)}, mode_).rename_to(folder_ / file_names::sweep);
}

}  // namespace fmsim::scenarios
