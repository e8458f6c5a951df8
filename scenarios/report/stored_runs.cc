#include "scenarios/report/stored_runs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "scenarios/load/file_snapshot.h"
#include "scenarios/report/stored_files.h"
#include "scenarios/report/table_reader.h"
#include "scenarios/results/experiment.h"
#include "scenarios/results/file_names.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/text/files.h"
#include "scenarios/text/name_index.h"
#include "scenarios/text/shell_word.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

namespace fs = std::filesystem;

struct StoredRun {
    fs::path folder;
    std::string setting;  ///< What a sweep varied, apart from the seed.
    fs::path named;       ///< The folder or sweep that the user gave.
};

struct FoundRuns {
    std::vector<StoredRun> with_results;
    /// Of sweeps. They count against their setting in the ranking.
    std::vector<std::pair<StoredRun, JobOutcome::End>> without_results;
};

/// The runs of one group.
using Repeats = std::vector<StoredRun>;

FlowReport read_flows(const fs::path& folder, const StoredSummary& summary, const FlowSelection& selection) {
    enum {
        entry,
        kind,
        bytes,
        start,
        finish,
        acked,
        ideal_fct,
        ideal_send,
        base_rtt,
        sent,
        delivered,
        dropped,
        again,
        arrived,
        delay
    };
    TableReader rows(
        folder / file_names::flows,
        {"entry", "kind", "bytes", "start_ns", "finish_ns", "acked_ns", "ideal_fct_ns", "ideal_send_ns", "base_rtt_ns",
         "sent_packets", "delivered_bytes", "dropped_packets", "retransmits", "delivered_packets", "mean_delay_ns"});
    FlowCounter counter(selection, Time(std::llround(simulated_ns(summary) * 1000)));
    std::size_t count = 0;
    for (; rows.next_row(); ++count) {
        counter.add(rows.text(entry), rows.text(kind) == "cbr" ? 0 : rows.count(bytes),
                    {.start = rows.time(start),
                     .finish = rows.time(finish),
                     .acked = rows.time(acked),
                     .ideal_fct = rows.time(ideal_fct),
                     .ideal_send = rows.time(ideal_send),
                     .base_rtt = rows.time(base_rtt),
                     .mean_delay = rows.time(delay),
                     .sent_packets = rows.count(sent),
                     .delivered_packets = rows.count(arrived),
                     .delivered_bytes = rows.count(delivered),
                     .dropped_packets = rows.count(dropped),
                     .retransmits = rows.count(again)});
    }
    require_rows(folder / file_names::flows, count, count_in(summary.outcome, "flows"));
    return counter.finish();
}

/// No table holds the places, so they come from the stored map. The figures do not need them, so a map that cannot be
/// read is only a warning.
std::map<models::NodeId, Place> read_places(const fs::path& folder, const StoredSummary& summary,
                                            const NameIndex& nodes, std::vector<std::string>& warnings) {
    const auto is_input = [](const fs::path& name) { return name.parent_path() == file_names::inputs; };
    if (std::ranges::none_of(summary.files, is_input)) return {};
    std::map<models::NodeId, Place> places;
    try {
        for (const auto& [name, place] : load_stored_places(folder / file_names::scenario)) {
            if (const std::optional<models::NodeId> node = nodes.find(name)) places.emplace(*node, place);
        }
    } catch (const InputError& error) {
        warnings.push_back(fmt::format("the nodes are not drawn on a map: {}", error.what()));
    }
    return places;
}

LinkReport read_links(const fs::path& folder, const StoredSummary& summary, std::vector<std::string>& warnings) {
    enum { from, to, packets, bytes, drops, marks, queue, pauses, paused, utilization, link };
    // 0.1.1 measured the load over the whole run only.
    const char* const load = summary.provenance.release.starts_with("0.1.") ? "utilization" : "loaded_utilization";
    TableReader rows(folder / file_names::links, {"from", "to", "packets", "bytes", "drops", "marks", "max_queue_bytes",
                                                  "pauses", "paused_ns", load, "link"});
    NameIndex index;
    const Names& names = index.names();
    const auto node = [&](std::size_t column) { return index.add(rows.text(column)).first; };
    std::vector<models::LinkSpec> links;
    std::map<models::LinkId, std::string> link_names;
    std::vector<models::PortResult> ports;
    while (rows.next_row()) {
        if (ports.size() % 2 == 0) {
            if (rows.text(link) != std::to_string(links.size())) link_names.emplace(links.size(), rows.text(link));
            links.push_back({node(from), node(to)});
        } else if (rows.text(from) != names[links.back().b] || rows.text(to) != names[links.back().a]) {
            throw InputError(rows.where(),
                             "the row is not the other direction of the row before; was the file sorted?");
        }
        ports.push_back({rows.count(packets), rows.count(bytes), rows.count(drops), rows.count(marks),
                         rows.count(queue), rows.count(pauses), rows.time(paused)});
        ports.back().loaded_utilization = std::max(0.0, rows.number(utilization));
    }
    require_rows(folder / file_names::links, ports.size(), 2 * count_in(summary.outcome, "links"));
    const std::map<models::NodeId, Place> places = read_places(folder, summary, index, warnings);
    LinkCounter counter(links, names, link_names, places);
    counter.add(ports);
    return counter.finish();
}

std::string explain_command(const fs::path& folder, const StoredSummary& summary) {
    if (summary.partial) return "";
    std::string command = "fmsim explain " + pasteable(folder);
    for (const PluginFile& plugin : summary.provenance.plugins) command += " --plugin " + pasteable(plugin.name);
    return command;
}

/// So that each plot of a comparison has a curve for every run.
void prefer_series_of(const RunDetails& details, SeriesChoice& choice) {
    for (const SeriesSet* set : {&details.link_series, &details.flow_series}) {
        for (const Series& series : set->shown) choice.first.push_back(series.name);
    }
}

void add_sweep(const fs::path& sweep, FoundRuns& runs, std::vector<std::string>& warnings) {
    const std::string file = (sweep / file_names::sweep).string();
    const std::string text = read_file(file);
    CsvReader rows(file, text, {{"seed"}, {"folder"}});
    const std::size_t varied = *rows.find_column({"seed"});
    const std::size_t folder_column = *rows.find_column({"folder"});
    const std::optional<std::size_t> status = rows.find_column({"status"});
    const std::optional<std::size_t> digest = rows.find_column({"digest"});
    std::size_t missing = 0;
    while (rows.next_row()) {
        const fs::path folder = sweep / fs::path(rows.cell(folder_column)).filename();
        std::string setting;
        for (std::size_t column = 0; column < varied; ++column) {
            if (!rows.cell(column).empty()) append_to_label(setting, rows.header()[column], rows.cell(column));
        }
        const std::string_view state = status ? rows.cell(*status) : "";
        // A stopped run may have been resumed by hand since the table was written. What lies in the folder of a run
        // that is outdated, or failed without figures, is another experiment's.
        const bool is_disowned = digest && rows.cell(*digest).empty() && (state == "outdated" || state == "failed");
        if (is_disowned || has_checkpoint(folder) || latest_results(folder) != folder ||
            !summary_unless_damaged(folder)) {
            ++missing;
            const JobOutcome::End end = state == "failed" ? JobOutcome::End::failed : JobOutcome::End::unfinished;
            if (state != "outdated") runs.without_results.push_back({{folder, setting, sweep}, end});
            continue;
        }
        if (const std::string error = read_summary(folder / file_names::summary).error; !error.empty())
            warnings.push_back(located({folder.string()}, "the run failed: " + error));
        runs.with_results.push_back({folder, setting, sweep});
    }
    if (missing > 0)
        warnings.push_back(located({file}, fmt::format("left out {} without results", counted(missing, "run"))));
}

void add_run(const fs::path& results, const fs::path& named, std::vector<StoredRun>& runs,
             std::vector<std::string>& warnings) {
    const std::optional<StoredSummary> summary = summary_unless_damaged(results);
    if (!summary) throw InputError({named.string()}, "the results are damaged; fmsim resume simulates the run again");
    if (!summary->error.empty()) {
        warnings.push_back(
            located({named.string()},
                    fmt::format("the run failed{}: {}", summary->partial ? " before its end" : "", summary->error)));
    }
    if (has_unfinished_run(results) || has_partial_results(results))
        warnings.push_back(located({named.string()},
                                   "these are the earlier results; the run that was to replace them did not finish"));
    runs.push_back({results, "", named});
}

FoundRuns find_runs(const ReportRequest& request, std::vector<std::string>& warnings) {
    FoundRuns runs;
    for (const fs::path& folder : request.results) {
        if (!fs::is_directory(folder)) throw InputError({folder.string()}, "there is no such folder");
        if (const std::optional<fs::path> latest = latest_results(folder)) {
            add_run(has_results(folder) ? folder : *latest, folder, runs.with_results, warnings);
        } else if (fs::exists(folder / file_names::sweep)) {
            add_sweep(folder, runs, warnings);
        } else {
            throw InputError({folder.string()}, "the folder has neither a finished run's summary.json nor a sweep.csv");
        }
    }
    if (runs.with_results.empty()) throw InputError("no run has results to report");
    return runs;
}

/// Equal for runs that differ in nothing but the seed.
std::string scenario_key(const StoredRun& run, const StoredSummary& summary) {
    return fmt::format("{} {} {}", describe(summary.provenance), experiment_of(run.folder, summary).hash, run.setting);
}

/// A seed that comes again is no independent sample, so it starts another group.
std::vector<Repeats> group_by_scenario(const std::vector<StoredRun>& runs) {
    std::vector<Repeats> groups;
    NameIndex keys;
    std::map<std::pair<std::string, std::string>, int> occurrences;
    for (const StoredRun& run : runs) {
        const StoredSummary summary = read_summary(run.folder / file_names::summary);
        const std::string key = runs.size() > 1 ? scenario_key(run, summary) : "";
        const int occurrence = occurrences[{key, figure(summary.outcome, "seed")}]++;
        const auto [index, added] = keys.add(fmt::format("{} {}", occurrence, key));
        if (added) groups.emplace_back();
        groups[index].push_back(run);
    }
    return groups;
}

std::string folder_name(const fs::path& folder) { return fs::canonical(folder).filename().string(); }

/// What the folders' names have in common, as `cubic` for cubic-seed1 and cubic-seed2.
std::string common_name(const Repeats& runs) {
    const std::string first = folder_name(runs.front().named);
    std::string common = first;
    for (const StoredRun& run : runs) {
        const std::string name = folder_name(run.named);
        common.erase(std::ranges::mismatch(common, name).in1, common.end());
    }
    if (common == first) return first;
    const std::size_t last_word = common.find_last_of("-_,. ");
    common.erase(last_word == common.npos ? 0 : last_word);
    return common.empty() ? first : common;
}

std::vector<std::string> labels_of(const std::vector<Repeats>& groups) {
    std::vector<std::string> labels;
    std::multiset<std::string> taken;
    for (const Repeats& runs : groups)
        taken.insert(labels.emplace_back(runs[0].setting.empty() ? common_name(runs) : runs[0].setting));
    for (std::size_t i = 0; i < groups.size(); ++i) {
        const StoredRun& first = groups[i].front();
        if (taken.count(labels[i]) > 1)
            labels[i] = first.named.string() + (first.setting.empty() ? "" : ": " + first.setting);
    }
    return labels;
}

/// `settings` has one for each of `groups`, and gets more for those of which no run has results.
void add_missing_runs(const FoundRuns& found, const std::vector<Repeats>& groups, std::vector<Setting>& settings) {
    std::map<std::pair<fs::path, std::string>, std::size_t> places;
    for (std::size_t place = 0; place < groups.size(); ++place) {
        for (const StoredRun& run : groups[place]) places.try_emplace({run.named, run.setting}, place);
    }
    for (const auto& [run, end] : found.without_results) {
        const auto [place, is_new] = places.try_emplace({run.named, run.setting}, settings.size());
        if (is_new) settings.push_back({run.setting.empty() ? folder_name(run.named) : run.setting});
        settings[place->second].runs.push_back({end});
    }
}

}  // namespace

RunDetails read_details(const fs::path& folder, LinkReport links, const SeriesChoice& choice, std::size_t most_bins) {
    const StoredSummary summary = read_summary(folder / file_names::summary);
    require_whole_series(folder, summary, file_names::link_series);
    require_whole_series(folder, summary, file_names::flow_series);
    const double end_ns = simulated_ns(summary);
    RunDetails details{read_file(folder / file_names::summary), figure(summary.outcome, "seed"), std::move(links)};
    details.window = read_record_window(folder, end_ns);
    details.link_series = read_link_series(folder, details.window, choice);
    details.flow_series = read_flow_series(folder, details.window, choice);
    details.jobs = read_job_report(folder, summary, most_bins);
    if (details.link_series.recorded + details.flow_series.recorded + details.jobs.jobs > 0)
        details.events = read_stored_events(folder, Time(std::llround(end_ns * 1000)));
    details.explain_command = explain_command(folder, summary);
    return details;
}

Readers readers_of_runs(const ReportRequest& request) {
    std::vector<std::string> said_later;
    Readers all{fs::perms::all};
    for (const StoredRun& run : find_runs(request, said_later).with_results)
        all.of_file &= read_input(run.folder / file_names::summary).readers.of_file;
    return all;
}

RankedGroups read_groups(const ReportRequest& request, std::size_t detailed, std::vector<std::string>& warnings) {
    const FoundRuns found = find_runs(request, warnings);
    const std::vector<Repeats> stored = group_by_scenario(found.with_results);
    const std::size_t most_bins = most_timeline_bins / std::clamp<std::size_t>(detailed, 1, stored.size());
    std::vector<Setting> settings;
    std::vector<Group> groups;
    SeriesChoice choice{request.series};
    if (stored.size() > 1) choice.most = series_drawn_at_first;
    for (std::string& label : labels_of(stored)) {
        const Repeats& runs = stored[groups.size()];
        Setting& setting = settings.emplace_back(Setting{label});
        Group& group = groups.emplace_back(Group{std::move(label)});
        for (const StoredRun& run : runs) {
            const StoredSummary summary = read_summary(run.folder / file_names::summary);
            setting.runs.push_back(outcome_of(summary));
            group.runs.push_back(read_flows(run.folder, summary, request.selection));
            group.calls.push_back(read_call_report(run.folder, summary, request.selection));
            if (group.details || groups.size() > detailed) continue;
            RunDetails& details = group.details.emplace(
                read_details(run.folder, read_links(run.folder, summary, warnings), choice, most_bins));
            if (std::ranges::count(request.temporary, run.named) > 0) details.explain_command.clear();
            if (!details.events.problem.empty()) warnings.push_back(details.events.problem);
            if (groups.size() == 1) prefer_series_of(details, choice);
        }
    }
    add_missing_runs(found, stored, settings);
    const bool is_one_run = settings.size() == 1 && settings[0].runs.size() == 1;
    return {std::move(groups), is_one_run ? Standings() : rank_settings(settings)};
}

}  // namespace fmsim::scenarios
