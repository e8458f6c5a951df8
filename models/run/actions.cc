#include "models/run/actions.h"

namespace fmsim::models {
namespace {

Time time_of(const auto& actions, std::size_t number) {
    return number < actions.size() ? actions[number].at : sim::never;
}

Time time_of_transfer(const NetworkSpec& spec, FlowId number) {
    return number < spec.drive.tags.size() ? spec.flows[spec.drive.listed.flows + number].start : sim::never;
}

}  // namespace

Actions::Actions(RankContext& rank, Forwarding& forwarding, Connections& connections)
    : rank_(rank), forwarding_(forwarding), connections_(connections), drive_(rank.spec.drive) {
    const Time now = rank.now();
    for (const LinkChange& change : drive_.changes) {
        if (change.at < now) forwarding.queued.rates().add(change);
    }
    while (time_of(drive_.additions, additions_) < now) admit_next_addition();
    for (; time_of(drive_.holds, holds_) < now; ++holds_)
        connections.recall_hold(drive_.holds[holds_].flow, drive_.holds[holds_].hold);
    while (time_of_transfer(rank.spec, transfers_) < now) ++transfers_;
    follow_spec();
}

void Actions::follow_spec() {
    // One by one, so that counters get their numbers in the same order however far the spec had come at the start.
    for (; additions_known_ < drive_.additions.size(); ++additions_known_)
        connections_.extend_to(drive_.additions[additions_known_].extent);
    for (; changes_known_ < drive_.changes.size(); ++changes_known_)
        forwarding_.expect_changes_of(drive_.changes[changes_known_].link);
    next_ = find_next();
}

Time Actions::find_next() const {
    return std::min({time_of(drive_.additions, additions_), time_of(drive_.holds, holds_),
                     time_of_transfer(rank_.spec, transfers_)});
}

Extent Actions::admit_next_addition() {
    const Extent before = additions_ == 0 ? drive_.listed : drive_.additions[additions_ - 1].extent;
    const std::uint32_t added = drive_.additions[additions_++].extent.transports - before.transports;
    forwarding_.ports.admit(std::span(rank_.spec.transports).subspan(before.transports, added));
    return before;
}

void Actions::apply() {
    const Time now = next_;
    while (time_of(drive_.additions, additions_) == now) {
        const Extent after = drive_.additions[additions_].extent;
        connections_.programs.begin_added(admit_next_addition(), after);
    }
    for (; time_of(drive_.holds, holds_) == now; ++holds_)
        connections_.hold(drive_.holds[holds_].flow, drive_.holds[holds_].hold);
    for (; time_of_transfer(rank_.spec, transfers_) == now; ++transfers_) {
        const FlowSpec transfer = rank_.spec.flows[drive_.listed.flows + transfers_];
        if (rank_.owns(rank_.here = transfer.from))
            connections_.programs.start_transfer(transfer.to, transfer.bytes, drive_.tags[transfers_]);
    }
    next_ = find_next();
}

}  // namespace fmsim::models
