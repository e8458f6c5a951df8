#include "scenarios/report/link_figures.h"

#include <algorithm>
#include <map>

namespace fmsim::scenarios {
namespace {

using models::LinkSpec;
using models::PortResult;
using LinkNames = std::map<models::LinkId, std::string>;

constexpr std::size_t most_drawn_nodes = 1400;
constexpr std::size_t most_drawn_links = 7000;
constexpr std::size_t busiest_drawn_links = 200;
constexpr std::size_t notable_drawn_links = 20;
constexpr std::int8_t highest_tier = 4;
constexpr std::size_t listed_ports = 10;
constexpr std::size_t utilization_bins = 20;

/// Up to `most` of the items whose score is positive, from the highest score down. Among equals the earlier wins.
template <class Score, class Item>
class Highest {
public:
    struct Entry {
        Score score;
        std::uint32_t number;
        Item item;
    };

    explicit Highest(std::size_t most) : most_(most) {}

    void add(Score score, std::uint32_t number, const Item& item) {
        if (score <= 0 || (top_.size() == most_ && !(score > top_.back().score))) return;
        top_.insert(std::ranges::upper_bound(top_, score, std::greater(), &Entry::score), {score, number, item});
        if (top_.size() > most_) top_.pop_back();
    }
    const std::vector<Entry>& entries() const { return top_; }

private:
    std::size_t most_;
    std::vector<Entry> top_;
};

std::string name_of(const LinkNames& names, models::LinkId link) {
    const auto found = names.find(link);
    return found == names.end() ? "" : found->second;
}

/// A link's two directions as one, in what a drawing shows.
PortResult joined(const PortResult& one, const PortResult& other) {
    return {.drops = one.drops + other.drops,
            .max_queue_bytes = std::max(one.max_queue_bytes, other.max_queue_bytes),
            .paused = std::max(one.paused, other.paused),
            .loaded_utilization = std::max(one.loaded_utilization, other.loaded_utilization)};
}

class Drawer {
public:
    Drawer(std::span<const LinkSpec> links, const Names& names, const LinkNames& link_names,
           const std::map<models::NodeId, Place>& places)
        : links_(links),
          names_(names),
          link_names_(link_names),
          places_(places),
          degrees_(names.size()),
          tiers_(names.size(), -1),
          positions_(names.size(), models::none) {
        for (const LinkSpec& link : links) {
            ++degrees_[link.a];
            ++degrees_[link.b];
        }
        discount_scale_up_links();
        find_tiers();
        drawing_.part = choose_part();
        if (drawing_.part == Drawing::Part::busiest) busiest_ = Highest<double, PortResult>(busiest_drawn_links);
    }

    void add(std::uint32_t link, const PortResult& figures) {
        if (drawing_.part == Drawing::Part::whole ||
            (drawing_.part == Drawing::Part::without_leaves && is_inner(links_[link]))) {
            return add_link(link, figures);
        }
        busiest_.add(figures.loaded_utilization, link, figures);
        most_drops_.add(figures.drops, link, figures);
        longest_queues_.add(figures.max_queue_bytes, link, figures);
        longest_paused_.add(figures.paused.count(), link, figures);
    }

    Drawing finish() {
        std::map<std::uint32_t, PortResult> notable;
        const auto take = [&](const auto& highest) {
            for (const auto& [score, link, figures] : highest.entries()) notable.emplace(link, figures);
        };
        take(busiest_);
        take(most_drops_);
        take(longest_queues_);
        take(longest_paused_);
        for (const auto& [link, figures] : notable) add_link(link, figures);
        return std::move(drawing_);
    }

private:
    bool is_inner(const LinkSpec& link) const { return degrees_[link.a] > 1 && degrees_[link.b] > 1; }

    Drawing::Part choose_part() const {
        const auto nodes_from_degree = [&](std::uint32_t least) {
            return static_cast<std::size_t>(
                std::ranges::count_if(degrees_, [&](std::uint32_t degree) { return degree >= least; }));
        };
        if (nodes_from_degree(1) <= most_drawn_nodes && links_.size() <= most_drawn_links) return Drawing::Part::whole;
        if (nodes_from_degree(2) > most_drawn_nodes) return Drawing::Part::busiest;
        const auto inner = static_cast<std::size_t>(
            std::ranges::count_if(links_, [&](const LinkSpec& link) { return is_inner(link); }));
        return inner > 0 && inner <= most_drawn_links ? Drawing::Part::without_leaves : Drawing::Part::busiest;
    }

    /// A GPU is drawn as the host that it is. A stored run's links do not say which nodes are NVSwitches, so in a
    /// network without plain hosts they are taken to be those with several links, all of them to nodes that have two.
    void discount_scale_up_links() {
        if (std::ranges::count(degrees_, 1) > 0) return;
        std::vector<std::uint32_t> gpus(degrees_.size());
        for (const LinkSpec& link : links_) {
            gpus[link.a] += degrees_[link.b] == 2;
            gpus[link.b] += degrees_[link.a] == 2;
        }
        const auto is_nvswitch = [&](models::NodeId node) { return gpus[node] > 2 && gpus[node] == degrees_[node]; };
        for (const LinkSpec& link : links_) {
            if (is_nvswitch(link.a)) degrees_[link.b] = 1;
            if (is_nvswitch(link.b)) degrees_[link.a] = 1;
        }
    }

    void find_tiers() {
        for (models::NodeId node = 0; node < degrees_.size(); ++node) {
            if (degrees_[node] == 1) tiers_[node] = 0;
        }
        for (std::int8_t tier = 1; tier <= highest_tier && std::ranges::count(tiers_, -1) > 0; ++tier) {
            for (const LinkSpec& link : links_) {
                if (tiers_[link.a] == tier - 1 && tiers_[link.b] < 0) tiers_[link.b] = tier;
                if (tiers_[link.b] == tier - 1 && tiers_[link.a] < 0) tiers_[link.a] = tier;
            }
        }
        for (const LinkSpec& link : links_) {
            for (const models::NodeId node : {link.a, link.b}) {
                if (positions_[node] == models::none) positions_[node] = tier_sizes_[tiers_[node]]++;
            }
        }
    }

    std::uint32_t add_node(models::NodeId node) {
        const auto [drawn, is_new] = drawn_.emplace(node, static_cast<std::uint32_t>(drawing_.nodes.size()));
        if (is_new) {
            const double along = (positions_[node] + 0.5) / tier_sizes_[tiers_[node]];
            drawing_.nodes.push_back({std::string(names_[node]), tiers_[node], along});
            if (const auto found = places_.find(node); found != places_.end())
                drawing_.nodes.back().place = found->second;
        }
        return drawn->second;
    }

    void add_link(std::uint32_t link, const PortResult& figures) {
        drawing_.links.push_back({add_node(links_[link].a), add_node(links_[link].b), figures.loaded_utilization,
                                  figures.drops, figures.max_queue_bytes, figures.paused, name_of(link_names_, link)});
    }

    std::span<const LinkSpec> links_;
    const Names& names_;
    const LinkNames& link_names_;
    const std::map<models::NodeId, Place>& places_;
    std::vector<std::uint32_t> degrees_;
    std::vector<std::int8_t> tiers_;
    std::vector<std::uint32_t> positions_;  ///< Within its tier, in the order in which links name the nodes.
    std::map<int, std::uint32_t> tier_sizes_;
    std::map<models::NodeId, std::uint32_t> drawn_;  ///< Each node's index in the drawing.
    // Of the links that are not drawn anyway.
    Highest<double, PortResult> busiest_{notable_drawn_links};
    Highest<std::uint64_t, PortResult> most_drops_{notable_drawn_links};
    Highest<std::uint64_t, PortResult> longest_queues_{notable_drawn_links};
    Highest<sim::Time::rep, PortResult> longest_paused_{notable_drawn_links};
    Drawing drawing_;
};

}  // namespace

struct LinkCounter::State {
    std::span<const LinkSpec> links;
    const Names& names;
    const LinkNames& link_names;
    Drawer drawer;
    Highest<double, PortResult> busiest{listed_ports};
    Highest<std::uint64_t, PortResult> most_drops{listed_ports};
    std::vector<std::uint64_t> bins = std::vector<std::uint64_t>(utilization_bins);
    models::PortId next_port = 0;
};

LinkCounter::LinkCounter(std::span<const LinkSpec> links, const Names& names, const LinkNames& link_names,
                         const std::map<models::NodeId, Place>& places)
    : state_(std::make_unique<State>(State{links, names, link_names, Drawer(links, names, link_names, places)})) {}

LinkCounter::~LinkCounter() = default;

void LinkCounter::add(std::span<const PortResult> ports) {
    State& state = *state_;
    for (std::size_t i = 0; i < ports.size(); ++i) {
        const PortResult& port = ports[i];
        const models::PortId id = state.next_port++;
        state.busiest.add(port.loaded_utilization, id, port);
        state.most_drops.add(port.drops, id, port);
        ++state.bins[static_cast<std::size_t>(
            std::clamp(port.loaded_utilization * utilization_bins, 0.0, utilization_bins - 1.0))];
        if (i % 2 == 1) state.drawer.add(id / 2, joined(ports[i - 1], port));
    }
}

LinkReport LinkCounter::finish() {
    State& state = *state_;
    const auto named = [&](const auto& highest) {
        std::vector<NamedPort> listed;
        for (const auto& [score, port, counters] : highest.entries()) {
            const LinkSpec& link = state.links[port / 2];
            listed.push_back({std::string(state.names[port % 2 ? link.b : link.a]),
                              std::string(state.names[port % 2 ? link.a : link.b]), name_of(state.link_names, port / 2),
                              counters});
        }
        return listed;
    };
    return {state.drawer.finish(), named(state.busiest), named(state.most_drops), std::move(state.bins)};
}

}  // namespace fmsim::scenarios
