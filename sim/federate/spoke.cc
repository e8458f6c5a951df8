#include "sim/federate/spoke.h"

#include <fmt/format.h>

#include <utility>

#include "sim/plain_bytes.h"
#include "sim/waiting/report.h"

namespace fmsim::sim {

Spoke::Spoke(Team& team, int hub_rank, Participant& participant)
    : team_(team), hub_(hub_rank), participant_(participant), reports_(team.start_measuring()) {
    NetworkOutline outline = decode_outline(team_.receive(hub_));
    max_bytes_ = outline.max_bytes;
    hosts_ = HostNames(std::move(outline.hosts));
}

void Spoke::declare(std::span<const Neighbour> neighbours) {
    for (const Neighbour& to : neighbours) request_.channels.push_back({to.rank, to.lookahead - to.margin});
}

void Spoke::watch(std::string_view host) { request_.watched.push_back(hosts_.find(host)); }

void Spoke::start(Time now, std::string_view from, std::string_view to, std::uint64_t bytes, std::uint64_t tag) {
    const TransferSpec transfer{hosts_.find(from), hosts_.find(to), bytes, tag};
    if (from == to) throw FederateError(fmt::format("a transfer cannot go from {} to itself", from));
    if (bytes == 0 || bytes > max_bytes_)
        throw FederateError(fmt::format("a transfer has 1 to {} bytes, not {}", max_bytes_, bytes));
    request_.starts.push_back({now, transfer});
}

Transfers::Arrival Spoke::take_arrival() {
    const TransferSpec transfer = arrivals_.front().transfer;
    arrivals_.pop_front();
    return {hosts_.name(transfer.from), hosts_.name(transfer.to), transfer.bytes, transfer.tag};
}

void Spoke::ignore_arrivals() {
    arrivals_.clear();
    ignores_arrivals_ = true;
}

void Spoke::send(int to, Time earliest, std::span<const std::byte> batch) {
    request_.batches.push_back({to, earliest, {batch.begin(), batch.end()}});
}

Grant Spoke::request(Time /*limit*/, bool /*wants_pause*/) {
    request_.next_event = participant_.next_event();
    team_.send(hub_, encode(std::exchange(request_, {})));
    const StarGrant grant = decode_grant(team_.receive(hub_));
    for (const RelayedBatch& batch : grant.batches) participant_.receive(batch.peer, batch.bytes);
    if (!ignores_arrivals_) arrivals_.insert(arrivals_.end(), grant.arrivals.begin(), grant.arrivals.end());
    if (grant.before != never) return {grant.before};
    if (reports_) {
        Bytes report;
        append_plain(report, team_.own_report());
        team_.send(hub_, report);
    }
    return {max_time, true};
}

}  // namespace fmsim::sim
