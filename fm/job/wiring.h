#pragma once

#include "fm/job/roster.h"
#include "fm/sealer.h"
#include "fm/tcp/address.h"

namespace fmsim::fm {

/// The transports of one rank, connected.
struct Wiring {
    std::vector<std::unique_ptr<Transport>> transports;
    std::vector<Transport*> routes;
    std::string name;
    std::unique_ptr<Sealer> sealer;
};

struct WiringInputs {
    Monitor& monitor;
    const Roster& roster;
    /// Where rank 0 waited for the others, as this rank knows it. Nothing for a rank that was forked or called.
    std::optional<tcp::Address> meeting_point;
    bool encrypt;
    /// Null unless MPI started the job.
    Transport* mpi;
    const std::function<void(const std::string&)>& notify;
};

/// Collective: all ranks come to the same choice of transports.
Wiring wire_up(const WiringInputs& inputs);

}  // namespace fmsim::fm
