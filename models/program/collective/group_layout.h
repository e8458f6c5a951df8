#pragma once

#include <fmsim/models/plan.h>

#include <span>
#include <vector>

namespace fmsim::models {

/// A host's position in its group.
using Member = std::uint32_t;

/// As in NCCL.
inline constexpr std::uint32_t max_channels = 64;

/// How a group's hosts sit in servers, and the rings that follow from that.
class GroupLayout {
public:
    /// An order of all members, with its inverse.
    struct Order {
        std::vector<Member> members;
        std::vector<std::uint32_t> places;
    };

    GroupLayout(const Plan& plan, std::span<const NodeId> hosts);

    std::uint32_t size() const { return static_cast<std::uint32_t>(by_server_.members.size()); }
    std::uint32_t servers() const { return static_cast<std::uint32_t>(first_of_server_.size() - 1); }
    /// Servers come as the hosts first name them, and a server's members by rail.
    const Order& by_server() const { return by_server_; }
    /// The place in by_server() at which a server begins. One past the last server gives size().
    std::uint32_t first_of(std::uint32_t server) const { return first_of_server_[server]; }
    std::uint32_t gpus_in(std::uint32_t server) const { return first_of(server + 1) - first_of(server); }
    std::uint32_t server_at(std::uint32_t place) const;

    /// A ring passes all of a server's members before it leaves, and enters the next server on the same rail. Each
    /// channel leaves by another NIC, until all are in use.
    const Order& ring(std::uint32_t channel) const {
        return rings_.empty() ? by_server_ : rings_[channel % rings_.size()];
    }

private:
    std::vector<Member> make_ring(std::uint32_t channel) const;

    Order by_server_;
    std::vector<std::uint32_t> first_of_server_;
    /// Empty where by_server() is the only ring.
    std::vector<Order> rings_;
};

}  // namespace fmsim::models
