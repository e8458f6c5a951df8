#include "fm/job/slurm.h"

#include <fcntl.h>
#include <fmsim/fm/error.h>
#include <sys/wait.h>

#include <array>
#include <sstream>

#include "fm/job/environment.h"
#include "fm/job/rendezvous.h"
#include "fm/job/socket_pair.h"
#include "fm/job/spawn.h"

namespace fmsim::fm {
namespace {

/// Empty where scontrol fails or is not installed.
std::string scontrol_show_node(const std::string& node) {
    SocketPair output = socket_pair();
    pid_t scontrol = 0;
    try {
        scontrol = start_program({"scontrol", "show", "node", node}, own_environment(), [&] {
            ::dup2(output.second.get(), STDOUT_FILENO);
            ::dup2(::open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
        });
    } catch (const Error&) {
        return "";
    }
    output.second = {};
    std::string text;
    std::array<char, 4096> block;
    for (ssize_t got = 0; (got = TEMP_FAILURE_RETRY(::read(output.first.get(), block.data(), block.size()))) > 0;)
        text.append(block.data(), got);
    TEMP_FAILURE_RETRY(::waitpid(scontrol, nullptr, 0));
    return text;
}

/// A node's name need only mean something to Slurm, which then knows its address.
std::string address_of_node(const std::string& node) {
    if (!tcp::resolve(node).empty()) return node;
    constexpr std::string_view key = "NodeAddr=";
    std::istringstream words(scontrol_show_node(node));
    for (std::string word; words >> word;) {
        if (word.starts_with(key) && word != key) return word.substr(key.size());
    }
    return node;
}

}  // namespace

// Batch scripts and salloc's shell count as steps with special numbers, which Slurm 26.05 prints as negative ones
// (setup_env in its src/common/env.c).
std::optional<long> slurm_step() {
    constexpr long first_special_step = 0xfffffff0;
    if (variable("SLURM_STEP_ID").value_or("").starts_with('-')) return std::nullopt;
    const std::optional<long> step = number_variable("SLURM_STEP_ID");
    return step < first_special_step ? step : std::nullopt;
}

// A batch script and salloc's shell see the task count of the whole allocation, but are not tasks of a step. A step of
// one task is often a shell too, in which `-n 4` should still mean four ranks.
std::optional<long> slurm_tasks() {
    if (!slurm_step()) return std::nullopt;
    std::optional<long> tasks = number_variable("SLURM_STEP_NUM_TASKS");
    if (!tasks) tasks = number_variable("SLURM_NTASKS");
    return tasks == 1 ? std::nullopt : tasks;
}

bool pmix_is_slurms() { return slurm_step() && variable("PMIX_NAMESPACE").value_or("slurm").starts_with("slurm"); }

std::optional<std::string> slurm_coordinator() {
    std::optional<std::string> nodes = variable("SLURM_STEP_NODELIST");
    if (!nodes) nodes = variable("SLURM_JOB_NODELIST");
    if (!nodes) return std::nullopt;
    constexpr unsigned long steps_apart = 97;
    const unsigned long job = number_variable("SLURM_JOB_ID").value_or(0), step = slurm_step().value_or(0);
    const bool one_node = number_variable("SLURM_STEP_NUM_NODES") == 1;
    return tcp::Address{one_node ? "localhost" : address_of_node(first_slurm_node(*nodes)),
                        agreed_port(job * steps_apart + step)}
        .text();
}

std::string first_slurm_node(std::string_view list) {
    std::string node;
    bool in_brackets = false, past_first = false;
    for (const char letter : list) {
        if (letter == '[' || letter == ']') {
            in_brackets = letter == '[';
            past_first = false;
        } else if (in_brackets && (letter == ',' || letter == '-')) {
            past_first = true;
        } else if (letter == ',') {
            break;
        } else if (!past_first) {
            node += letter;
        }
    }
    return node;
}

}  // namespace fmsim::fm
