#include "scenarios/report/report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <fstream>
#include <set>

#include "scenarios/report/page.h"
#include "scenarios/report/stored_runs.h"
#include "scenarios/results/file_names.h"
#include "scenarios/results/output_file.h"
#include "scenarios/results/summary.h"
#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {
namespace {

namespace fs = std::filesystem;

void require_entry(const std::vector<Group>& groups, const std::string& entry) {
    std::set<std::string_view> others;
    for (const Group& group : groups) {
        for (const FlowReport& run : group.runs) {
            if (!run.entries.empty()) return;
            others.insert(run.other_entries.begin(), run.other_entries.end());
        }
        for (const CallReport& run : group.calls) {
            if (run.calls > 0) return;
            others.insert(run.other_entries.begin(), run.other_entries.end());
        }
    }
    std::vector<std::string_view> names(others.begin(), others.end());
    std::string hint = did_you_mean(entry, names);
    constexpr std::size_t most_listed = 20;
    if (hint.empty() && !names.empty() && names.size() <= most_listed)
        hint = fmt::format("; the entries are {}", fmt::join(names, ", "));
    throw InputError({"--entry"}, fmt::format("no flow belongs to an entry {}{}", in_quotes(entry), hint));
}

void require_series(const std::vector<Group>& groups, const std::string& name) {
    for (const Group& group : groups) {
        if (!group.details) continue;
        if (group.details->link_series.found.contains(name) || group.details->flow_series.found.contains(name)) return;
    }
    throw InputError({"--series"}, fmt::format("no recorded series is of a link, node or flow {}", in_quotes(name)));
}

fs::path make_output_folder(const ReportRequest& request) {
    if (!request.out.empty()) {
        if (fs::exists(request.out) && !fs::is_directory(request.out))
            throw InputError({"--out"}, request.out.string() + " is not a folder");
        fs::create_directories(request.out);
        return request.out;
    }
    if (request.results.size() == 1) return request.results.front();
    fs::create_directories("results");
    for (int number = 1;; ++number) {
        fs::path folder = fs::path("results") / fmt::format("comparison-{}", number);
        if (!fs::exists(folder) && fs::create_directory(folder)) return folder;
    }
}

void require_absent_or_ours(const fs::path& path, std::string_view signature) {
    if (!fs::exists(path) || (fs::is_regular_file(path) && fs::is_empty(path))) return;
    std::string start(signature.size(), '\0');
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
    if (start != signature)
        throw InputError({path.string()},
                         "fmsim did not write this file, so it stays; choose another folder with --out");
}

void replace_file(const fs::path& path, std::string_view content) {
    const fs::path next = path.parent_path() / fmt::format(".{}.{}", path.filename().string(), ::getpid());
    DraftFile(next, {bytes_of(content)}).rename_to(path);
}

}  // namespace

RunReport::RunReport(const std::string& name, FlowReport flows, LinkReport links)
    : run_{name}, links_(std::move(links)) {
    run_.runs.push_back(std::move(flows));
}

void RunReport::write(const fs::path& folder) {
    run_.details = read_details(folder, std::move(links_));
    run_.calls = {read_call_report(folder, read_summary(folder / file_names::summary), {})};
    write_file(folder / file_names::report, {bytes_of(report_page({&run_, 1}, {}))});
}

ReportFiles write_report(const ReportRequest& request) {
    ReportFiles files;
    const auto [groups, standings] = read_groups(request, most_plotted_groups, files.warnings);
    if (!request.selection.entry.empty()) require_entry(groups, request.selection.entry);
    for (const std::string& name : request.series) require_series(groups, name);
    const fs::path folder = make_output_folder(request);
    files.page = folder / file_names::report;
    files.table = folder / file_names::fct;
    require_absent_or_ours(files.page, page_signature());
    require_absent_or_ours(files.table, "run,seeds,");
    replace_file(files.table, fct_table(groups));
    replace_file(files.page, report_page(groups, request.selection, standings));
    return files;
}

}  // namespace fmsim::scenarios
