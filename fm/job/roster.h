#pragma once

#include <fmsim/fm/job.h>

#include <set>

#include "fm/job/monitor.h"
#include "fm/job_key.h"

namespace fmsim::fm {

/// The addresses of a control link, as one of its ends sees them.
struct LinkEnds {
    std::string near;
    std::string far;
};

/// What a rank tells the others about itself.
struct Identity {
    std::string transport;
    std::string host;
    std::string kernel;
    /// Ranks are on one machine if they share a kernel and a network namespace.
    std::string machine;
    std::string cpu_mask;
    /// Ranks that have the same can see each other's processes.
    std::string process_space;
    std::string process;
    /// Random. The job's session keys come from rank 0's.
    std::string secret;
    /// The address of the interface that the user chose, if any.
    std::string chosen_address;
    /// Or else those of all interfaces, with spaces between them.
    std::string other_addresses;
    /// By the rank at the other end.
    std::map<int, LinkEnds> links;
};

/// Needs nothing but the links filled in.
Identity identify(const JobOptions& options);

/// Who is in the job and where. Every rank has the same members.
class Roster {
public:
    /// Collective.
    Roster(Monitor& monitor, Identity own);

    const Identity& operator[](int rank) const { return members_[rank]; }
    bool share_machine(int rank, int other) const { return members_[rank].machine == members_[other].machine; }
    int ranks_on_machine_of(int rank) const;
    int machines() const { return static_cast<int>(machines_.size()); }
    /// Whether the ranks on this one's kernel outnumber the processors that they have between them.
    bool crowded(int rank) const;
    /// The same on all ranks, and used by no other job: not even by one that has the same job key.
    JobKey session_key(std::string_view purpose) const;

    /// Where this rank listens for the others.
    std::string listening_address() const;
    /// This rank's own IP address on the network that the job uses.
    std::string own_address() const;
    /// The IP addresses at which this rank may reach one on another machine, the most likely first.
    std::vector<std::string> ways_to(int rank) const;

private:
    int rank_;
    std::vector<Identity> members_;
    std::set<std::string> machines_;
};

}  // namespace fmsim::fm
