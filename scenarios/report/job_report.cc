#include "scenarios/report/job_report.h"

#include <fmt/format.h>

#include "scenarios/report/stored_files.h"
#include "scenarios/results/file_names.h"

namespace fmsim::scenarios {

JobReport read_job_report(const std::filesystem::path& folder, const StoredSummary& summary, std::size_t most_bins) {
    const auto was_written = [&](const char* name) { return std::ranges::count(summary.files, name) > 0; };
    if (!was_written(file_names::collectives)) return {};
    JobReport report{.of_collectives = !was_written(file_names::iterations)};
    const char* const name = report.of_collectives ? file_names::collectives : file_names::iterations;
    require_whole_series(folder, summary, name);
    const IterationTable table = read_iterations(folder / name);
    const std::uint64_t ended =
        count_in(summary.outcome, report.of_collectives ? "collectives_completed" : "iterations_completed");
    if (table.ended != ended) {
        throw InputError(
            {(folder / name).string()},
            fmt::format("the file has {} with a finish_ns, but the run wrote {}", counted(table.ended, "row"), ended));
    }
    report.jobs = table.jobs;
    for (const JobIterations& job : table.first_jobs)
        report.first_jobs.push_back({job.entry, steps_of(job.iterations)});
    if (was_written(file_names::timeline)) {
        require_whole_series(folder, summary, file_names::timeline);
        report.timelines =
            read_timelines(folder / file_names::timeline, table.first_jobs, simulated_ns(summary), most_bins);
    }
    return report;
}

}  // namespace fmsim::scenarios
