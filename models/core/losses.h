#pragma once

#include <vector>

#include "models/flow_shares.h"

namespace fmsim::models {

/// The payloads that a rank has dropped or trimmed, by flow. It takes memory only for flows that have lost some.
class Losses {
public:
    void add(LossShare loss) {
        if (!shares_.empty() && shares_.back().flow == loss.flow) {
            shares_.back().packets += loss.packets;
            return;
        }
        shares_.push_back(loss);
        if (shares_.size() >= merge_at_) merge();
    }
    /// A flow may have several.
    const std::vector<LossShare>& shares() const { return shares_; }
    /// Gives up all shares once there are many flows, and none before: a switch cannot tell that a flow has ended, and
    /// a long one would otherwise have a share for each call.
    std::vector<LossShare> take_if_many();

private:
    static constexpr std::size_t first_merge_at = 4096;

    void merge();

    std::vector<LossShare> shares_;
    std::size_t merge_at_ = first_merge_at;
};

}  // namespace fmsim::models
