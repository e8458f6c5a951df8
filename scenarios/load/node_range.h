#pragma once

#include <functional>
#include <optional>

#include "scenarios/load/graph.h"

namespace fmsim::scenarios {

/// Names such as `h0..h63`: one prefix with each number from the first to the last, padded as the first is.
class NodeRange {
public:
    /// Nothing for text of another form. Refuses a range that goes down, changes its prefix or is past the limit.
    static std::optional<NodeRange> of(const Node& written);
    /// The same, unless a node has that very name.
    static std::optional<NodeRange> of(const Node& written, Graph& graph);

    std::uint64_t size() const { return last_ - first_ + 1; }
    /// Each stands where the range does, for messages.
    void for_each(const std::function<void(Node& name)>& visit) const;

private:
    explicit NodeRange(const Node& written) : written_(&written) {}

    const Node* written_;
    std::string_view prefix_;
    std::size_t least_digits_ = 0;
    std::uint64_t first_ = 0, last_ = 0;
};

/// Calls `visit` with `written`, or with each name of its range.
void for_each_name(Node& written, Graph& graph, const std::function<void(Node& name)>& visit);

}  // namespace fmsim::scenarios
