#include "fm/job/slurm.h"

#include <fmt/format.h>

#include <array>
#include <cstdio>

#include "fm/job/environment.h"
#include "fm/job/remote_script.h"
#include "fm/job/rendezvous.h"

namespace fmsim::fm {
namespace {

/// A node's name need only mean something to Slurm, which then knows its address.
std::string address_of_node(const std::string& node) {
    if (!tcp::resolve(node).empty()) return node;
    const std::string command =
        fmt::format(R"(scontrol show node {} 2>/dev/null | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')", shell_word(node));
    const std::unique_ptr<FILE, int (*)(FILE*)> answer(::popen(command.c_str(), "re"), ::pclose);
    std::array<char, 256> address = {};
    return answer && std::fscanf(answer.get(), "%255s", address.data()) == 1 ? address.data() : node;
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
