// Hosts in the order of their ranks.
#pragma once

#include <fmsim/models/settings.h>

#include <algorithm>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

namespace fmsim::models {

/// Finds a host's position in a list.
class HostPositions {
public:
    HostPositions() = default;
    explicit HostPositions(std::span<const NodeId> hosts) {
        for (std::uint32_t position = 0; position < hosts.size(); ++position)
            sorted_.emplace_back(hosts[position], position);
        std::ranges::sort(sorted_);
    }

    std::uint32_t of(NodeId host) const {
        const auto found = std::ranges::lower_bound(sorted_, std::pair(host, std::uint32_t{0}));
        if (found == sorted_.end() || found->first != host)
            throw std::logic_error("a host acts in a job or a group that it is not in");
        return found->second;
    }

private:
    std::vector<std::pair<NodeId, std::uint32_t>> sorted_;
};

/// The hosts, one group after another, where a group is `size` of them that lie `stride` apart.
inline std::vector<NodeId> in_spaced_groups(std::span<const NodeId> hosts, std::size_t size, std::size_t stride) {
    std::vector<NodeId> grouped;
    for (std::size_t block = 0; block < hosts.size(); block += size * stride) {
        for (std::size_t first = block; first < block + stride; ++first) {
            for (std::size_t member = 0; member < size; ++member) grouped.push_back(hosts[first + member * stride]);
        }
    }
    return grouped;
}

}  // namespace fmsim::models
