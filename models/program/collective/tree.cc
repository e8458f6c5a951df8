// Servers are numbered along the bottom of a binary tree: one whose lowest set bit is b has its children b/2 to either
// side. So the odd ones are leaves, and 0 is a root with one child.
#include "models/program/collective/tree.h"

#include <bit>

namespace fmsim::models {
namespace {

std::uint32_t lowest_bit(std::uint32_t number) { return number & -number; }

}  // namespace

Member Trees::member_at(Node node) const {
    const std::uint32_t server = group_.server_at(node), first = group_.first_of(server);
    return group_.by_server().members[first + (node - first + channel_) % group_.gpus_in(server)];
}

Trees::Node Trees::node_of(Member member) const {
    const std::uint32_t place = group_.by_server().places[member], server = group_.server_at(place);
    const std::uint32_t first = group_.first_of(server), gpus = group_.gpus_in(server);
    return first + (place - first + gpus - channel_ % gpus) % gpus;
}

/// The second tree is the first mirrored, or for an odd number of servers shifted by one. Either swaps odd and even.
std::uint32_t Trees::number_in(std::uint32_t tree, std::uint32_t server) const {
    const std::uint32_t servers = group_.servers();
    if (tree == 0) return server;
    return servers % 2 == 0 ? servers - 1 - server : (server + servers - 1) % servers;
}

Trees::Node Trees::head_of(std::uint32_t tree, std::uint32_t number) const {
    const std::uint32_t servers = group_.servers();
    return group_.first_of(tree == 1 && servers % 2 == 1 ? (number + 1) % servers : number_in(tree, number));
}

Trees::Node Trees::parent(std::uint32_t tree, Node node) const {
    const std::uint32_t server = group_.server_at(node);
    if (node > group_.first_of(server)) return node - 1;
    const std::uint32_t number = number_in(tree, server), bit = lowest_bit(number);
    const std::uint32_t in_full_tree = (number ^ bit) | bit << 1;
    return head_of(tree, in_full_tree < group_.servers() ? in_full_tree : number ^ bit);
}

Trees::Children Trees::children(std::uint32_t tree, Node node) const {
    Children below;
    const std::uint32_t server = group_.server_at(node), servers = group_.servers();
    if (node + 1 < group_.first_of(server + 1)) below.push_back(node + 1);
    if (node > group_.first_of(server)) return below;
    const std::uint32_t number = number_in(tree, server);
    std::uint32_t reach = (number == 0 ? std::bit_ceil(servers) : lowest_bit(number)) / 2;
    if (number > 0 && reach > 0) below.push_back(head_of(tree, number - reach));
    while (number + reach >= servers) reach /= 2;
    if (reach > 0) below.push_back(head_of(tree, number + reach));
    return below;
}

std::uint64_t Trees::index_of(const Edge& edge) const {
    return (edge.direction * trees + edge.tree) * edges_ + edge.child - (edge.child > root(edge.tree));
}

Trees::Edge Trees::edge_of(std::uint64_t index) const {
    const auto tree = static_cast<std::uint32_t>(index / edges_ % trees);
    const auto position = static_cast<Node>(index % edges_);
    return {index / edges_ < trees ? up : down, tree, position + (position >= root(tree))};
}

Transfer Trees::transfer(std::uint64_t index) const {
    const auto [direction, tree, child] = edge_of(index);
    const Member below = member_at(child), above = member_at(parent(tree, child));
    if (direction == down) return {above, below, half(tree), false, tree};
    return {below, above, half(tree), children(tree, child).empty(), tree};
}

std::uint64_t Trees::chunk_bytes() const {
    return pipeline_chunk_bytes(half(0), std::bit_width(group_.servers()) + group_.size() / group_.servers() - 1);
}

std::uint64_t Trees::receives(Member member) const {
    const Node node = node_of(member);
    return children(0, node).size() + children(1, node).size() + (node != root(0)) + (node != root(1));
}

void Trees::note(ChannelProgress& progress, std::uint64_t index, const Arrival& arrival) const {
    const auto [direction, tree, child] = edge_of(index);
    std::size_t input = from_parent;
    if (direction == up) {
        const Children siblings = children(tree, parent(tree, child));
        input = std::ranges::find(siblings, child) - siblings.begin();
    }
    input += tree * inputs;
    progress.arrived_bytes.resize(trees * inputs);
    progress.arrived_bytes[input] = arrival.arrived_bytes;
    if (arrival.is_whole) progress.received.add({input, input + 1});
}

Member Trees::awaited(const ChannelProgress& progress, Member member) const {
    const Node node = node_of(member);
    Member above = member;
    for (std::uint32_t tree = 0; tree < trees; ++tree) {
        for (std::size_t input = tree * inputs; const Node child : children(tree, node)) {
            if (!progress.received.contains(input++)) return member_at(child);
        }
        if (node != root(tree) && !progress.received.contains(tree * inputs + from_parent))
            above = member_at(parent(tree, node));
    }
    return above;
}

}  // namespace fmsim::models
