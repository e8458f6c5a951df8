#pragma once

#include <map>
#include <optional>
#include <set>
#include <stdexcept>

#include "sim/federate/hub_stats.h"
#include "sim/federate/members.h"
#include "sim/federate/star_messages.h"

namespace fmsim::sim {

/// A federate's transfer will never arrive, so the federate would wait for ever.
class TransferFailed : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Keeps a federation in step with its network, from the network's first rank.
///
/// A transfer starts at its federate's own time, and that federate may answer its arrival at once: there is no
/// lookahead either way. So the two sides take turns. While all federates wait, the network runs to the earliest time
/// at which one has something to do, or to an arrival before that. Those federates then run, and it waits.
class Hub {
public:
    /// What the scenario's duration has left undone.
    struct Remainder {
        std::vector<int> unfinished_federates;
        std::size_t transfers_under_way = 0;
    };

    /// `team` is the whole job's, and it and `members` must outlive the hub. `shows_stats` is what
    /// Team::start_measuring gave, which all ranks of the network call too.
    Hub(Team& team, const Members& members, NetworkOutline outline, bool shows_stats);

    /// Returns when the other federates have been told that the run is over. Throws TransferFailed.
    Remainder serve(TransferNetwork& network);

private:
    struct Peer {
        int id;
        bool running = true;
        /// Its next event, or the earliest of what waits for it here.
        Time due = never;
        /// The least lookahead of its channels, in or out. Those that lead out keep what waits here bounded.
        Time reach = never;
        bool watches = false;
        std::size_t transfers = 0;  ///< That it has started, and that have not arrived.
        StarGrant grant;            ///< Its next one.
    };

    struct Started {
        TimedTransfer start;
        int federate;
        std::uint64_t serial;  ///< Its place in the order of all starts.
    };

    Peer& peer(int id);
    void take_request(Peer& from);
    bool grant_those_due();
    void grant(Peer& to, Time before);
    bool step(TransferNetwork& network);
    std::vector<TransferSpec> take_starts();
    void deliver(const std::vector<TransferNetwork::Outcome>& outcomes);
    Remainder end();
    std::string describe(const Started& started) const;

    Team& team_;
    const Members& members_;
    const NetworkOutline outline_;
    std::optional<HubStats> stats_;
    std::vector<Peer> peers_;
    /// No federate has anything left to do before it, and no arrival up to it is still to come.
    Time now_{0};

    /// By time and federate, and within those in the order of the calls.
    std::multimap<std::pair<Time, int>, TransferSpec> starts_;
    /// By the sender and its count.
    std::map<std::pair<HostId, std::uint32_t>, Started> under_way_;
    std::vector<std::uint32_t> started_by_host_;
    std::uint64_t started_ = 0;
    std::map<HostId, std::set<int>> watchers_;
};

}  // namespace fmsim::sim
