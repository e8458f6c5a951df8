#include "models/routing/routes.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <queue>
#include <stdexcept>
#include <unordered_map>

namespace fmsim::models {
namespace {

/// Never 0, so that no shortest path has a loop.
using Cost = std::uint64_t;
constexpr Cost unreached = std::numeric_limits<Cost>::max() / 2;

/// In arcs followed by all searches together; less is quicker done than exchanged.
constexpr std::size_t least_work_to_share = 100'000;
constexpr std::size_t entries_per_exchange = 1 << 21;

/// What a weight of 1 costs: a million, so that sums are exact and 0.1 + 0.2 ties with 0.3, or as much less as lets
/// the sum of all weights be counted.
double weight_scale(const NetworkSpec& spec) {
    // Scaled down first, so that the sum is finite for any weights.
    double total = 0;
    for (PortId port = 0; port < 2 * spec.links.size(); port += 2)
        total += std::max(spec.profile_of(port).weight, spec.profile_of(port + 1).weight) * 1e-18;
    double scale = 1e6;
    while (total * scale > 4) scale /= 10;
    return scale;
}

}  // namespace

class Routes::Builder {
public:
    Builder(const Topology& topology, const std::vector<bool>& wanted, Routes& routes)
        : topology_(topology),
          metric_(topology.spec().routing.metric),
          weight_scale_(metric_ == Metric::weight ? weight_scale(topology.spec()) : 0),
          routes_(routes) {
        find_stubs();
        link_columns();
        assign_rows(wanted);
    }

    Size size() const { return {rows_.size(), (rows_.size() + 1) * nodes_.size() * sizeof(std::uint32_t)}; }

    void fill_table(sim::Team* team) {
        routes_.width_ = nodes_.size();
        routes_.table_.resize((rows_.size() + 1) * nodes_.size());
        const bool shared = team && team->size() > 1 && rows_.size() * arcs_.size() >= least_work_to_share;
        const std::size_t ranks = shared ? team->size() : 1;
        const std::size_t stretch = ranks * (entries_per_exchange / (nodes_.size() * ranks + 1) + 1);
        for (std::size_t first = 0; first < rows_.size(); first += stretch) {
            const auto rows_of = [&](std::size_t rank) {
                std::vector<std::span<std::uint32_t>> rows;
                for (std::size_t row = first + rank; row < std::min(first + stretch, rows_.size()); row += ranks) {
                    rows.push_back(std::span(routes_.table_).subspan((row + 1) * nodes_.size(), nodes_.size()));
                }
                return rows;
            };
            const std::size_t rank = shared ? team->rank() : 0;
            const auto own = rows_of(rank);
            for (std::size_t i = 0; i < own.size(); ++i) fill_row(rows_[first + rank + i * ranks], own[i].data());
            if (!shared) continue;
            const std::vector<sim::Bytes> blocks = team->all_gather(pack(own));
            for (std::size_t other = 0; other < ranks; ++other) {
                if (other != rank) unpack(blocks[other], rows_of(other));
            }
        }
    }

private:
    /// A live link between two nodes that have columns.
    struct Arc {
        std::uint32_t column;
        std::uint32_t port_number;
        Cost cost;
        Cost cost_back;
    };

    struct Row {
        std::uint32_t column;
        /// Sorted; empty if the row has a single anchor.
        std::span<const std::uint32_t> shared_neighbours;
    };

    std::span<const Arc> arcs(std::uint32_t column) const {
        return {arcs_.data() + first_arc_[column], arcs_.data() + first_arc_[column + 1]};
    }

    Cost cost(PortId port) const {
        if (metric_ == Metric::hops) return 1;
        const LinkProfile& link = topology_.profile_of(port);
        if (metric_ == Metric::delay) return std::max<Cost>(link.delay.count(), 1);
        return static_cast<Cost>(std::max(std::floor(link.weight * weight_scale_ + 0.5), 1.0));
    }

    /// The set of `members_`.
    std::uint32_t intern() {
        if (members_.empty()) return 0;
        std::vector<std::uint32_t>& sets = routes_.sets_;
        const auto holds = [&](std::uint32_t set) {
            return sets[set] == members_.size() && std::equal(members_.begin(), members_.end(), &sets[set + 1]);
        };
        if (holds(last_set_)) return last_set_;
        std::uint64_t hash = 0;
        for (const std::uint32_t member : members_) hash = (hash + member + 1) * 0x9e3779b97f4a7c15;
        for (auto [known, end] = known_sets_.equal_range(hash); known != end; ++known) {
            if (holds(known->second)) return last_set_ = known->second;
        }
        if (sets.size() + members_.size() >= indirect)
            throw std::length_error("the routes are past their limit of 8 GB");
        last_set_ = static_cast<std::uint32_t>(sets.size());
        sets.push_back(static_cast<std::uint32_t>(members_.size()));
        sets.insert(sets.end(), members_.begin(), members_.end());
        known_sets_.emplace(hash, last_set_);
        return last_set_;
    }

    /// Ranks number their sets differently, so a block has its entries, numbering sets as it meets them, then the sets.
    sim::Bytes pack(std::span<const std::span<std::uint32_t>> rows) const {
        const std::vector<std::uint32_t>& sets = routes_.sets_;
        std::vector<std::uint32_t> words, met, numbers(sets.size(), none);
        std::uint32_t count = 0;
        for (const auto row : rows) {
            for (const std::uint32_t entry : row) {
                if (!(entry & indirect) && numbers[entry] == none) {
                    numbers[entry] = count++;
                    met.insert(met.end(), sets.begin() + entry, sets.begin() + entry + 1 + sets[entry]);
                }
                words.push_back(entry & indirect ? entry : numbers[entry]);
            }
        }
        words.insert(words.end(), met.begin(), met.end());
        const auto bytes = std::as_bytes(std::span(words));
        return {bytes.begin(), bytes.end()};
    }

    void unpack(const sim::Bytes& block, std::span<const std::span<std::uint32_t>> rows) {
        std::vector<std::uint32_t> words(block.size() / sizeof(std::uint32_t)), sets;
        std::ranges::copy(block, std::as_writable_bytes(std::span(words)).begin());
        for (auto set = words.begin() + rows.size() * nodes_.size(); set != words.end(); set += 1 + *set) {
            members_.assign(set + 1, set + 1 + *set);
            sets.push_back(intern());
        }
        auto word = words.begin();
        for (const auto row : rows) {
            for (std::uint32_t& entry : row) {
                entry = *word & indirect ? *word : sets[*word];
                ++word;
            }
        }
    }

    /// The cheapest live links from `from` to its neighbour `to`. Looks at the end that has fewer.
    std::uint32_t direct_set(NodeId from, NodeId to) {
        const bool from_here = topology_.edges(from).size() <= topology_.edges(to).size();
        members_.clear();
        Cost least = unreached;
        for (const Topology::Edge& edge : topology_.edges(from_here ? from : to)) {
            if (edge.peer != (from_here ? to : from) || !topology_.is_up(edge.port / 2)) continue;
            const PortId port = from_here ? edge.port : edge.port ^ 1;
            const Cost here = cost(port);
            if (here < least) members_.clear();
            least = std::min(least, here);
            if (here == least) members_.push_back(topology_.number_of(port));
        }
        return intern();
    }

    void find_stubs() {
        routes_.columns_.resize(topology_.nodes());
        anchors_.assign(topology_.nodes(), none);
        for (NodeId node = 0; node < topology_.nodes(); ++node) {
            NodeId& anchor = anchors_[node];
            for (const Topology::Edge& edge : topology_.edges(node)) {
                if (topology_.is_up(edge.port / 2)) anchor = anchor == none || anchor == edge.peer ? edge.peer : node;
            }
        }
        for (NodeId node = 0; node < topology_.nodes(); ++node) {
            NodeId& anchor = anchors_[node];
            // Two stubs that have only each other would pass a stray packet back and forth for ever.
            if (anchor != none && anchors_[anchor] == node) anchor = node;
            if (anchor == node) {
                routes_.columns_[node] = static_cast<std::uint32_t>(nodes_.size());
                nodes_.push_back(node);
                forwards_.push_back(topology_.forwards(node));
            } else {
                routes_.columns_[node] = indirect | (anchor == none ? 0 : direct_set(node, anchor));
                if (anchor == none || !topology_.forwards(node) || topology_.spec().changes.empty()) continue;
                routes_.stub_switches_.resize(topology_.nodes());
                routes_.stub_switches_[node] = {anchor, topology_.forwards(anchor)};
            }
        }
    }

    void link_columns() {
        for (const NodeId node : nodes_) {
            first_arc_.push_back(arcs_.size());
            const auto edges = topology_.edges(node);
            for (std::uint32_t number = 0; number < edges.size(); ++number) {
                const auto [peer, port] = edges[number];
                if (anchors_[peer] != peer || !topology_.is_up(port / 2)) continue;
                arcs_.push_back({routes_.columns_[peer], number, cost(port), cost(port ^ 1)});
            }
        }
        first_arc_.push_back(arcs_.size());
    }

    void assign_rows(const std::vector<bool>& wanted) {
        routes_.destinations_.resize(topology_.nodes());
        std::vector<bool> is_anchor(nodes_.size());
        const auto has_row = [&](NodeId node) { return wanted[node] && anchors_[node] != none; };
        for (NodeId node = 0; node < topology_.nodes(); ++node) {
            if (has_row(node)) is_anchor[routes_.columns_[anchors_[node]]] = true;
        }
        for (std::uint32_t column = 0; column < nodes_.size(); ++column) {
            if (is_anchor[column]) classify(column);
        }
        for (const auto& [likeness, columns] : alike_) add_row(columns, likeness.second);
        for (NodeId node = 0; node < topology_.nodes(); ++node) {
            if (!has_row(node) || anchors_[node] == node) continue;
            Destination& stub = routes_.destinations_[node] = routes_.destinations_[anchors_[node]];
            stub.from_anchor = direct_set(anchors_[node], node);
        }
    }

    /// Only where all of an anchor's links cost the same is each neighbour's direct link sure to be its best way.
    void classify(std::uint32_t column) {
        const auto own = arcs(column);
        const auto is_alike = [&](const Arc& arc) {
            return arc.cost == own[0].cost && arc.cost_back == own[0].cost_back;
        };
        if (own.empty() || !std::ranges::all_of(own, is_alike)) return add_row({column}, {});
        std::vector<std::uint32_t> neighbours;
        for (const Arc& arc : own) neighbours.push_back(arc.column);
        std::ranges::sort(neighbours);
        neighbours.erase(std::unique(neighbours.begin(), neighbours.end()), neighbours.end());
        alike_[{own[0].cost_back, std::move(neighbours)}].push_back(column);
    }

    void add_row(const std::vector<std::uint32_t>& columns, std::span<const std::uint32_t> neighbours) {
        if (columns.size() == 1) neighbours = {};
        rows_.push_back({columns.front(), neighbours});
        for (const std::uint32_t column : columns) {
            const NodeId anchor = nodes_[column];
            routes_.destinations_[anchor] = {static_cast<std::uint32_t>(rows_.size()), anchor,
                                             static_cast<std::uint32_t>(routes_.last_hops_.size()), 0};
            for (const std::uint32_t neighbour : neighbours)
                routes_.last_hops_.push_back(direct_set(nodes_[neighbour], anchor));
        }
    }

    /// Leaves in `distance_` each column's distance to `origin`, and in `onward_` the same where a packet may pass.
    void search(std::uint32_t origin) {
        distance_.assign(nodes_.size(), unreached);
        onward_.assign(nodes_.size(), unreached);
        distance_[origin] = 0;
        const auto expand = [&](std::uint32_t column, auto on_closer) {
            if (column != origin && !forwards_[column]) return;
            const Cost here = onward_[column] = distance_[column];
            for (const Arc& arc : arcs(column)) {
                if (here + arc.cost_back >= distance_[arc.column]) continue;
                distance_[arc.column] = here + arc.cost_back;
                on_closer(arc.column);
            }
        };
        if (metric_ == Metric::hops) {
            frontier_.assign(1, origin);
            for (std::size_t next = 0; next < frontier_.size(); ++next) {
                expand(frontier_[next], [&](std::uint32_t column) { frontier_.push_back(column); });
            }
            return;
        }
        using Reach = std::pair<Cost, std::uint32_t>;
        std::priority_queue<Reach, std::vector<Reach>, std::greater<>> nearest;
        for (nearest.emplace(0, origin); !nearest.empty();) {
            const auto [distance, column] = nearest.top();
            nearest.pop();
            if (distance == distance_[column])
                expand(column, [&](std::uint32_t closer) { nearest.emplace(distance_[closer], closer); });
        }
    }

    void fill_row(const Row& row, std::uint32_t* entries) {
        search(row.column);
        // The search's origin also needs a way to the others of its row: that of any of them to it.
        if (!row.shared_neighbours.empty())
            distance_[row.column] = arcs(row.column)[0].cost + arcs(row.column)[0].cost_back;
        for (std::uint32_t column = 0; column < nodes_.size(); ++column) {
            members_.clear();
            for (const Arc& arc : arcs(column)) {
                if (onward_[arc.column] + arc.cost == distance_[column]) members_.push_back(arc.port_number);
            }
            entries[column] = intern();
        }
        for (std::uint32_t position = 0; position < row.shared_neighbours.size(); ++position) {
            entries[row.shared_neighbours[position]] = indirect | position;
        }
    }

    const Topology& topology_;
    const Metric metric_;
    const double weight_scale_;
    Routes& routes_;

    /// By node: itself if it has a column, and `none` if it has no live link.
    std::vector<NodeId> anchors_;
    /// By column.
    std::vector<NodeId> nodes_;
    std::vector<std::uint8_t> forwards_;
    std::vector<std::size_t> first_arc_;
    std::vector<Arc> arcs_;

    std::map<std::pair<Cost, std::vector<std::uint32_t>>, std::vector<std::uint32_t>> alike_;
    std::vector<Row> rows_;

    std::vector<Cost> distance_;
    std::vector<Cost> onward_;
    std::vector<std::uint32_t> frontier_;
    std::vector<std::uint32_t> members_;
    std::unordered_multimap<std::uint64_t, std::uint32_t> known_sets_;
    std::uint32_t last_set_ = 0;
};

Routes::Routes(const Topology& topology, const std::vector<bool>& wanted, sim::Team* team) {
    Builder(topology, wanted, *this).fill_table(team);
}

bool Routes::leads_on(NodeId stub, NodeId destination) const {
    const auto [anchor, forwards] = stub_switches_[stub];
    return anchor == none || anchor == destination || (forwards && !next_hops(anchor, destination).empty());
}

Routes::Size Routes::size_for(const Topology& topology, const std::vector<bool>& wanted) {
    Routes unfilled;
    return Builder(topology, wanted, unfilled).size();
}

std::vector<bool> destinations_of(const NetworkSpec& spec) {
    std::vector<bool> wanted(spec.nodes.size());
    for (const FlowSpec& flow : spec.flows) {
        wanted[flow.to] = true;
        if (spec.traits_of(flow).ack_bytes > 0) wanted[flow.from] = true;
    }
    for (const ProgramSpec& program : spec.programs) {
        for (const NodeId host : program.hosts) wanted[host] = true;
    }
    return wanted;
}

}  // namespace fmsim::models
