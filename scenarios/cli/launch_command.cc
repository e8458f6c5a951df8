#include "scenarios/cli/launch_command.h"

#include <fmt/format.h>

#include "fm/job/launch.h"
#include "scenarios/cli/ns3_rank.h"
#include "scenarios/text/input_error.h"
#include "sim/protocol_names.h"
#include "sim/waiting/launch_stats.h"

namespace fmsim::scenarios::cli {
namespace {

using Command = std::vector<std::string>;

std::vector<Command> programs_in(const std::vector<std::string>& words) {
    std::vector<Command> programs(1);
    for (const std::string& word : words) {
        if (word == ":") {
            programs.emplace_back();
        } else {
            programs.back().push_back(word);
        }
    }
    for (const Command& program : programs) {
        if (program.empty()) throw InputError("a program is missing, as in: fmsim launch -n 2 -- ./a, or -- ./a : ./b");
    }
    return programs;
}

}  // namespace

int launch_command(const LaunchArguments& arguments) {
    std::vector<Command> programs = programs_in(arguments.words);
    if (arguments.ns3 && programs.size() > 1) throw InputError("--ns3 runs one program, the same on every rank");
    if (arguments.ns3) programs.front() = as_ns3_rank(programs.front());
    const fm::JobPlan job = job_plan(arguments.job);
    const std::size_t ranks = job.ranks == 0 ? programs.size() : job.ranks;
    if (ranks < programs.size())
        throw InputError(fmt::format("{} programs need as many ranks, not {}", programs.size(), ranks));

    fm::LaunchPlan plan{{}, job.hosts, {}, job_options(arguments.job)};
    if (arguments.sync != sim::Protocol::automatic) plan.environment[sim::sync_variable] = name_of(arguments.sync);
    if (arguments.stats) plan.environment[sim::stats_variable] = "1";
    if (plan.options.transport == fm::TransportKind::mpi)
        throw InputError("--transport mpi needs ranks that mpirun or srun started, not fmsim launch");
    for (std::size_t rank = 0; rank < ranks; ++rank) plan.commands.push_back(programs[rank * programs.size() / ranks]);
    return fm::launch(plan);
}

}  // namespace fmsim::scenarios::cli
