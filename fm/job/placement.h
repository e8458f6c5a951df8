// Which launcher has given this process a place in a job. Job::inherited_placement is the public face of this.
#pragma once

namespace fmsim::fm {

/// Keeps the places that launchers have given this process from whatever it starts, which is then a job of its own.
void take_inherited_places();
/// For the fmsim command. If the program that started it could itself be a rank, the places are that program's, even
/// before it has joined.
void leave_places_to_parent_program();
/// Makes this process such a program. Linking anything that joins a job does so too.
void reserve_inherited_places();
/// Whether this process descends from a rank, and no launcher has given it a place of its own.
bool started_by_rank();

/// Whether mpirun or srun started this process or an ancestor, even as its only task. They may answer a request to
/// stop with SIGKILL.
bool under_mpirun_or_srun();
/// Whether MPI, once started, would find the other ranks.
bool launched_for_mpi();
/// Whether the tasks of this process's Slurm step are themselves the job's ranks.
bool launched_by_srun();

}  // namespace fmsim::fm
