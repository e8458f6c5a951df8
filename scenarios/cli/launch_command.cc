#include "scenarios/cli/launch_command.h"

#include <fmt/format.h>

#include <algorithm>

#include "fm/job/launch.h"
#include "scenarios/cli/console.h"
#include "scenarios/cli/launch_programs.h"
#include "scenarios/text/input_error.h"
#include "sim/adapters/program.h"
#include "sim/adapters/side_by_side.h"
#include "sim/protocol_names.h"
#include "sim/waiting/launch_stats.h"

namespace fmsim::scenarios::cli {
namespace {

/// Beside the command in a build tree, and among the libraries once installed.
std::filesystem::path find_adapter(const std::string& name, const char* remedy) {
    const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    const std::string file = fmt::format("libfmsim-{}.so", name);
    for (const char* relative : {".", FMSIM_ADAPTER_FOLDER})
        if (exists(folder / relative / file)) return canonical(folder / relative) / file;
    throw InputError(fmt::format("this fmsim has no adapter for --{}: {} and build fmsim again", name, remedy));
}

sim::adapters::Supervision supervision_of(const LaunchArguments& arguments, fm::LaunchPlan plan) {
    const bool ns3 = !arguments.ns2;
    sim::adapters::Supervision supervision{std::move(plan)};
    supervision.library = ns3 ? find_adapter("ns3", "install ns-3 (Debian's libns3-dev)")
                              : find_adapter("ns2", "install Debian's tcl8.6-dev");
    // ssh passes on no variable, and these set ns-3's parameters and its logging.
    for (const char* name : {"NS_ATTRIBUTE_DEFAULT", "NS_GLOBAL_VALUE", "NS_LOG"})
        if (const auto value = fm::variable(name); value && ns3) supervision.ranks.environment[name] = *value;
    if (arguments.ns2_streams) supervision.settings["FMSIM_NS2_STREAMS"] = "1";
    supervision.needed_on_one_rank = arguments.ns2_streams;
    supervision.verify = arguments.verify;
    supervision.say = [](const std::string& text) { say_error(text); };
    return supervision;
}

/// Null if there is none.
const Program* program_for_adapter(const LaunchArguments& arguments, const std::vector<Program>& programs) {
    const auto marked = std::ranges::count_if(programs, &Program::ns3);
    const bool ns3 = arguments.ns3 || marked > 0;
    if (ns3 && arguments.ns2) throw InputError("give --ns3 or --ns2, not both");
    if (arguments.ns2 && programs.size() > 1) throw InputError("--ns2 runs one program, the same on every rank");
    if (arguments.ns3 && programs.size() > 1)
        throw InputError("--ns3 runs one program; write it before that one, as in: -- ./a : --ns3 -n 2 ./b");
    if (marked > 1) throw InputError("only one program of a launch can have --ns3");
    if (arguments.ns2_streams && !arguments.ns2) throw InputError("--ns2-streams needs --ns2");
    if (arguments.verify && !arguments.ns2 && !ns3) throw InputError("--verify needs --ns3 or --ns2");
    if (marked == 1) return &*std::ranges::find_if(programs, &Program::ns3);
    return ns3 || arguments.ns2 ? &programs.front() : nullptr;
}

/// What a program that is called fmsim stands for. Other machines may have it elsewhere on their PATH.
std::string own_command(bool has_hosts) {
    if (has_hosts && sim::adapters::path_of("fmsim") != "fmsim") return "fmsim";
    return std::filesystem::read_symlink("/proc/self/exe");
}

}  // namespace

int launch_command(const LaunchArguments& arguments) {
    std::vector<Program> programs = programs_in(arguments.words);
    const Program* const adapted = program_for_adapter(arguments, programs);
    const fm::JobPlan job = job_plan(arguments.job);
    share_ranks(programs, arguments.job.ranks, job.hosts.empty() ? 0 : job.ranks);

    fm::LaunchPlan plan{{}, job.hosts, {}, job_options(arguments.job)};
    // Both are always set, or a launch that a rank starts would pass on the outer one's.
    plan.environment[sim::sync_variable] =
        name_of(arguments.sync == sim::Protocol::automatic ? sim::launched_protocol() : arguments.sync);
    plan.environment[sim::stats_variable] = arguments.stats || sim::launched_with_stats() ? "1" : "0";
    if (plan.options.transport == fm::TransportKind::mpi)
        throw InputError("--transport mpi needs ranks that mpirun or srun started, not fmsim launch");
    int first_adapted = 0;
    for (Program& program : programs) {
        if (program.words.front() == "fmsim") program.words.front() = own_command(!job.hosts.empty());
        if (program.words.size() > 1 && program.words[1] == "federate" &&
            std::filesystem::path(program.words.front()).filename() == "fmsim")
            plan.knows_bad_input = program.words.front();
        if (&program == adapted) first_adapted = static_cast<int>(plan.commands.size());
        plan.commands.insert(plan.commands.end(), program.ranks, program.words);
    }
    if (!adapted) return fm::launch(plan);
    const sim::adapters::Supervision supervision = supervision_of(arguments, std::move(plan));
    if (programs.size() == 1) return supervise(supervision);
    return launch_side_by_side(supervision, first_adapted, adapted->ranks);
}

}  // namespace fmsim::scenarios::cli
