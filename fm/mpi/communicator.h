#pragma once

#include <fmsim/fm/endpoint.h>

#include <memory>
#include <thread>

#include "fm/mpi/library.h"

namespace fmsim::fm::mpi {

/// A duplicate of a communicator, so that its messages never meet the host program's. It starts MPI if that is needed.
class Communicator {
public:
    /// Of MPI_COMM_WORLD, unless one is `borrowed`. Throws std::runtime_error with the reason why it cannot be had.
    explicit Communicator(const MPI_Comm* borrowed);
    Communicator(const Communicator&) = delete;
    ~Communicator();

    const Library& library() const;
    /// False once the host program has finalised MPI.
    bool usable() const;
    /// Which of the programs on mpirun's command line this process is.
    int program() const;

    /// Throws unless `result` is a success. `peer` is given where the call concerns one.
    void check(int result, const char* call, int peer = any) const;
    /// Throws a bad_call if MPI's thread level forbids calls from this thread.
    void check_thread() const {
        if (only_thread_ != std::thread::id() && only_thread_ != std::this_thread::get_id()) refuse_thread();
    }

    MPI_Comm handle{};
    int rank = 0, size = 0;

private:
    class Runtime;

    [[noreturn]] void refuse_thread() const;

    std::shared_ptr<Runtime> runtime_;
    int thread_level_ = MPI_THREAD_SINGLE;
    std::thread::id only_thread_;  ///< None where any thread may call.
};

}  // namespace fmsim::fm::mpi
