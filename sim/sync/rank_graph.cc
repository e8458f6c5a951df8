#include "sim/sync/rank_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "sim/plain_bytes.h"

namespace fmsim::sim {
namespace {

struct WireNeighbour {
    std::int64_t rank;
    Time lookahead;
    Time declared;
};

}  // namespace

RankGraph::RankGraph(Team& team, std::span<const Neighbour> neighbours, Part own_part)
    : part(own_part),
      lookahead_to(team.size(), never),
      least_lookahead(team.size(), never),
      channels_here(team.size()),
      shortest_channels(team.size()) {
    std::vector<Time> declared(team.size(), never);
    for (const auto& [rank, lookahead, margin] : neighbours) {
        if (rank < 0 || rank >= team.size() || rank == team.rank() || lookahead <= margin)
            throw std::invalid_argument(fmt::format("rank {} of {} cannot send to rank {} with a lookahead of {} ps",
                                                    team.rank(), team.size(), rank, lookahead.count()));
        lookahead_to[rank] = std::min({lookahead_to[rank], lookahead - margin, max_time});
        declared[rank] = std::min(declared[rank], lookahead);
    }
    Bytes own;
    append_plain(own, part);
    for (int rank = 0; rank < team.size(); ++rank) {
        if (lookahead_to[rank] == never) continue;
        receivers.push_back({rank, lookahead_to[rank]});
        append_plain(own, WireNeighbour{rank, lookahead_to[rank], declared[rank]});
    }

    const auto blocks = team.all_gather(std::move(own));
    for (int from = 0; from < team.size(); ++from) {
        std::span<const std::byte> rest = blocks[from];
        if (take_plain<Part>(rest) == Part::working) working.push_back(from);
        while (!rest.empty()) {
            const auto to = take_plain<WireNeighbour>(rest);
            const ChannelWait channel{from, static_cast<std::int32_t>(to.rank), to.declared};
            if (to.rank == team.rank()) {
                senders.push_back(from);
                channels_here[from] = channel;
            }
            if (to.lookahead < least_lookahead[from] ||
                (to.lookahead == least_lookahead[from] && to.rank == team.rank())) {
                least_lookahead[from] = to.lookahead;
                shortest_channels[from] = channel;
            }
            shortest = std::min(shortest, to.lookahead);
            longest = std::max(longest, to.lookahead);
        }
    }
    if (working.empty() || (part != Part::working && !(senders.empty() && receivers.empty())))
        throw std::logic_error("no rank is working, or an idle one has a neighbour");
}

}  // namespace fmsim::sim
