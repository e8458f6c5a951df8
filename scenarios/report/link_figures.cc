#include "scenarios/report/link_figures.h"

#include <algorithm>
#include <map>

namespace fmsim::scenarios {
namespace {

using models::LinkSpec;
using models::PortResult;

constexpr std::size_t most_drawn_nodes = 1400;
constexpr std::size_t most_drawn_links = 7000;
constexpr std::size_t busiest_drawn_links = 200;
constexpr std::int8_t highest_tier = 4;
constexpr std::size_t listed_ports = 10;
constexpr std::size_t utilization_bins = 20;

/// Up to `most` of the indices below `count` whose `score` is positive, from the highest score down.
template <typename Score>
std::vector<std::uint32_t> highest(std::size_t count, std::size_t most, Score score) {
    const auto before = [&](std::uint32_t a, std::uint32_t b) {
        return std::pair(score(a), b) > std::pair(score(b), a);
    };
    std::vector<std::uint32_t> top;
    for (std::uint32_t index = 0; index < count; ++index) {
        if (score(index) <= 0 || (top.size() == most && !before(index, top.back()))) continue;
        top.insert(std::upper_bound(top.begin(), top.end(), index, before), index);
        if (top.size() > most) top.pop_back();
    }
    return top;
}

class Drawer {
public:
    Drawer(std::span<const LinkSpec> links, std::span<const PortResult> ports, const Names& names,
           const std::map<models::NodeId, Place>& places)
        : links_(links),
          ports_(ports),
          names_(names),
          places_(places),
          degrees_(names.size()),
          tiers_(names.size(), -1),
          positions_(names.size(), models::none),
          drawn_(names.size(), models::none) {
        for (const LinkSpec& link : links) {
            ++degrees_[link.a];
            ++degrees_[link.b];
        }
        find_tiers();
    }

    Drawing draw() {
        const auto nodes_from_degree = [&](std::uint32_t least) {
            return static_cast<std::size_t>(
                std::ranges::count_if(degrees_, [&](std::uint32_t degree) { return degree >= least; }));
        };
        const auto is_inner = [&](const LinkSpec& link) { return degrees_[link.a] > 1 && degrees_[link.b] > 1; };
        const auto inner = static_cast<std::size_t>(std::ranges::count_if(links_, is_inner));
        const bool whole = nodes_from_degree(1) <= most_drawn_nodes && links_.size() <= most_drawn_links;
        if (whole || (inner > 0 && inner <= most_drawn_links && nodes_from_degree(2) <= most_drawn_nodes)) {
            drawing_.part = whole ? Drawing::Part::whole : Drawing::Part::without_leaves;
            for (std::uint32_t link = 0; link < links_.size(); ++link) {
                if (whole || is_inner(links_[link])) add_link(link);
            }
        } else {
            drawing_.part = Drawing::Part::busiest;
            const auto load = [&](std::uint32_t link) { return utilization(link); };
            for (const std::uint32_t link : highest(links_.size(), busiest_drawn_links, load)) add_link(link);
        }
        return std::move(drawing_);
    }

private:
    void find_tiers() {
        for (models::NodeId node = 0; node < degrees_.size(); ++node) {
            if (degrees_[node] == 1) tiers_[node] = 0;
        }
        for (std::int8_t tier = 1; tier <= highest_tier; ++tier) {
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

    double utilization(std::size_t link) const {
        return std::max(ports_[2 * link].loaded_utilization, ports_[2 * link + 1].loaded_utilization);
    }

    std::uint32_t add_node(models::NodeId node) {
        if (drawn_[node] == models::none) {
            drawn_[node] = static_cast<std::uint32_t>(drawing_.nodes.size());
            const double along = (positions_[node] + 0.5) / tier_sizes_[tiers_[node]];
            drawing_.nodes.push_back({std::string(names_[node]), tiers_[node], along});
            if (const auto found = places_.find(node); found != places_.end())
                drawing_.nodes.back().place = found->second;
        }
        return drawn_[node];
    }

    void add_link(std::size_t link) {
        drawing_.links.push_back({add_node(links_[link].a), add_node(links_[link].b), utilization(link),
                                  ports_[2 * link].drops + ports_[2 * link + 1].drops});
    }

    std::span<const LinkSpec> links_;
    std::span<const PortResult> ports_;
    const Names& names_;
    const std::map<models::NodeId, Place>& places_;
    std::vector<std::uint32_t> degrees_;
    std::vector<std::int8_t> tiers_;
    std::vector<std::uint32_t> positions_;  ///< Within its tier, in the order in which links name the nodes.
    std::map<int, std::uint32_t> tier_sizes_;
    std::vector<std::uint32_t> drawn_;  ///< By NodeId, its index in the drawing.
    Drawing drawing_;
};

}  // namespace

LinkReport report_links(std::span<const LinkSpec> links, std::span<const PortResult> ports, const Names& names,
                        const std::map<models::NodeId, Place>& places) {
    LinkReport report{Drawer(links, ports, names, places).draw()};

    const auto list = [&](auto counter) {
        std::vector<NamedPort> listed;
        for (const std::uint32_t port :
             highest(ports.size(), listed_ports, [&](std::uint32_t id) { return ports[id].*counter; })) {
            const LinkSpec& link = links[port / 2];
            listed.push_back({std::string(names[port % 2 ? link.b : link.a]),
                              std::string(names[port % 2 ? link.a : link.b]), ports[port]});
        }
        return listed;
    };
    report.busiest = list(&PortResult::loaded_utilization);
    report.most_drops = list(&PortResult::drops);

    report.utilization_bins.resize(utilization_bins);
    for (const PortResult& port : ports) {
        ++report.utilization_bins[static_cast<std::size_t>(
            std::clamp(port.loaded_utilization * utilization_bins, 0.0, utilization_bins - 1.0))];
    }
    return report;
}

}  // namespace fmsim::scenarios
