#include <fmsim/scenarios/run.h>

#include "scenarios/results/folder_contents.h"
#include "scenarios/run/runner.h"

namespace fmsim::scenarios {

RunResult run_scenario(const Source& source, const RunOptions& options) {
    std::vector<std::string> other_warnings;
    const RunControl control{.warn = [&](const std::string& text) { other_warnings.push_back(text); }};
    const Build build = build_with(source.plugins);
    sim::Team team = team_of(options.job, "run_scenario");
    const bool leads = team.rank() == 0;
    RunPlan plan;
    if (leads) {
        failing_job_on_error(options.job, [&] {
            plan = plan_run(load_source(source, build.registry), {options.out, options.force}, build, control.warn);
        });
        plan.protocol = options.protocol;
    }
    share_plan(plan, leads, build.registry, team);
    Summary summary;
    failing_job_on_error(options.job,
                         [&] { summary = run_plan(plan, build.registry, team, options.job, control).summary; });

    RunResult result{leads ? plan.output->folder().path() : "", summary.totals.digest, summary.totals.simulated};
    summary.warnings.insert(summary.warnings.end(), other_warnings.begin(), other_warnings.end());
    std::string failure = summary.error.empty() ? "" : describe_failure(summary.error, summary.partial, result.folder);
    sim::Bytes verdict = encode(summary.warnings, failure);
    team.broadcast(verdict);
    decode(verdict, result.warnings, failure);
    if (!failure.empty()) throw std::runtime_error(failure);
    return result;
}

}  // namespace fmsim::scenarios
