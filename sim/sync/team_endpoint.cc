#include "sim/sync/team_endpoint.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace fmsim::sim {

TeamEndpoint::TeamEndpoint(fm::Endpoint& endpoint, std::vector<int> members)
    : endpoint_(endpoint), members_(std::move(members)), positions_(endpoint.size(), -1) {
    for (int position = 0; position < size(); ++position) {
        const int member = members_[position];
        if (member < 0 || member >= endpoint.size())
            throw std::invalid_argument(fmt::format("there is no rank {} in a job of {}", member, endpoint.size()));
        if (std::exchange(positions_[member], position) >= 0)
            throw std::invalid_argument(fmt::format("rank {} is listed twice", member));
    }
    rank_ = positions_[endpoint.rank()];
    if (rank_ < 0)
        throw std::invalid_argument(fmt::format("rank {} is not one of the ranks [{}], and only those make the call",
                                                endpoint.rank(), fmt::join(members_, ", ")));
    is_whole_job_ = size() == endpoint.size() && std::ranges::is_sorted(members_);
}

void TeamEndpoint::barrier(std::uint32_t purpose) {
    if (is_whole_job_) return endpoint_.barrier(purpose);
    endpoint_.barrier_among(members_, purpose);
}

}  // namespace fmsim::sim
