#include "scenarios/cli/earliest_arrivals.h"

#include "models/link/rate_trace.h"

namespace fmsim::scenarios::cli {

EarliestArrivals::EarliestArrivals(const models::NetworkSpec& spec, std::span<const models::NodeId> nodes) {
    std::vector<std::uint64_t> by_link(spec.links.size());
    const auto allow = [&](std::size_t link, const models::ProfilePair& profiles) {
        for (const std::uint32_t profile : profiles)
            by_link[link] = std::max(by_link[link], models::peak_rate(spec, spec.profiles[profile]).bits_per_second);
    };
    for (std::size_t link = 0; link < by_link.size(); ++link) allow(link, spec.links[link].profiles);
    for (const models::LinkChange& change : spec.changes)
        if (change.kind == models::LinkChange::Kind::set) allow(change.link, change.profiles);

    std::vector<std::uint64_t> by_node(spec.nodes.size());
    for (std::size_t link = 0; link < by_link.size(); ++link)
        for (const models::NodeId end : {spec.links[link].a, spec.links[link].b})
            by_node[end] += std::min(by_link[link], UINT64_MAX - by_node[end]);
    for (const models::NodeId node : nodes) senders_.push_back({{by_node[node]}});
}

void EarliestArrivals::note_start(sim::Time now, const sim::TransferSpec& transfer) {
    Sender& sender = senders_[transfer.from];
    const sim::Time earliest = std::min(now + models::sending_time(transfer.bytes, sender.rate), sim::max_time);
    under_way_.emplace(std::pair(transfer.from, sender.started++), times_.insert(earliest));
}

void EarliestArrivals::note_arrival(sim::HostId from, std::uint32_t number) {
    if (const auto arrived = under_way_.extract({from, number})) times_.erase(arrived.mapped());
}

}  // namespace fmsim::scenarios::cli
