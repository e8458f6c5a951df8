#include "models/routing/routes.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "models/routing/search.h"

namespace fmsim::models {
namespace {

/// A step visits an arc or a column for a block of rows. A search takes 5 to 100 ns for each step of one pass.
constexpr std::size_t steps_per_piece = 1 << 20;
constexpr std::size_t steps_done_soon = 4 * steps_per_piece;
/// Less is quicker done than exchanged.
constexpr std::size_t least_steps_to_share = 50'000;

/// The node's only neighbour over live links; itself if it has several, and `none` if it has none.
NodeId anchor_of(const Topology& topology, NodeId node) {
    NodeId anchor = none;
    for (const Topology::Edge& edge : topology.edges(node)) {
        if (!topology.is_up(edge.port / 2)) continue;
        if (anchor != none && anchor != edge.peer) return node;
        anchor = edge.peer;
    }
    return anchor;
}

}  // namespace

struct Routes::Upkeep {
    Upkeep(const Topology& links, const Destinations& destinations, bool follows_changes)
        : topology(links),
          wanted(destinations.wanted),
          costs(costs_by_profile(links.spec())),
          varying(follows_changes ? varying_links(links.spec(), costs) : std::vector<bool>()),
          graph(links),
          rows(links, graph, destinations, costs, varying),
          repairable(any_varies_in_graph(links.spec().changes) || any_varies_in_graph(links.spec().drive.changes)) {}

    bool varies(LinkId link) const { return !varying.empty() && varying[link]; }
    bool varies_in_graph(LinkId link) const { return varies(link) && graph.has(topology.spec().links[link]); }
    bool any_varies_in_graph(std::span<const LinkChange> some) const {
        return std::ranges::any_of(some, [this](const LinkChange& change) { return varies_in_graph(change.link); });
    }
    std::size_t steps_of_all_searches() const { return graph.size() * rows.blocks(); }
    Destination nowhere() const { return {static_cast<std::uint32_t>(rows.all().size())}; }

    /// The links as the routes know them.
    Topology topology;
    const std::vector<bool> wanted;
    const std::vector<Cost> costs;
    const std::vector<bool> varying;
    TransitGraph graph;
    const Rows rows;
    const bool repairable;
    std::unique_ptr<Search> search;
    /// By column: the destination that it is while it is no stub.
    std::vector<Destination> anchors;

    std::uint32_t blocks_searched = 0;
    /// The changes that the blocks from `blocks_repaired` on have yet to follow.
    std::vector<TransitGraph::Change> changes;
    std::uint32_t blocks_repaired = 0;
    std::uint64_t repair_steps = 0;
    std::size_t set_words_in_use = 0;
    std::vector<std::uint32_t> members;
};

Routes::Routes(std::unique_ptr<Upkeep> upkeep) : upkeep_(std::move(upkeep)) {
    Upkeep& up = *upkeep_;
    up.search = Search::make(up.graph, up.rows, up.costs, up.repairable);
    table_ = RouteTable(up.graph.columns(), up.nowhere().row / lanes_per_block + 1);
    up.anchors.assign(up.graph.columns(), up.nowhere());
    for (std::uint32_t number = 0; number < up.rows.all().size(); ++number) {
        const Row& row = up.rows.all()[number];
        for (const std::uint32_t column : row.columns) {
            const NodeId anchor = up.graph.node_of(column);
            up.anchors[column] = {number, anchor, static_cast<std::uint32_t>(last_hops_.size())};
            for (const std::uint32_t neighbour : row.shared_neighbours)
                last_hops_.push_back(direct_set(up.graph.node_of(neighbour), anchor));
        }
    }
    columns_.resize(up.topology.nodes());
    destinations_.resize(up.topology.nodes());
    for (NodeId node = 0; node < up.topology.nodes(); ++node) place(node);
}

Routes::Routes(const Topology& topology, const Destinations& destinations, const std::function<bool()>& wants_stop)
    : Routes(std::make_unique<Upkeep>(topology, destinations, false)) {
    for (sim::Team alone; !search_some(alone) && !(wants_stop && wants_stop());) continue;
}

Routes Routes::unsearched(const Topology& topology, const Destinations& destinations) {
    return Routes(std::make_unique<Upkeep>(topology, destinations, true));
}

Routes::Routes(Routes&&) noexcept = default;
Routes& Routes::operator=(Routes&&) noexcept = default;
Routes::~Routes() = default;

HopSets::Id Routes::direct_set(NodeId from, NodeId to) {
    const Topology& topology = upkeep_->topology;
    std::vector<std::uint32_t>& members = upkeep_->members;
    const bool from_here = topology.edges(from).size() <= topology.edges(to).size();
    members.clear();
    Cost least = std::numeric_limits<Cost>::max();
    for (const Topology::Edge& edge : topology.edges(from_here ? from : to)) {
        if (edge.peer != (from_here ? to : from) || !topology.is_up(edge.port / 2)) continue;
        const PortId port = from_here ? edge.port : edge.port ^ 1;
        const Cost cost = upkeep_->costs[topology.profile_number(port)];
        if (cost < least) members.clear();
        least = std::min(least, cost);
        if (cost == least) members.push_back(topology.number_of(port));
    }
    return table_.sets.intern(members);
}

void Routes::place(NodeId node) {
    const Upkeep& up = *upkeep_;
    const Topology& topology = up.topology;
    const NodeId anchor = anchor_of(topology, node);
    const std::uint32_t column = up.graph.column_of(node);
    if (!stub_switches_.empty()) stub_switches_[node] = {};
    if (anchor == node) {
        columns_[node] = column;
        destinations_[node] = up.anchors[column];
        return;
    }
    columns_[node] = indirect | (anchor == none ? HopSets::empty : direct_set(node, anchor));
    destinations_[node] = up.nowhere();
    if (anchor == none) return;

    // Two stubs that have only each other would pass a stray packet back and forth for ever, so the first does not.
    const bool is_pair = anchor_of(topology, anchor) == node;
    if ((is_pair && node < anchor) || (topology.forwards(node) && topology.spec().links_may_change())) {
        stub_switches_.resize(topology.nodes());
        stub_switches_[node] = {anchor, !is_pair && topology.forwards(anchor)};
    }
    if (is_pair || !up.wanted[node]) return;
    if (column != none && topology.forwards(anchor)) {
        // The anchor may have no row, and the node's own leads the same way.
        destinations_[node] = up.anchors[column];
    } else {
        destinations_[node] = up.anchors[up.graph.column_of(anchor)];
        destinations_[node].from_anchor = direct_set(anchor, node);
    }
}

bool Routes::leads_on(NodeId stub, NodeId destination) const {
    const auto [anchor, anchor_leads_on] = stub_switches_[stub];
    return anchor == none || anchor == destination || (anchor_leads_on && !next_hops(anchor, destination).empty());
}

bool Routes::search_some(sim::Team& team) {
    if (!upkeep_ || !upkeep_->search) return true;
    Upkeep& up = *upkeep_;
    const std::uint32_t first = up.blocks_searched, left = up.rows.blocks() - first;
    const auto piece = static_cast<std::uint32_t>(steps_per_piece / (up.graph.size() + 1) + 1);
    // Repairs need every distance on every rank, and those are found as quickly as they are sent.
    if (team.size() == 1 || up.repairable || up.steps_of_all_searches() < least_steps_to_share) {
        up.blocks_searched += std::min(piece, left);
        for (std::uint32_t block = first; block < up.blocks_searched; ++block) up.search->fill(block, table_, block);
    } else {
        const std::uint64_t blocks = std::min<std::uint64_t>(std::uint64_t{piece} * team.size(), left);
        const auto first_of = [&](int rank) { return static_cast<std::uint32_t>(first + blocks * rank / team.size()); };
        const std::uint32_t own = first_of(team.rank()), count = first_of(team.rank() + 1) - own;
        RouteTable share(up.graph.columns(), count);
        for (std::uint32_t block = 0; block < count; ++block) up.search->fill(own + block, share, block);
        const std::vector<sim::Bytes> shares = team.all_gather(share.pack());
        for (int rank = 0; rank < team.size(); ++rank) table_.put_packed(shares[rank], first_of(rank));
        up.blocks_searched = first_of(team.size());
    }
    if (up.blocks_searched < up.rows.blocks()) return false;
    if (!up.repairable) up.search.reset();
    if (up.varying.empty()) upkeep_.reset();
    return true;
}

bool Routes::can_follow(const NetworkSpec& spec, const LinkChange& change) const {
    if (spec.is_scale_up(change.link)) return true;
    const bool varies = upkeep_ && upkeep_->varies(change.link);
    if (change.kind != LinkChange::Kind::set) return varies;
    // A driver sets no weight.
    if (spec.routing.metric != Metric::delay) return true;
    if (varies) return std::ranges::max(change.profiles) < upkeep_->costs.size();
    return std::ranges::equal(change.profiles, spec.links[change.link].profiles, [&](auto now, auto at_first) {
        return spec.profiles[now].delay == spec.profiles[at_first].delay;
    });
}

void Routes::follow(const LinkChange& change) {
    if (!upkeep_ || !upkeep_->varies(change.link)) return;
    Upkeep& up = *upkeep_;
    // A profile that is newer than the routes passes can_follow only where it leaves the costs as they are.
    if (change.kind == LinkChange::Kind::set && std::ranges::max(change.profiles) >= up.costs.size()) return;
    const LinkSpec& link = up.topology.spec().links[change.link];
    // The change may end or begin a pair of stubs.
    const auto anchors = [&] { return std::array{anchor_of(up.topology, link.a), anchor_of(up.topology, link.b)}; };
    const std::array before = anchors();
    if (!up.topology.apply(change)) return;
    const std::array after = anchors();
    for (const NodeId node : {link.a, link.b, before[0], before[1], after[0], after[1]}) {
        if (node != none) place(node);
    }
    if (!up.graph.has(link)) return;
    for (const PortId port : {2 * change.link, 2 * change.link + 1})
        up.changes.push_back(up.graph.update(up.topology, port));
    up.blocks_repaired = 0;
}

bool Routes::repair_some() {
    if (!upkeep_ || upkeep_->changes.empty()) return true;
    Upkeep& up = *upkeep_;
    for (const std::uint64_t began = up.repair_steps; up.blocks_repaired < up.rows.blocks(); ++up.blocks_repaired) {
        if (up.repair_steps - began >= steps_per_piece) return false;
        up.repair_steps += up.search->repair(up.blocks_repaired, up.changes, table_);
    }
    up.changes.clear();
    // Not before the new sets pay for a pass over all that refers to sets.
    const std::size_t references = table_.stored_entries() + last_hops_.size() + 2 * columns_.size();
    if (table_.sets.words().size() > 2 * up.set_words_in_use + references / 4) drop_unused_sets();
    return true;
}

void Routes::drop_unused_sets() {
    const HopSets old = std::exchange(table_.sets, {});
    std::vector<HopSets::Id> kept(old.words().size(), none);
    const auto keep = [&](HopSets::Id set) {
        if (kept[set] == none) kept[set] = table_.sets.intern(old[set]);
        return kept[set];
    };
    table_.for_each_stored_entry([&](RouteTable::Entry& entry) { entry = entry & indirect ? entry : keep(entry); });
    for (std::uint32_t& column : columns_) column = column & indirect ? indirect | keep(column ^ indirect) : column;
    for (Destination& destination : destinations_) destination.from_anchor = keep(destination.from_anchor);
    for (HopSets::Id& set : last_hops_) set = keep(set);
    upkeep_->set_words_in_use = table_.sets.words().size();
}

bool Routes::may_need_repairs(LinkId link) const { return upkeep_ && upkeep_->varies_in_graph(link); }

std::size_t Routes::changes_repaired_soon() const {
    return steps_done_soon / ((upkeep_ ? upkeep_->steps_of_all_searches() : 0) + 1) + 1;
}

std::uint64_t Routes::repair_steps() const { return upkeep_ ? upkeep_->repair_steps : 0; }

Routes::Size Routes::size_for(const Topology& topology, const Destinations& destinations) {
    const Upkeep up(topology, destinations, true);
    return {up.rows.all().size(), RouteTable::most_bytes(up.graph.columns(), up.rows.blocks()) +
                                      (up.repairable ? Search::repairable_bytes(up.graph, up.rows, up.costs) : 0)};
}

}  // namespace fmsim::models
