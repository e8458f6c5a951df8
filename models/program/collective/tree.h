#pragma once

#include <boost/container/static_vector.hpp>
#include <utility>

#include "models/program/collective/algorithm.h"

namespace fmsim::models {

/// All-reduce on a double binary tree (Sanders, Speck and Träff, 2009). Half of the data streams up each tree and back
/// down, and a server that is inside one tree is a leaf of the other. Within a server the GPUs form a chain, whose head
/// differs by channel. A *node* here is a server's first place plus a distance along its chain.
class Trees {
public:
    explicit Trees(const Shape& shape)
        : group_(shape.group), channel_(shape.channel), bytes_(shape.bytes), edges_(group_.size() - 1) {}

    /// Up the first tree, up the second, and then down each.
    std::uint64_t transfers() const { return 4 * edges_; }
    std::uint64_t connections() const { return transfers(); }
    Transfer transfer(std::uint64_t index) const;
    double total_bytes() const { return static_cast<double>(2 * edges_) * static_cast<double>(half(0) + half(1)); }
    std::uint64_t chunk_bytes() const;
    std::uint64_t receives(Member member) const;

    void note(ChannelProgress& progress, std::uint64_t index, const Arrival& arrival) const;
    void advance(ChannelProgress& progress, Member member, auto post) const {
        progress.arrived_bytes.resize(trees * inputs);
        progress.posted_bytes.resize(trees * directions);
        const Node node = node_of(member);
        for (std::uint32_t tree = 0; tree < trees; ++tree) {
            const auto is_news = [&](Direction direction, std::uint64_t bytes) {
                return std::exchange(progress.posted_bytes[tree * directions + direction], bytes) < bytes;
            };
            const Children below = children(tree, node);
            std::uint64_t ready = half(tree);
            for (std::size_t child = 0; child < below.size(); ++child)
                ready = std::min(ready, progress.arrived_bytes[tree * inputs + child]);
            if (node != root(tree)) {
                if (is_news(up, ready)) post(index_of({up, tree, node}), ready);
                ready = progress.arrived_bytes[tree * inputs + from_parent];
            }
            if (!is_news(down, ready)) continue;
            for (const Node child : below) post(index_of({down, tree, child}), ready);
        }
    }
    Member awaited(const ChannelProgress& progress, Member member) const;

private:
    using Node = std::uint32_t;
    static constexpr std::size_t trees = 2, directions = 2, most_children = 3;
    /// A node's inputs in a tree are its children, and then its parent.
    static constexpr std::size_t from_parent = most_children, inputs = most_children + 1;
    using Children = boost::container::static_vector<Node, most_children>;
    enum Direction : std::uint8_t { up, down };
    struct Edge {
        Direction direction;
        std::uint32_t tree;
        Node child;
    };

    std::uint64_t half(std::uint32_t tree) const { return at_least_one(bytes_of_parts(bytes_, trees, tree)); }
    Member member_at(Node node) const;
    Node node_of(Member member) const;
    /// A server's number in a tree, and back.
    std::uint32_t number_in(std::uint32_t tree, std::uint32_t server) const;
    Node head_of(std::uint32_t tree, std::uint32_t number) const;
    Node root(std::uint32_t tree) const { return head_of(tree, 0); }
    Node parent(std::uint32_t tree, Node node) const;
    Children children(std::uint32_t tree, Node node) const;
    std::uint64_t index_of(const Edge& edge) const;
    Edge edge_of(std::uint64_t index) const;

    const GroupLayout& group_;
    std::uint32_t channel_;
    std::uint64_t bytes_;
    std::uint64_t edges_;
};

}  // namespace fmsim::models
