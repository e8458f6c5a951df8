// `fmsim federate`: a scenario's network as one federate, on all the ranks that were started with this command.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "scenarios/cli/commands.h"
#include "scenarios/cli/console.h"
#include "scenarios/cli/failure.h"
#include "scenarios/cli/inputs.h"
#include "scenarios/cli/served_network.h"
#include "scenarios/cli/stop_signals.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/text/input_error.h"
#include "scenarios/text/strings.h"
#include "sim/federate/hub.h"
#include "sim/protocol_names.h"

namespace fmsim::scenarios::cli {
namespace {

InputError nobody_to_serve(const Arguments& arguments) {
    return InputError(
        fmt::format("fmsim federate is the network of other programs, and none has joined it; start them together, as "
                    "in: fmsim launch -- ./application : -n 2 fmsim federate {}",
                    pasteable(arguments.input)));
}

/// Fails the job when a signal asks to stop. The ranks may be waiting for a federate that computes for hours.
std::jthread watch_for_stop(fm::Job& job) {
    catch_stop_signals();
    return std::jthread([&job](const std::stop_token& is_over) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any woken;
        while (!is_over.stop_requested() &&
               !woken.wait_for(lock, is_over, std::chrono::milliseconds(50), asked_to_stop))
            continue;
        if (!is_over.stop_requested())
            job.fail("the network was stopped by a signal; a federation has no checkpoint, so there are no results");
    });
}

/// One rank's part in the network.
class NetworkFederate {
public:
    NetworkFederate(const Arguments& arguments, fm::Job& job) : arguments_(arguments), job_(job) {}

    int run(const std::string& command) try {
        std::jthread stop_watch = watch_for_stop(job_);
        const std::string build = describe_build(build_with(arguments_.plugins));
        sim::Team everyone(job_.endpoint(), "Federate::Federate");
        everyone.enter("fmsim federate");
        const sim::Members members = meet(everyone, {command, build});
        speaks_ = job_.rank() == members.network_ranks().front();
        if (members.count() == 1) throw nobody_to_serve(arguments_);
        const bool shows_stats = everyone.start_measuring();

        sim::Team team(job_.endpoint(), members.network_ranks(), "fmsim federate");
        DrivenRun run(source_of(arguments_), std::nullopt, team, &job_, options());
        const std::string failure = simulate(run, team, [&](ServedNetwork& network) {
            warn_of(sim::Hub(everyone, members, network.outline(), shows_stats).serve(network), members,
                    run.scenario());
        });
        // As with `run`, writing the results is not interrupted.
        stop_watch = {};
        job_.check();
        return conclude(run, failure);
    } catch (const std::exception&) {
        return speaks_ ? report_failure(&job_) : fail_silently(job_);
    }

private:
    static sim::Members meet(sim::Team& everyone, const sim::NetworkIdentity& identity) try {
        return {everyone, identity};
    } catch (const sim::FederateError& error) {
        throw InputError(error.what());
    }

    DrivenOptions options() const {
        return {.protocol = arguments_.sync == sim::Protocol::automatic ? sim::launched_protocol() : arguments_.sync,
                .balance = arguments_.balance == "off" ? models::Balance::off : models::Balance::automatic,
                .out = arguments_.out,
                .force = arguments_.force,
                .warn = say_warning};
    }

    /// Returns why the federation has failed, if it has. The run can then still get its folder.
    std::string simulate(DrivenRun& run, sim::Team& team, const std::function<void(ServedNetwork&)>& serve) {
        ServedNetwork network(run, team, job_);
        try {
            if (team.rank() != 0) {
                network.follow();
            } else {
                serve(network);
                network.run_out();
            }
        } catch (const sim::TransferFailed& error) {
            network.stop();
            return error.what();
        } catch (const std::runtime_error& error) {
            if (!run.has_failed_in_model()) throw;
            return error.what();
        }
        return "";
    }

    static void warn_of(const sim::Hub::Remainder& remainder, const sim::Members& members, const Scenario& scenario) {
        std::vector<std::string> undone;
        for (const int id : remainder.unfinished_federates) undone.push_back(members.describe(id) + " had more to do");
        if (remainder.transfers_under_way > 0)
            undone.push_back(counted(remainder.transfers_under_way, "transfer") + " had not arrived");
        if (undone.empty()) return;
        say_warning(fmt::format("the scenario's duration of {} has ended the federation: {}",
                                rough_time(scenario.spec.duration), fmt::join(undone, ", ")));
    }

    int conclude(DrivenRun& run, const std::string& failure) {
        const std::size_t warned = run.scenario().warnings.size();
        const auto [folder, summary] = run.finish();
        if (speaks_) {
            if (!arguments_.quiet && failure.empty()) say_summary(run.scenario(), summary, folder);
            std::fflush(stdout);
            std::ranges::for_each(std::span(summary.warnings).subspan(warned), say_warning);
            if (!failure.empty()) throw std::runtime_error(describe_failure(failure, summary.partial, folder));
            if (!summary.error.empty()) say_error(describe_failure(summary.error, summary.partial, folder));
        }
        try {
            job_.close();
        } catch (const fm::JobFailed& lost) {
            // The results are in place, and a federate that is lost now takes nothing from them.
            if (!speaks_) throw;
            say_warning(lost.what());
        }
        return speaks_ && !summary.error.empty() ? exit_failed : exit_done;
    }

    const Arguments& arguments_;
    fm::Job& job_;
    /// Once the ranks know each other, the first one speaks for all.
    bool speaks_ = true;
};

}  // namespace

int federate_command(const Arguments& arguments) {
    if (arguments.input == "-") throw InputError("fmsim federate needs its scenario in a file");
    const std::optional<fm::Placement> placement = fm::Job::inherited_placement();
    if (!placement || placement->ranks == 1) throw nobody_to_serve(arguments);
    // The other federates are other programs, so the network's ranks compare themselves later.
    fm::JobOptions options = job_options(arguments.job);
    options.one_program = false;
    const std::string command = std::exchange(options.task, {});
    // Joining has a time limit, which loading a large scenario could pass.
    fm::Job job = fm::Job::join(options);
    return NetworkFederate(arguments, job).run(command);
}

}  // namespace fmsim::scenarios::cli
