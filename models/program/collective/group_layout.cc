#include "models/program/collective/group_layout.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace fmsim::models {
namespace {

GroupLayout::Order order_of(std::vector<Member> members) {
    std::vector<std::uint32_t> places(members.size());
    for (std::uint32_t place = 0; place < members.size(); ++place) places[members[place]] = place;
    return {std::move(members), std::move(places)};
}

}  // namespace

GroupLayout::GroupLayout(const Plan& plan, std::span<const NodeId> hosts) {
    std::unordered_map<NodeId, std::uint32_t> numbers;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> seats;  // By member: its server's number here, and its rail.
    for (const NodeId host : hosts) {
        const Seat seat = plan.seat_of(host);
        seats.emplace_back(numbers.try_emplace(seat.server, numbers.size()).first->second, seat.rail);
    }
    std::vector<Member> members(hosts.size());
    std::iota(members.begin(), members.end(), Member{0});
    if (numbers.size() > 1) std::ranges::sort(members, {}, [&](Member member) { return seats[member]; });
    by_server_ = order_of(std::move(members));

    first_of_server_.resize(numbers.size() + 1);
    for (const auto& [server, rail] : seats) ++first_of_server_[server + 1];
    const std::uint32_t most_gpus = std::ranges::max(first_of_server_);
    std::partial_sum(first_of_server_.begin(), first_of_server_.end(), first_of_server_.begin());
    if (servers() == 1 || most_gpus == 1) return;
    for (std::uint32_t channel = 0; channel < std::min(most_gpus, max_channels); ++channel)
        rings_.push_back(order_of(make_ring(channel)));
}

std::uint32_t GroupLayout::server_at(std::uint32_t place) const {
    return static_cast<std::uint32_t>(std::ranges::upper_bound(first_of_server_, place) - first_of_server_.begin() - 1);
}

/// A GPU has one NIC, so the ring enters a server at one GPU and leaves it at another. Successive servers therefore
/// leave by two rails in turn, and an odd ring closes on a third. With only two, that one step has to change rails.
std::vector<Member> GroupLayout::make_ring(std::uint32_t channel) const {
    const auto rail_after = [&](std::uint32_t server) {
        return channel + (servers() % 2 == 1 && server + 1 == servers() ? 2 : server % 2);
    };
    std::vector<Member> ring;
    for (std::uint32_t server = 0; server < servers(); ++server) {
        const std::uint32_t gpus = gpus_in(server), exit = rail_after(server) % gpus;
        std::uint32_t entry = rail_after((server + servers() - 1) % servers()) % gpus;
        if (entry == exit) entry = (entry + 1) % gpus;
        const auto members = std::span(by_server_.members).subspan(first_of(server), gpus);
        for (std::uint32_t step = 0; step < gpus; ++step) {
            if ((entry + step) % gpus != exit) ring.push_back(members[(entry + step) % gpus]);
        }
        ring.push_back(members[exit]);
    }
    return ring;
}

}  // namespace fmsim::models
