#include "scenarios/results/run_facts.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "sim/protocol_names.h"

namespace fmsim::scenarios {
namespace {

/// Beyond this a partition is neither read nor drawn node by node.
constexpr std::size_t most_listed_nodes = 5000;

double seconds(std::chrono::nanoseconds time) { return std::round(static_cast<double>(time.count()) / 1e3) / 1e6; }

Json rank_json(const RunFacts& run, int rank, std::uint64_t nodes) {
    const RankFacts& facts = run.ranks[rank];
    Json json;
    json["rank"] = rank;
    json["host"] = facts.host;
    json["nodes"] = nodes;
    json["events"] = facts.events;
    json["grants"] = facts.grants;
    json["working_seconds"] = seconds(facts.working);
    json["waiting_seconds"] = seconds(facts.waiting);
    json["peak_rss_bytes"] = facts.peak_rss_bytes;
    json["polls"] = facts.polls;
    json["stalls"] = facts.stalls;
    json["blocked_seconds"] = seconds(facts.blocked);
    Json& transports = json["transports"] = Json::object();
    for (const TransportUse& use : facts.transports) {
        transports[use.transport]["messages_sent"] = use.messages_sent;
        transports[use.transport]["bytes_sent"] = use.bytes_sent;
    }
    return json;
}

}  // namespace

std::uint64_t RunFacts::events() const {
    std::uint64_t sum = 0;
    for (const RankFacts& rank : ranks) sum += rank.events;
    return sum;
}

Json run_json(const Scenario& scenario, const RunFacts& run) {
    Json json;
    json["ranks"] = run.ranks.size();
    json["transport"] = run.transport;
    json["sync"] = std::string(name_of(run.sync));
    json["events"] = run.events();
    json["setup_seconds"] = seconds(run.setup);
    json["wall_seconds"] = seconds(run.wall);
    json["peak_rss_bytes"] = std::ranges::max(run.ranks, {}, &RankFacts::peak_rss_bytes).peak_rss_bytes;
    json["resumed_from_ns"] = nanoseconds_json(run.resumed_from);
    json["cut_links"] = std::ranges::count_if(
        scenario.spec.links, [&](const models::LinkSpec& link) { return run.owners[link.a] != run.owners[link.b]; });

    std::vector<std::uint64_t> nodes(run.ranks.size());
    for (const std::int32_t owner : run.owners) ++nodes[owner];
    for (int rank = 0; rank < std::ssize(nodes); ++rank) json["per_rank"].push_back(rank_json(run, rank, nodes[rank]));

    if (run.ranks.size() > 1 && run.owners.size() <= most_listed_nodes) {
        Json::array_t partition(run.ranks.size(), Json::array());
        for (models::NodeId node = 0; node < run.owners.size(); ++node) {
            partition[run.owners[node]].push_back(std::string(scenario.node_names[node]));
        }
        json["partition"] = std::move(partition);
    }
    return json;
}

}  // namespace fmsim::scenarios
