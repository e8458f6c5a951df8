#include "scenarios/results/run_facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "sim/protocol_names.h"
#include "sim/waiting/verdict.h"

namespace fmsim::scenarios {
namespace {

/// Beyond this a partition is neither read nor drawn node by node.
constexpr std::size_t most_listed_nodes = 5000;

double seconds(std::chrono::nanoseconds time) { return std::round(static_cast<double>(time.count()) / 1e3) / 1e6; }

Json rank_json(const RunFacts& run, int rank, std::uint64_t nodes) {
    const RankFacts& facts = run.ranks[rank];
    const sim::RankReport& report = run.reports[rank];
    Json json;
    json["rank"] = rank;
    json["host"] = facts.host;
    json["nodes"] = nodes;
    json["events"] = facts.events;
    json["grants"] = report.grants;
    json["working_seconds"] = seconds(report.time.work);
    json["waiting_seconds"] = seconds(report.time.waiting());
    for (const sim::WaitCause cause : sim::wait_causes)
        json["waiting_for"][fmt::format("{}_seconds", key_of(cause))] = seconds(report.time.waiting_for(cause));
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

std::string advice_for(sim::WaitCause cause, const RunFacts& run) {
    const std::string seeds_instead = "to use more cores, run seeds side by side with fmsim sweep";
    const auto is_elsewhere = [&](const RankFacts& rank) { return rank.host != run.ranks.front().host; };
    const bool on_one_machine = run.transport == "shm" || std::ranges::none_of(run.ranks, is_elsewhere);
    switch (cause) {
        case sim::WaitCause::slower_rank:
            return "fewer ranks, as the traffic gives them uneven work; " + seeds_instead;
        case sim::WaitCause::latency:
            return fmt::format("fewer {}; fmsim check -n {} names the link whose delay limits the lookahead",
                               on_one_machine ? "ranks" : "machines", run.ranks.size());
        case sim::WaitCause::bandwidth:
            return run.transport == "shm" ? "fewer ranks, so that fewer packets cross between them; " + seeds_instead
                                          : "ranks on one machine over shared memory, or a faster network between them";
        case sim::WaitCause::cpu:
            break;
    }
    return run.ranks.size() == 1 ? "a machine with a free core" : "no more ranks on a machine than it has free cores";
}

}  // namespace

std::uint64_t RunFacts::events() const {
    std::uint64_t sum = 0;
    for (const RankFacts& rank : ranks) sum += rank.events;
    return sum;
}

std::optional<WaitingNote> waiting_note(const RunFacts& run) {
    const auto verdict = sim::verdict_on(run.reports, [](int rank) { return fmt::format("rank {}", rank); });
    if (!verdict) return std::nullopt;
    return WaitingNote{verdict->cause, verdict->waiting_share, verdict->finding, advice_for(verdict->cause, run)};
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
    json["nodes_moved"] = run.nodes_moved;
    Json& waiting = json["waiting"];
    if (const std::optional<WaitingNote> note = waiting_note(run)) {
        waiting["cause"] = std::string(key_of(note->cause));
        waiting["share"] = std::round(note->share * 1000) / 1000;
        waiting["finding"] = note->finding;
        waiting["advice"] = note->advice;
    }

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
