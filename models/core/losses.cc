#include "models/core/losses.h"

#include <algorithm>
#include <utility>

namespace fmsim::models {

void Losses::merge() {
    std::ranges::sort(shares_, {}, &LossShare::flow);
    std::size_t kept = 0;
    for (const LossShare share : shares_) {
        if (kept > 0 && shares_[kept - 1].flow == share.flow) {
            shares_[kept - 1].packets += share.packets;
        } else {
            shares_[kept++] = share;
        }
    }
    shares_.resize(kept);
    merge_at_ = std::max(2 * kept, first_merge_at);
}

std::vector<LossShare> Losses::take_if_many() {
    constexpr std::size_t many_flows = 1 << 18;
    if (merge_at_ < 2 * many_flows) return {};
    merge_at_ = first_merge_at;
    return std::exchange(shares_, {});
}

}  // namespace fmsim::models
