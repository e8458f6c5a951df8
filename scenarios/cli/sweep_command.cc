#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>
#include <set>

#include "fm/job/spawn.h"
#include "scenarios/cli/commands.h"
#include "scenarios/cli/console.h"
#include "scenarios/cli/failure.h"
#include "scenarios/cli/inputs.h"
#include "scenarios/cli/stop_signals.h"
#include "scenarios/cli/sweep_ranking.h"
#include "scenarios/results/file_names.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/results/output_file.h"
#include "scenarios/run/sweep_table.h"

namespace fmsim::scenarios::cli {
namespace {

namespace fs = std::filesystem;
using Status = SweepRun::Status;

/// The same for each invocation, so that running a sweep again finds what is finished.
fs::path folder_of(const Arguments& arguments) {
    if (!arguments.out.empty()) return arguments.out;
    return fs::path("results") / (safe_file_name(source_of(arguments).file.stem().string()) + "-sweep");
}

/// Each run is `fmsim run --resume` in a process of its own, so that its failure, of whatever kind, is its alone.
class Sweep {
public:
    Sweep(const Arguments& arguments, SweepInput& input, std::vector<SweepRun> runs)
        : arguments_(arguments),
          input_(input),
          folder_(folder_of(arguments)),
          table_(folder_, input, std::move(runs)),
          accepted_(table_.is_new()) {
        for (SweepRun& run : table_.runs()) {
            if (run.requested) runs_.push_back(&run);
        }
        write_table();
    }

    int run() {
        const int ranks = std::max(arguments_.job.ranks, 1);
        const std::size_t jobs = arguments_.jobs > 0 ? arguments_.jobs : std::max(fm::usable_cpus() / ranks, 1);
        for (SweepRun* run : runs_) {
            if (run->status == Status::done || run->status == Status::failed) {
                if (run->status == Status::failed)
                    say_error(describe_failure(run->summary.error, run->summary.partial, folder_ / run->folder));
                note_end(*run, exit_done);
                continue;
            }
            while (running_.size() >= jobs) wait_for_one();
            if (!asked_to_stop()) start(*run, std::min(jobs, runs_.size()) > 1 ? ranks : arguments_.job.ranks);
        }
        while (!running_.empty()) wait_for_one();
        write_table();
        return conclude();
    }

private:
    void start(SweepRun& run, int ranks) {
        Arguments one = arguments_;
        for (const Override& set : run.overrides) one.sets.push_back(set.key + '=' + set.value);
        one.out = folder_ / run.folder;
        one.job.ranks = ranks;
        one.quiet = true;
        const bool is_repeat = !settings_started_.insert(run.setting()).second;

        table_.require_held();
        const pid_t child = fm::fork_child();
        if (child == 0) {
            const auto work = [&] { return run_in_sweep(one, input_.build(), input_.files(), is_repeat); };
            ::_exit(status_of(work));
        }
        running_[child] = &run;
    }

    void wait_for_one() {
        int how = 0;
        const pid_t child = ::wait(&how);
        if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot wait for a run");
        const auto ended = running_.extract(child);
        if (!ended) return;
        SweepRun& run = *ended.mapped();
        const int status = WIFEXITED(how) ? WEXITSTATUS(how) : exit_failed;
        table_.require_held();
        input_.look_up(run, folder_);
        if (status == exit_done) {
            run.status = Status::done;
            run.summary = read_summary(folder_ / run.folder / file_names::summary);
        } else if (status != exit_stopped && run.status != Status::failed) {
            run.status = Status::failed;
            run.summary = {.error =
                               WIFSIGNALED(how) ? ::strsignal(WTERMSIG(how)) : fmt::format("exit status {}", status)};
            if (WIFSIGNALED(how)) say_error(run.summary.error);
        }
        note_end(run, status);
    }

    void note_end(const SweepRun& run, int status) {
        ++ended_;
        refused_ += status == exit_bad_input;
        accepted_ |= status != exit_bad_input;
        if (run.status == Status::failed) say_error(fmt::format("the run {} failed", run.folder));
        if (run.status == Status::done && !arguments_.quiet)
            say(fmt::format("[{}/{}] {}", ended_, runs_.size(), run.folder));
        // Rewriting the table after each of many short runs would take longer than they do.
        if (Clock::now() - table_written_ > std::chrono::seconds(1)) write_table();
    }

    void write_table() {
        if (!accepted_) return;
        table_.write();
        table_written_ = Clock::now();
    }

    int conclude() {
        if (accepted_) warn_of_outdated();
        const std::size_t done = std::ranges::count(runs_, Status::done, &SweepRun::status);
        const std::size_t failed = std::ranges::count(runs_, Status::failed, &SweepRun::status);
        const bool stopped = done + failed < runs_.size();
        if (!arguments_.quiet) {
            say(fmt::format("{} of {} done{}.", done, counted(runs_.size(), "run"),
                            stopped ? "; the same command goes on from here" : ""));
            say(fmt::format("  table    {}", (folder_ / file_names::sweep).string()));
            if (done > 0) say(fmt::format("  compare  fmsim report {}", pasteable(folder_)));
            for (const std::string& line : ranking_lines(table_.runs())) say(line);
        }
        if (stopped) return exit_stopped;
        if (failed == 0) return exit_done;
        return refused_ == runs_.size() ? exit_bad_input : exit_failed;
    }

    void warn_of_outdated() {
        const auto is_left = [](const SweepRun& run) { return !run.requested && run.status == Status::outdated; };
        if (const std::size_t left = std::ranges::count_if(table_.runs(), is_left); left > 0) {
            say_warning(
                fmt::format("the table has no figures for {} of another scenario, release or plugin, "
                            "which this command did not ask for",
                            counted(left, "earlier run")));
        }
    }

    const Arguments& arguments_;
    SweepInput& input_;
    fs::path folder_;
    SweepTable table_;
    /// A command whose every run is refused leaves the table of earlier ones as it is.
    bool accepted_;
    std::vector<SweepRun*> runs_;  ///< Those that this command asks for.
    std::map<pid_t, SweepRun*> running_;
    std::set<std::string> settings_started_;
    std::size_t ended_ = 0;
    std::size_t refused_ = 0;
    Clock::time_point table_written_;
};

}  // namespace

int sweep_command(const Arguments& arguments) {
    if (const auto placement = fm::Job::inherited_placement(); placement && placement->ranks > 1) {
        throw InputError("a sweep starts its own processes; run it once, not under mpirun, srun or fmsim launch");
    }
    // What would fail every run alike is said once.
    job_options(arguments.job);
    wall_time("--checkpoint-every", arguments.checkpoint_every);
    Arguments with_ranks = arguments;
    if (const auto partition = partition_of(arguments); partition && arguments.job.ranks == 0)
        with_ranks.job.ranks = partition->ranks();
    SweepInput input(source_of(arguments));
    with_standard_input(arguments, input.files());
    Sweep sweep(with_ranks, input, input.plan(arguments.varied, arguments.seeds));
    catch_stop_signals();
    return sweep.run();
}

}  // namespace fmsim::scenarios::cli
