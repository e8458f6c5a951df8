#pragma once

#include <fmsim/sim/federate.h>

#include <optional>
#include <string>
#include <vector>

#include "sim/team.h"

namespace fmsim::sim {

/// What all ranks of the network must have in common, as readable text.
struct NetworkIdentity {
    std::string command;
    std::string build;
};

/// Who is in a federation. Each rank is a federate, but for those of the network, which are one together.
class Members {
public:
    /// All ranks of `team` introduce themselves. If they cannot be one federation, each gets the same FederateError.
    Members(Team& team, const FederateOptions& options);
    Members(Team& team, const NetworkIdentity& network);

    int own_id() const { return own_id_; }
    int count() const { return static_cast<int>(names_.size()); }
    /// Throws FederateError.
    int find(const std::string& name) const;
    /// As in "federate 1 (server)". It need not exist.
    std::string describe(int id) const;
    /// The first, if it has several.
    int rank_of(int id) const { return ranks_[id]; }
    /// What the federates have chosen, if any has.
    Protocol protocol() const { return protocol_; }

    /// The network's id.
    std::optional<int> network() const { return network_; }
    const std::vector<int>& network_ranks() const { return network_ranks_; }

private:
    void meet(Team& team, const std::string& introduction);
    void admit_network_rank(int rank, std::string_view identity, std::string_view first_identity);
    void check_names_and_agree(const std::vector<Protocol>& choices);

    int own_id_ = 0;
    std::vector<std::string> names_;
    std::vector<int> ranks_;
    Protocol protocol_ = Protocol::automatic;
    std::optional<int> network_;
    std::vector<int> network_ranks_;
};

}  // namespace fmsim::sim
