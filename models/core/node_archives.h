#pragma once

#include <span>
#include <vector>

#include "models/core/archive.h"
#include "models/spec.h"

namespace fmsim::models {

/// Where the state of some of a rank's nodes is written: to one archive for a checkpoint, and for a move to one for
/// each rank that takes any.
class NodeArchives {
public:
    explicit NodeArchives(std::size_t nodes) : by_node_(nodes) {}

    void add(NodeId node, Archive& archive) {
        nodes_.push_back(node);
        by_node_[node] = &archive;
    }
    std::span<const NodeId> nodes() const { return nodes_; }
    /// Null for a node that is not saved.
    Archive* of(NodeId node) const { return by_node_[node]; }

    /// If the node is saved, writes a group to its archive by `body(archive)`.
    void group(NodeId node, const char* name, auto body) const {
        if (Archive* archive = of(node)) archive->group(name, [&] { body(*archive); });
    }

private:
    std::vector<NodeId> nodes_;
    std::vector<Archive*> by_node_;
};

}  // namespace fmsim::models
