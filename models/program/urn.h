#pragma once

#include <fmsim/models/plan.h>

#include <span>
#include <unordered_map>
#include <vector>

namespace fmsim::models {

/// Draws samples from a list by Fisher and Yates's shuffle. While they are few, it notes only the places that change,
/// so that a small sample costs little however long the list is.
class Urn {
public:
    /// `nodes` must outlive it. The one at `left_out`, if there is such a place, is never drawn.
    explicit Urn(std::span<const NodeId> nodes, std::size_t left_out = SIZE_MAX) : nodes_(nodes), left_out_(left_out) {}

    std::size_t size() const { return nodes_.size() - (left_out_ < nodes_.size()); }

    /// A uniform sample, in the order drawn.
    std::vector<NodeId> draw(std::size_t count, sim::Random& random) {
        if (all_.empty() && (moved_.size() + count) * places_per_note > size()) note_all();
        std::vector<NodeId> sample;
        sample.reserve(count);
        for (std::size_t i = 0; i < count; ++i) {
            std::swap(at(i), at(i + random.below(size() - i)));
            sample.push_back(at(i));
        }
        return sample;
    }

private:
    /// A note in the hash table takes the memory of so many places in a list.
    static constexpr std::size_t places_per_note = 10;

    NodeId at_first(std::size_t place) const { return nodes_[place + (place >= left_out_)]; }

    NodeId& at(std::size_t place) {
        return all_.empty() ? moved_.try_emplace(place, at_first(place)).first->second : all_[place];
    }

    void note_all() {
        all_.resize(size());
        for (std::size_t place = 0; place < size(); ++place) all_[place] = at_first(place);
        for (const auto& [place, node] : moved_) all_[place] = node;
        moved_ = decltype(moved_)();
    }

    std::span<const NodeId> nodes_;
    std::size_t left_out_;
    std::unordered_map<std::size_t, NodeId> moved_;
    std::vector<NodeId> all_;
};

}  // namespace fmsim::models
