#include "sim/federate/hub.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "sim/rough_figures.h"

namespace fmsim::sim {

Hub::Hub(Team& team, const Members& members, NetworkOutline outline, bool shows_stats)
    : team_(team), members_(members), outline_(std::move(outline)), started_by_host_(outline_.hosts.size()) {
    if (shows_stats) stats_.emplace(team, members);
    for (int id = 0; id < members.count(); ++id)
        if (id != members.own_id()) peers_.push_back({id});
}

Hub::Remainder Hub::serve(TransferNetwork& network) {
    const Bytes welcome = encode(outline_);
    for (const Peer& each : peers_) team_.send(members_.rank_of(each.id), welcome);
    for (;;) {
        for (Peer& each : peers_)
            if (each.running) take_request(each);
        while (!grant_those_due())
            if (!step(network)) return end();
        if (stats_) stats_->show_progress(now_);
    }
}

Hub::Peer& Hub::peer(int id) { return peers_.at(id < members_.own_id() ? id : id - 1); }

void Hub::take_request(Peer& from) {
    StarRequest request = decode_request(team_.receive(members_.rank_of(from.id)));
    from.running = false;
    from.due = std::min(from.due, request.next_event);
    for (const StarChannel& channel : request.channels)
        for (Peer* end : {&from, &peer(static_cast<int>(channel.to))})
            end->reach = std::min(end->reach, channel.lookahead);
    for (const HostId host : request.watched) watchers_[host].insert(from.id);
    from.watches |= !request.watched.empty();
    for (const TimedTransfer& start : request.starts) starts_.emplace(std::pair(start.time, from.id), start.transfer);
    from.transfers += request.starts.size();
    for (RelayedBatch& batch : request.batches) {
        Peer& to = peer(std::exchange(batch.peer, from.id));
        to.due = std::min(to.due, batch.earliest);
        to.grant.batches.push_back(std::move(batch));
    }
}

bool Hub::grant_those_due() {
    bool any = false;
    for (Peer& each : peers_) {
        // Only a federate that no arrival can reach may run ahead of the network.
        const Time lead = each.watches || each.transfers > 0 ? Time{1} : each.reach;
        const Time before = std::min({saturating_add(now_, lead), outline_.duration, max_time + Time{1}});
        if (each.due >= before) continue;
        grant(each, before);
        any = true;
    }
    return any;
}

void Hub::grant(Peer& to, Time before) {
    to.grant.before = before;
    team_.send(members_.rank_of(to.id), encode(std::exchange(to.grant, {})));
    to.running = true;
    to.due = never;
    if (stats_ && before != never) stats_->count_grant(to.id);
}

/// No federate has more to do at now_, so all its starts are known. Returns false if nothing is left to do.
bool Hub::step(TransferNetwork& network) {
    const std::vector<TransferSpec> transfers = take_starts();
    Time bound = starts_.empty() ? never : starts_.begin()->first.first;
    for (const Peer& each : peers_) bound = std::min(bound, each.due);
    // Without a transfer, nothing in the network concerns a federate. It catches up at the next start.
    if (!under_way_.empty()) {
        const Time last = outline_.duration == never ? bound : std::min(bound, outline_.duration - Time{1});
        const TransferNetwork::Reached reached = network.advance(now_, transfers, last);
        if (!reached.outcomes.empty()) {
            now_ = reached.time;
            deliver(reached.outcomes);
            return true;
        }
    }
    if (bound >= outline_.duration) return false;
    now_ = bound;
    return true;
}

std::vector<TransferSpec> Hub::take_starts() {
    std::vector<TransferSpec> transfers;
    while (!starts_.empty() && starts_.begin()->first.first == now_) {
        const auto start = starts_.extract(starts_.begin());
        const TransferSpec& transfer = transfers.emplace_back(start.mapped());
        under_way_.emplace(std::pair(transfer.from, started_by_host_.at(transfer.from)++),
                           Started{{now_, transfer}, start.key().second, started_++});
    }
    return transfers;
}

std::string Hub::describe(const Started& started) const {
    const auto& [time, transfer] = started.start;
    return fmt::format("the transfer from {} to {} with tag {}, which {} started at {},", outline_.hosts[transfer.from],
                       outline_.hosts[transfer.to], transfer.tag, members_.describe(started.federate),
                       rough_time(time));
}

void Hub::deliver(const std::vector<TransferNetwork::Outcome>& outcomes) {
    std::map<std::uint64_t, Started> arrived;
    std::map<std::pair<Time, std::uint64_t>, Started> failed;
    for (const TransferNetwork::Outcome& outcome : outcomes) {
        if (!outcome.arrived) continue;
        const auto found = under_way_.extract({outcome.from, outcome.number});
        if (found.empty()) throw std::logic_error("a transfer has arrived that is not under way");
        arrived.emplace(found.mapped().serial, found.mapped());
    }
    // A sender also gives up where only the acknowledgements were lost.
    for (const TransferNetwork::Outcome& outcome : outcomes) {
        const auto found = under_way_.find({outcome.from, outcome.number});
        if (found != under_way_.end()) failed.emplace(std::pair(outcome.time, found->second.serial), found->second);
    }
    if (!failed.empty())
        throw TransferFailed(fmt::format("{} gave up at {} after too many timeouts in a row",
                                         describe(failed.begin()->second), rough_time(failed.begin()->first.first)));
    for (const auto& [serial, started] : arrived) {
        const TimedTransfer arrival{now_, started.start.transfer};
        const auto tell = [&](Peer& listener) {
            listener.grant.arrivals.push_back(arrival);
            listener.due = std::min(listener.due, now_);
        };
        Peer& starter = peer(started.federate);
        --starter.transfers;
        tell(starter);
        if (const auto watchers = watchers_.find(arrival.transfer.to); watchers != watchers_.end())
            for (const int id : watchers->second)
                if (id != starter.id) tell(peer(id));
    }
}

Hub::Remainder Hub::end() {
    if (outline_.duration == never && !under_way_.empty())
        throw TransferFailed(describe(under_way_.begin()->second) + " cannot arrive: nothing moves in the network");
    Remainder remainder{{}, under_way_.size()};
    for (Peer& each : peers_) {
        if (each.due != never) remainder.unfinished_federates.push_back(each.id);
        grant(each, never);
    }
    if (stats_) stats_->show_summary(now_);
    return remainder;
}

}  // namespace fmsim::sim
