#include "models/routing/all_paths.h"

#include <algorithm>
#include <utility>

#include "models/link/rate_trace.h"

namespace fmsim::models {
namespace {

/// What packets take on a link. Most links in a row are alike, so it is worked out only when they differ.
class Crossing {
public:
    Crossing(const Topology& topology, const AllPaths::Sizes& sizes) : topology_(topology), sizes_(sizes) {}

    void move_to(PortId port) {
        if (std::exchange(profile_, topology_.profile_number(port)) == topology_.profile_number(port)) return;
        const LinkProfile& link = topology_.profile_of(port);
        for (std::size_t i = 0; i < sizes_.size(); ++i)
            picoseconds[i] = (least_wire_time(topology_.spec(), link, sizes_[i]) + link.delay).count();
        per_picosecond_ = 1 / static_cast<double>(picoseconds[0] - link.delay.count());
    }
    void add_to(AllPaths::Cut& cut) const { cut = {cut.links + 1, cut.full_packets_per_picosecond + per_picosecond_}; }

    std::array<std::uint64_t, 3> picoseconds{};

private:
    const Topology& topology_;
    const AllPaths::Sizes& sizes_;
    std::uint32_t profile_ = none;
    double per_picosecond_ = 0;
};

}  // namespace

const AllPaths::Bounds* AllPaths::between(NodeId from, NodeId to, const Sizes& sizes) {
    constexpr sim::Uint128 not_yet = ~sim::Uint128{};
    positions_.resize(topology_.nodes());
    bounds_.latency.fill(not_yet);
    bounds_.cuts.clear();
    bounds_.is_one_path = true;
    Crossing crossing(topology_, sizes);
    for (layer_.assign(1, {from, {}}); !layer_.empty(); std::swap(layer_, next_layer_)) {
        // Once a path has ended, later hops are no longer ones that every packet takes.
        const bool is_cut = bounds_.latency[0] == not_yet;
        Cut cut;
        next_layer_.clear();
        for (const Reached& here : layer_) {
            if (here.node != from && !topology_.forwards(here.node)) continue;
            for (const std::uint32_t number : routes_.next_hops(here.node, to)) {
                const auto [peer, port] = topology_.edges(here.node)[number];
                crossing.move_to(port);
                crossing.add_to(cut);
                std::uint32_t& position = positions_[peer];
                if (peer != to && (position >= next_layer_.size() || next_layer_[position].node != peer)) {
                    position = static_cast<std::uint32_t>(next_layer_.size());
                    next_layer_.push_back({peer, {not_yet, not_yet, not_yet}});
                }
                auto& after = peer == to ? bounds_.latency : next_layer_[position].after;
                for (std::size_t i = 0; i < after.size(); ++i)
                    after[i] = std::min(after[i], here.after[i] + crossing.picoseconds[i]);
            }
        }
        bounds_.is_one_path &= cut.links < 2;
        if (is_cut) bounds_.cuts.push_back(cut);
    }
    if (bounds_.latency[0] == not_yet) return nullptr;
    Cut& last = bounds_.cuts.emplace_back();
    for (const Topology::Edge& edge : topology_.edges(to)) {
        crossing.move_to(edge.port ^ 1);
        crossing.add_to(last);
    }
    return &bounds_;
}

}  // namespace fmsim::models
