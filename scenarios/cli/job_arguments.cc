#include "scenarios/cli/job_arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "fm/job/processes.h"
#include "scenarios/cli/console.h"
#include "scenarios/cli/failure.h"
#include "scenarios/text/input_error.h"
#include "scenarios/text/units.h"

namespace fmsim::scenarios::cli {
namespace {

/// The command line, without what may differ between the ranks of one job or is compared by other means.
std::string own_task() {
    constexpr std::array own_options{"--interface", "--timeout", "--transport", "--encrypt", "--plugin"};
    const std::vector<std::string> words = fm::own_command_line();
    std::string task = "fmsim";
    for (std::size_t index = 1; index < words.size(); ++index) {
        const std::string& word = words[index];
        const std::string option = word.substr(0, word.find('='));
        if (std::ranges::find(own_options, option) != own_options.end()) {
            index += option == word ? 1 : 0;
        } else if (word != "-q" && word != "--quiet") {
            task += ' ' + pasteable(word);
        }
    }
    return task;
}

}  // namespace

std::chrono::nanoseconds wall_time(const std::string& option, const std::string& text) {
    if (text.empty()) return {};
    try {
        const Time time = parse_time(text);
        if (time.count() == 0) throw ValueError("must be more than 0");
        return std::chrono::ceil<std::chrono::nanoseconds>(time);
    } catch (const ValueError& error) {
        throw InputError(error.cause(option, text));
    }
}

fm::JobOptions job_options(const JobArguments& arguments) {
    fm::JobOptions options;
    options.transport = fm::parse_transport(arguments.transport);
    options.interface = arguments.interface;
    options.notify = say_error;
    if (!arguments.encrypt.empty()) options.encrypt = arguments.encrypt == "on";
    options.one_program = true;
    // Ranks that are started by hand are meant to be one job, and only rank 0 needs the real arguments.
    if (arguments.rank < 0) options.task = own_task();
    if (!arguments.timeout.empty()) {
        options.timeout = std::chrono::ceil<std::chrono::milliseconds>(wall_time("--timeout", arguments.timeout));
    }
    return options;
}

std::optional<fm::Job> join_job(const JobArguments& arguments, const fm::JobOptions& options) {
    if (arguments.rank >= 0) {
        if (arguments.rank >= arguments.ranks) {
            throw InputError(
                fmt::format("--rank {} needs -n with the job's number of ranks, which count from 0", arguments.rank));
        }
        return fm::Job::join({arguments.rank, arguments.ranks, arguments.coordinator}, options);
    }
    // A batch system's single task may start ranks of its own.
    const std::optional<fm::Placement> placement = fm::Job::inherited_placement();
    if (!placement || placement->ranks == 1) return std::nullopt;
    if (arguments.ranks != 0 && arguments.ranks != placement->ranks) {
        throw InputError(fmt::format("-n is {}, but this process was started as one of {} ranks; leave -n out",
                                     arguments.ranks, placement->ranks));
    }
    return fm::Job::join(options);
}

fm::JobPlan job_plan(const JobArguments& arguments) {
    fm::JobPlan plan{arguments.ranks};
    if (!arguments.hosts.empty()) plan.hosts = fm::parse_hosts(arguments.hosts);
    if (!arguments.hostfile.empty()) plan.hosts = fm::read_hostfile(arguments.hostfile);
    if (plan.ranks == 0 && !plan.hosts.empty()) plan.ranks = fm::ranks_for(plan.hosts);
    return plan;
}

int work_in_job(const JobArguments& arguments, int default_ranks, const std::function<void(fm::Job&)>& work) {
    const fm::JobOptions options = job_options(arguments);
    std::optional<fm::Job> job = join_job(arguments, options);
    if (!job) {
        fm::JobPlan plan = job_plan(arguments);
        if (arguments.ranks == 0) plan.ranks = std::max(plan.ranks, default_ranks);
        job = fm::Job::start(plan, options);
    }
    try {
        work(*job);
        return exit_done;
    } catch (const std::exception&) {
        return report_failure(&*job);
    }
}

}  // namespace fmsim::scenarios::cli
