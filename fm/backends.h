// The optional transports, as job/ opens them. Each throws an exception that says why it cannot start, also in a build
// without it.
#pragma once

#include <memory>
#include <string>

#include "fm/transport.h"

namespace fmsim::fm {

struct GmOptions {
    int ranks = 0;
    /// The IP address of this rank on the network that the job uses.
    std::string local_address;
    /// Under `auto`, only hardware counts, or a provider named in FI_PROVIDER.
    bool hardware_only = false;
};

std::unique_ptr<AddressedTransport> open_gm_transport(const GmOptions& options);

/// The ranks that mpirun or srun started.
struct MpiWorld {
    int rank = 0;
    int ranks = 0;
    /// If opening one initialised MPI, that is finalised once the process exits and all are destroyed. It waits for all
    /// ranks, so a failed job leaks its transport.
    std::unique_ptr<Transport> transport;
    /// Which of the programs on mpirun's command line this is.
    int program = 0;
};

/// `communicator` points to a host program's MPI_Comm, to be used instead of MPI_COMM_WORLD.
MpiWorld open_mpi_world(const void* communicator = nullptr);

}  // namespace fmsim::fm
