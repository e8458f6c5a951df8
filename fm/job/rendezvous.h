// How the ranks of a job first find rank 0.
#pragma once

#include "fm/job/children.h"
#include "fm/job/monitor.h"
#include "fm/job/roster.h"
#include "fm/job_key.h"
#include "fm/tcp/address.h"

namespace fmsim::fm {

/// A port that ranks can work out for themselves. It is below those that Linux hands out.
std::uint16_t agreed_port(unsigned long number);
/// Where the launcher has said that rank 0 may call a rank.
tcp::Addresses inherited_call_back(int rank);

/// A new job's key, and the port at which its rank 0 is to wait for the others.
struct Venue {
    /// On loopback alone unless some ranks are remote.
    Venue(bool remote_ranks, const std::string& interface);
    /// For ranks on the hosts that place_ranks gives.
    Venue(const std::vector<std::string>& placed, const std::string& interface);

    /// Where ranks on this machine call.
    tcp::Address nearby() const;

    tcp::Address address;  ///< To listen on.
    Descriptor reservation;
    Invitation invitation;
};

/// For rank 0: listens, and gives the monitor a link to each `awaited` rank, or throws a JobFailed that names the
/// absent. It calls a rank that does not come at the addresses given for it. The links' ends are noted in `own`.
void admit_ranks(Monitor& monitor, const tcp::Address& address, const JobKey& key,
                 std::map<int, tcp::Addresses> awaited, Children& children, Identity& own);
/// The same for the others, and their link to rank 0. Returns the address that answered, unless rank 0 made the call.
std::optional<tcp::Address> call_coordinator(Monitor& monitor, const tcp::Addresses& coordinator, const JobKey& key,
                                             Identity& own);

/// For rank 0: opens a venue, and invites the others through MPI.
Venue invite_over_mpi(Transport& mpi, int ranks, const Identity& own, const std::string& interface);
/// For the others.
Invitation await_invitation(Transport& mpi, const Identity& own);

}  // namespace fmsim::fm
