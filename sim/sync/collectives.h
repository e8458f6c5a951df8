#pragma once

#include <deque>
#include <map>

#include "sim/sync/scoped_handler.h"
#include "sim/sync/team_endpoint.h"
#include "sim/team.h"
#include "sim/waiting/ledger.h"

namespace fmsim::sim {

/// Team's exchanges of blocks, for more than one rank.
class Collectives {
public:
    /// Waits until every rank has made its own, in a call of the same name.
    Collectives(TeamEndpoint& endpoint, Ledger& ledger);

    void broadcast(Bytes& block);
    std::vector<Bytes> gather(Bytes block);
    std::vector<Bytes> all_gather(Bytes block);
    void send(int to, std::span<const std::byte> block);
    Bytes receive(int from);

private:
    struct Arrival {
        Bytes block;
        CriticalPath path;
    };
    struct Inbox {
        Bytes partial;
        std::deque<Arrival> whole;
    };

    void on_part(fm::Message& message);

    TeamEndpoint& endpoint_;
    Ledger& ledger_;
    std::map<int, Inbox> inboxes_;
    ScopedHandler handler_;
};

}  // namespace fmsim::sim
