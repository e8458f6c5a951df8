#include <sys/stat.h>

#include <list>

#include "scenarios/cli/commands.h"
#include "scenarios/cli/console.h"
#include "scenarios/cli/failure.h"
#include "scenarios/report/stored_runs.h"
#include "scenarios/results/file_names.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/run/stopped_run.h"
#include "scenarios/run/temporary_folder.h"
#include "scenarios/text/units.h"

namespace fmsim::scenarios::cli {
namespace {

namespace fs = std::filesystem;

/// Puts what each stopped run has measured in its place in the request; the returned folders hold that. The report of
/// a single run that did not finish goes beside its checkpoint, or its partial results.
std::list<TemporaryFolder> read_unfinished_runs(ReportRequest& request, const std::vector<std::string>& plugins) {
    std::list<TemporaryFolder> copies;
    for (fs::path& folder : request.results) {
        if (has_results(folder)) continue;
        const bool is_alone = request.out.empty() && request.results.size() == 1;
        if (has_unfinished_run(folder)) {
            if (is_alone) request.out = folder;
            const fs::path copy = copies.emplace_back().path() / fs::canonical(folder).filename();
            folder = write_results_so_far(folder, copy, build_with(plugins), say_warning);
            request.temporary.push_back(folder);
        } else if (is_alone && has_partial_results(folder)) {
            request.out = folder / file_names::partial;
        }
    }
    return copies;
}

/// The report may go to a folder of another group, so unless everyone may read the runs, only its owner may read it.
void keep_report_private(const ReportRequest& request) {
    if ((readers_of_runs(request).of_file & fs::perms::others_read) == fs::perms::none) ::umask(S_IRWXG | S_IRWXO);
}

}  // namespace

int report_command(const Arguments& arguments) {
    ReportRequest request;
    request.results.assign(arguments.reported.begin(), arguments.reported.end());
    request.selection.entry = arguments.entry;
    request.selection.sender_side = arguments.sender_side;
    request.out = arguments.out;
    request.series = arguments.series;
    try {
        if (!arguments.warmup.empty()) request.selection.warmup = parse_time(arguments.warmup);
    } catch (const ValueError& error) {
        throw InputError(error.cause("--warmup", arguments.warmup));
    }
    const std::list<TemporaryFolder> copies = read_unfinished_runs(request, arguments.plugins);
    keep_report_private(request);
    const ReportFiles files = write_report(request);
    for (const std::string& warning : files.warnings) say_warning(warning);
    if (!arguments.quiet) say("  plots    " + files.page.string() + "\n  table    " + files.table.string());
    return exit_done;
}

}  // namespace fmsim::scenarios::cli
