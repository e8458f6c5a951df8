#include "scenarios/cli/launch_command.h"

#include <fmt/format.h>

#include "fm/job/launch.h"
#include "scenarios/cli/console.h"
#include "scenarios/text/input_error.h"
#include "sim/adapters/supervisor.h"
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

/// Beside the command in a build tree, and among the libraries once installed.
std::filesystem::path find_adapter(const std::string& name, const char* remedy) {
    const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    const std::string file = fmt::format("libfmsim-{}.so", name);
    for (const char* relative : {".", FMSIM_ADAPTER_FOLDER})
        if (exists(folder / relative / file)) return canonical(folder / relative) / file;
    throw InputError(fmt::format("this fmsim has no adapter for --{}: {} and build fmsim again", name, remedy));
}

int launch_with_adapter(const LaunchArguments& arguments, fm::LaunchPlan plan) {
    sim::adapters::Supervision supervision{std::move(plan)};
    supervision.library = arguments.ns3 ? find_adapter("ns3", "install ns-3 (Debian's libns3-dev)")
                                        : find_adapter("ns2", "install Debian's tcl8.6-dev");
    // ssh passes on no variable, and these set ns-3's parameters and its logging.
    for (const char* name : {"NS_ATTRIBUTE_DEFAULT", "NS_GLOBAL_VALUE", "NS_LOG"})
        if (const auto value = fm::variable(name); value && arguments.ns3) supervision.ranks.environment[name] = *value;
    if (arguments.ns2_streams) supervision.settings["FMSIM_NS2_STREAMS"] = "1";
    supervision.needed_on_one_rank = arguments.ns2_streams;
    supervision.verify = arguments.verify;
    supervision.say = [](const std::string& text) { say_error(text); };
    return sim::adapters::supervise(supervision);
}

}  // namespace

int launch_command(const LaunchArguments& arguments) {
    std::vector<Command> programs = programs_in(arguments.words);
    if (arguments.ns3 && arguments.ns2) throw InputError("give --ns3 or --ns2, not both");
    if ((arguments.ns3 || arguments.ns2) && programs.size() > 1)
        throw InputError(fmt::format("--ns{} runs one program, the same on every rank", arguments.ns3 ? 3 : 2));
    if (arguments.ns2_streams && !arguments.ns2) throw InputError("--ns2-streams needs --ns2");
    if (arguments.verify && !arguments.ns2 && !arguments.ns3) throw InputError("--verify needs --ns3 or --ns2");
    const fm::JobPlan job = job_plan(arguments.job);
    const std::size_t ranks = job.ranks == 0 ? programs.size() : job.ranks;
    if (ranks < programs.size())
        throw InputError(fmt::format("{} programs need as many ranks, not {}", programs.size(), ranks));

    fm::LaunchPlan plan{{}, job.hosts, {}, job_options(arguments.job)};
    // Both are always set, or a launch that a rank starts would pass on the outer one's.
    plan.environment[sim::sync_variable] =
        name_of(arguments.sync == sim::Protocol::automatic ? sim::launched_protocol() : arguments.sync);
    plan.environment[sim::stats_variable] = arguments.stats || sim::launched_with_stats() ? "1" : "0";
    if (plan.options.transport == fm::TransportKind::mpi)
        throw InputError("--transport mpi needs ranks that mpirun or srun started, not fmsim launch");
    for (std::size_t rank = 0; rank < ranks; ++rank) plan.commands.push_back(programs[rank * programs.size() / ranks]);
    return arguments.ns2 || arguments.ns3 ? launch_with_adapter(arguments, plan) : fm::launch(plan);
}

}  // namespace fmsim::scenarios::cli
