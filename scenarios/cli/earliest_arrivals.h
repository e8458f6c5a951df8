#pragma once

#include <map>
#include <set>

#include "models/spec.h"
#include "sim/federate/transfer_network.h"

namespace fmsim::scenarios::cli {

/// No transfer arrives before its sender's links could have carried it. Until then the network need not look out for an
/// arrival, which costs its ranks an agreement for each window.
class EarliestArrivals {
public:
    /// `nodes` are the federation's hosts.
    EarliestArrivals(const models::NetworkSpec& spec, std::span<const models::NodeId> nodes);

    void note_start(sim::Time now, const sim::TransferSpec& transfer);
    void note_arrival(sim::HostId from, std::uint32_t number);
    /// Of those under way. Requires that there is one.
    sim::Time first() const { return *times_.begin(); }

private:
    struct Sender {
        /// Of all its links together, each at the most that it ever has.
        models::BitRate rate;
        std::uint32_t started = 0;
    };

    std::vector<Sender> senders_;
    std::multiset<sim::Time> times_;
    std::map<std::pair<sim::HostId, std::uint32_t>, std::multiset<sim::Time>::iterator> under_way_;
};

}  // namespace fmsim::scenarios::cli
