#pragma once

#include <vector>

#include "models/core/rank_context.h"

namespace fmsim::models {

/// A message that a program has sent without planning it.
struct UnplannedMessage {
    FlowSpec spec;
    std::uint64_t tag;
    std::uint32_t program;
    /// Counts those of its source.
    std::uint32_t number;
};

/// Those that this rank has come to know, each at a position that never changes. A rank knows all that are from its
/// nodes.
class UnplannedMessages {
public:
    explicit UnplannedMessages(RankContext& rank) : rank_(rank) {}

    std::uint32_t size() const { return static_cast<std::uint32_t>(messages_.size()); }
    const UnplannedMessage& operator[](std::uint32_t position) const { return messages_[position]; }
    /// `none` if it is not known.
    std::uint32_t position_of(NodeId from, std::uint32_t number) const {
        return from < positions_.size() && number < positions_[from].size() ? positions_[from][number] : none;
    }
    /// The number of a node's next message.
    std::uint32_t sent_from(NodeId node) const {
        return positions_.empty() ? 0 : static_cast<std::uint32_t>(positions_[node].size());
    }
    /// Returns its position.
    std::uint32_t add(const UnplannedMessage& message);

    void save(const NodeArchives& archives);
    void load(Archive& archive);

private:
    RankContext& rank_;
    std::vector<UnplannedMessage> messages_;
    /// By source and number.
    std::vector<std::vector<std::uint32_t>> positions_;
};

}  // namespace fmsim::models
