// run, resume and replay: they differ in the plan that rank 0 makes, and in what it says at the end.
#include <fmt/format.h>

#include "fm/job/placement.h"
#include "models/partitioning.h"
#include "scenarios/cli/commands.h"
#include "scenarios/cli/console.h"
#include "scenarios/cli/failure.h"
#include "scenarios/cli/inputs.h"
#include "scenarios/cli/stop_signals.h"
#include "scenarios/load/file_snapshot.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/run/replay.h"

namespace fmsim::scenarios::cli {
namespace {

/// mpirun and srun turn the signals that should lead to a checkpoint into SIGKILL, so there it is made beforehand.
Clock::duration shortest_checkpoint_interval() {
    if (fm::under_mpirun_or_srun()) return std::chrono::seconds(5);
    return default_checkpoint_interval;
}

/// One process's part in a command that simulates.
class Execution {
public:
    /// Throws if the options do not fit a scenario. A plan that would replace something calls it first.
    using Admit = std::function<void(const Scenario&)>;
    using MakePlan = std::function<RunPlan(const Admit&)>;
    /// Gives the exit status of a run that came to its end.
    using Conclude = std::function<int(const RunPlan&, const Summary&)>;

    /// `folder` is the one that the user named for the run, if any.
    Execution(const Arguments& arguments, const Build& build, std::string folder, Warn warn)
        : arguments_(arguments), build_(build), warn_(std::move(warn)), folder_(std::move(folder)) {}

    /// `make_plan` and `conclude` are called on rank 0 alone.
    int execute(const MakePlan& make_plan, const Conclude& conclude) {
        try {
            catch_stop_signals();
            assemble(make_plan);
            const RunOutcome outcome = simulate();
            close();
            if (!leads()) return outcome.stopped && !forked() ? exit_stopped : exit_done;
            if (plan_.finished) return say_finished();
            return outcome.stopped ? say_stopped(outcome.reached) : conclude(plan_, outcome.summary);
        } catch (const fm::JobFailed& failure) {
            if (!failure.lost() || !resumable_) return fail();
            if (leads()) plan_.output->folder().keep_start();
            return fail("; to go on: " + resume_line());
        } catch (const std::exception&) {
            return fail();
        }
    }

private:
    bool leads() const { return !job_ || job_->rank() == 0; }
    bool forked() const { return job_ && job_->forked(); }

    /// Where this process starts the ranks itself, the plan comes first: it tells how many, and they inherit it.
    void assemble(const MakePlan& make_plan) {
        fm::JobOptions options = job_options(arguments_.job);
        options.compatibility = describe_build(build_);
        job_ = join_job(arguments_.job, options);
        if (!leads()) return;
        fm::JobPlan ranks = job_ ? fm::JobPlan{} : job_plan(arguments_.job);
        const std::optional<PartitionFile> partition = partition_of(arguments_);
        if (partition && arguments_.job.ranks == 0) ranks.ranks = partition->ranks();
        std::vector<std::int32_t> owners;
        const Admit admit = [&](const Scenario& scenario) {
            if (partition && owners.empty())
                owners = owners_in(*partition, scenario, job_ ? job_->size() : ranks.ranks);
        };
        plan_ = make_plan(admit);
        folder_ = plan_.output->folder().path();
        if (plan_.finished) return;
        admit(plan_.scenario);
        plan_.owners = std::move(owners);
        plan_.protocol = arguments_.sync;
        if (partition || arguments_.balance == "off") plan_.balance = models::Balance::off;
        if (job_) return;
        if (ranks.ranks == 0) {
            models::Partition chosen = models::choose_partition(plan_.scenario.spec, fm::usable_cpus(), asked_to_stop);
            ranks.ranks = chosen.ranks;
            plan_.owners = std::move(chosen.owners);
        }
        if (ranks.ranks > 1) job_ = fm::Job::start(ranks, options);
    }

    RunOutcome simulate() {
        fm::Job* const job = job_ ? &*job_ : nullptr;
        sim::Team team = team_of(job, "fmsim run");
        share_plan(plan_, leads() || forked(), build_.registry, team);
        if (plan_.finished) return {};
        resumable_ = !plan_.throwaway && !folder_.empty();
        ProgressLine line(plan_, arguments_.quiet);
        const auto warn = [&](const std::string& text) {
            line.erase();
            warn_(text);
        };
        const RunControl control{started_, asked_to_stop, [&](const Progress& progress) { line.show(progress); }, warn,
                                 shortest_checkpoint_interval_};
        return run_plan(plan_, build_.registry, team, job, control);
    }

    int fail(std::string_view advice = "") {
        plan_ = {};  // Tidies the folder first, and frees memory where that is what ran out.
        return report_failure(job_ ? &*job_ : nullptr, advice);
    }

    void close() {
        try {
            if (job_) job_->close();
        } catch (const fm::JobFailed& failure) {
            // The results or the checkpoint are in place, and a rank that is lost now takes nothing from them.
            if (!leads()) throw;
            warn_(failure.what());
        }
    }

    int say_finished() const {
        if (arguments_.json) {
            say_summary_json(folder_);
        } else if (!arguments_.quiet) {
            say(fmt::format("The run in {} has already finished.", folder_));
        }
        return exit_done;
    }

    int say_stopped(sim::Time reached) const {
        if (plan_.throwaway) throw std::runtime_error("the replay was stopped before its end");
        // With --json, standard output has a summary or nothing.
        const auto tell = arguments_.json ? say_error : say;
        if (!arguments_.quiet)
            tell(fmt::format("Stopped after {} of simulated time. To go on: {}", rough_time(reached), resume_line()));
        return exit_stopped;
    }

    std::string resume_line() const {
        std::string command = "fmsim resume " + pasteable(folder_);
        for (const std::string& plugin : arguments_.plugins) command += " --plugin " + pasteable(plugin);
        return command;
    }

    const Arguments& arguments_;
    const Build& build_;
    const Warn warn_;
    const Clock::time_point started_ = Clock::now();
    const Clock::duration shortest_checkpoint_interval_ = shortest_checkpoint_interval();
    std::string folder_;
    bool resumable_ = false;
    std::optional<fm::Job> job_;
    RunPlan plan_;
};

Destination destination_of(const Arguments& arguments, const std::string& folder) {
    return {folder, arguments.force, arguments.resume, wall_time("--checkpoint-every", arguments.checkpoint_every)};
}

int execute_and_summarise(const Arguments& arguments, const Build& build, const Destination& destination,
                          const Warn& warn, const Execution::MakePlan& make_plan) {
    Execution execution(arguments, build, destination.folder, warn);
    return execution.execute(make_plan, [&](const RunPlan& plan, const Summary& summary) {
        if (arguments.json) {
            say_summary_json(plan.output->folder().path());
        } else if (!arguments.quiet && !summary.partial) {
            say_summary(plan.scenario, summary, plan.output->folder().path());
        }
        // Those of loading were said before the run.
        std::ranges::for_each(std::span(summary.warnings).subspan(plan.from.warnings.size()), warn);
        if (summary.error.empty()) return exit_done;
        say_error(describe_failure(summary.error, summary.partial, plan.output->folder().path()));
        return exit_failed;
    });
}

}  // namespace

int run_command(const Arguments& arguments) {
    const Destination destination = destination_of(arguments, arguments.out);
    const Build build = build_with(arguments.plugins);
    return execute_and_summarise(arguments, build, destination, say_warning, [&](const Execution::Admit& admit) {
        FileSnapshot files;
        Scenario scenario =
            load_source(source_of(arguments), build.registry, say_warning, with_standard_input(arguments, files));
        admit(scenario);
        return plan_run(std::move(scenario), destination, build, say_warning);
    });
}

int run_in_sweep(const Arguments& arguments, const Build& build, FileSnapshot& files, bool is_repeat) {
    Destination destination = destination_of(arguments, arguments.out);
    destination.resume = destination.redo_outdated = true;
    const Warn warn = [&](const std::string& text) { say_warning(located({destination.folder.filename()}, text)); };
    return execute_and_summarise(arguments, build, destination, warn, [&](const Execution::Admit& admit) {
        Scenario scenario = load_source(source_of(arguments), build.registry, is_repeat ? Warn() : warn, &files);
        admit(scenario);
        return plan_run(std::move(scenario), destination, build, warn);
    });
}

int resume_command(const Arguments& arguments) {
    const Destination destination = destination_of(arguments, arguments.input);
    const Build build = build_with(arguments.plugins);
    return execute_and_summarise(arguments, build, destination, say_warning,
                                 [&](const Execution::Admit&) { return plan_resume(destination, build, say_warning); });
}

int replay_command(const Arguments& arguments) {
    const Build build = build_with(arguments.plugins);
    std::optional<Replay> replay;
    const auto make_plan = [&](const Execution::Admit&) { return replay.emplace(arguments.input).plan(build); };
    return Execution(arguments, build, "", say_warning)
        .execute(make_plan, [&](const RunPlan& plan, const Summary& summary) {
            if (const auto difference = replay->first_difference(plan.scenario, summary)) {
                say_error("the replay differs: " + *difference);
                return exit_failed;
            }
            if (!arguments.quiet) {
                say(fmt::format("The replay on {} matches {}: digest {}.", counted(summary.run.ranks.size(), "rank"),
                                arguments.input, digest_text(summary.totals.digest)));
            }
            return exit_done;
        });
}

}  // namespace fmsim::scenarios::cli
