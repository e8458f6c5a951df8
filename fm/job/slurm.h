// What Slurm tells the tasks of a step.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fmsim::fm {

/// The number of the step of which this process is a task, if any.
std::optional<long> slurm_step();
/// The tasks of this process's step, if they are a job.
std::optional<long> slurm_tasks();
/// Whether it was srun that set PMIx's variables.
bool pmix_is_slurms();
/// Where rank 0 of an srun step listens: its first node, at a port that the job's and the step's numbers give.
std::optional<std::string> slurm_coordinator();
/// The first of a Slurm node list such as "n[03-07,9],m1".
std::string first_slurm_node(std::string_view list);

}  // namespace fmsim::fm
