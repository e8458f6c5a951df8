#include "fm/job/launch.h"

#include <sysexits.h>

#include "fm/job/hosts.h"
#include "fm/job/rendezvous.h"
#include "fm/job/signal_block.h"

namespace fmsim::fm {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Long enough for the other ranks to notice a loss and say so themselves.
constexpr std::chrono::milliseconds grace_after_failure = 1500ms;
constexpr int bad_input_status = 2;

/// What the ranks' ends mean for the job.
struct Verdict {
    int status = 0;
    Clock::time_point deadline = Clock::time_point::max();

    /// Returns whether this is the failure to report.
    bool note(const Children::Exit& exit, bool knows_bad_input) {
        // A rank here may have heard of a loss, and exited with 1, before ssh tells of it.
        const bool says_more = (status == 1 && exit.remote && (exit.status != 1 || exit.by_signal)) ||
                               (knows_bad_input && exit.status == bad_input_status && status != bad_input_status);
        if (exit.status == 0 || (deadline != Clock::time_point::max() && !says_more)) return false;
        status = exit.status;
        // A rank that stopped for a checkpoint has not failed, and rank 0 may still be writing it.
        if (status == EX_TEMPFAIL) return false;
        deadline = std::min(deadline, Clock::now() + grace_after_failure);
        return true;
    }
};

/// The variables by which a rank on this machine finds the others.
Environment invitation_for(int rank, const Venue& venue) {
    const Invitation& invitation = venue.invitation;
    Environment environment{{key_variable, invitation.key},
                            {coordinator_variable, (rank == 0 ? venue.address : venue.nearby()).text()}};
    for (const auto& [name, value] : own_environment()) {
        if (name.starts_with(address_variable_prefix)) environment[name] = "";
    }
    if (rank != 0) return environment;
    for (const auto& [callee, addresses] : invitation.call_backs)
        environment[address_variable(callee)] = tcp::text_of(addresses);
    return environment;
}

void start_ranks(const LaunchPlan& plan, const JobOptions& options, const std::vector<std::string>& placed,
                 const Venue& venue, Children& children) {
    const auto ranks = static_cast<int>(placed.size());
    std::vector<RankCommand> remote;
    for (int rank = 0; rank < ranks; ++rank) {
        RankCommand command{rank, plan.commands[rank], environment_for(options, rank, ranks)};
        command.environment.insert(plan.environment.begin(), plan.environment.end());
        if (placed[rank].empty()) {
            command.environment.merge(invitation_for(rank, venue));
            children.start_here(command);
        } else {
            remote.push_back(command);
        }
    }
    children.start_over_ssh(remote, placed, venue.invitation, FolderNeed::unknown);
}

std::vector<int> awaited_signals() {
    std::vector<int> numbers{SIGCHLD};
    for (const auto& [number, name] : stop_signals) {
        struct sigaction action = {};
        ::sigaction(number, nullptr, &action);
        // That is how nohup asks for a job to outlive its terminal.
        if (number != SIGHUP || action.sa_handler != SIG_IGN) numbers.push_back(number);
    }
    return numbers;
}

}  // namespace

int launch(const LaunchPlan& plan, Children already_started) {
    const JobOptions options = with_inherited_defaults(plan.options);
    // An ignored SIGCHLD is inherited, and would discard the ranks' statuses.
    std::signal(SIGCHLD, SIG_DFL);
    const std::vector<std::string> placed = place_ranks(static_cast<int>(plan.commands.size()), plan.hosts);
    // This keeps the port. Rank 0 listens there each time that it joins.
    const Venue venue(placed, options.interface);
    const SignalBlock awaited = SignalBlock::of(awaited_signals());
    Children children = std::move(already_started);
    const bool had_children = !children.empty();
    start_ranks(plan, options, placed, venue, children);

    Verdict verdict;
    // Where several children have ended, the one signal names the first of them.
    const auto reap = [&](pid_t first) {
        while (const std::optional<Children::Exit> exit = children.reap(first)) {
            const bool is_rank = exit->rank != Children::beside;
            if (!verdict.note(*exit, is_rank && plan.commands[exit->rank].front() == plan.knows_bad_input)) continue;
            options.notify(exit->story);
            children.terminate_other_side(*exit);
        }
    };
    // What was started before may have ended before its signal was awaited.
    if (had_children) reap(0);
    int first_signal = 0;
    Clock::time_point echo_until;
    while (!children.empty() && Clock::now() < verdict.deadline) {
        const timespec tick{0, std::chrono::nanoseconds(100ms).count()};
        siginfo_t info{};
        const int number = ::sigtimedwait(&awaited.signals(), &info, &tick);
        if (number == SIGCHLD) reap(info.si_pid);
        if (number < 0 || number == SIGCHLD) continue;
        // A terminal that closes may say so more than once.
        if (first_signal != 0 && number == SIGHUP) continue;
        if (number == first_signal && Clock::now() < echo_until) continue;
        if (std::exchange(first_signal, number) != 0) return 1;
        if (plan.on_signal) plan.on_signal(number);
        // The terminal's signals have reached the local ranks already.
        if (info.si_code != SI_KERNEL) children.signal_local(number);
        children.signal_remote(number);
        echo_until = Clock::now() + signal_echo_time;
    }
    return verdict.status;
}

}  // namespace fmsim::fm
