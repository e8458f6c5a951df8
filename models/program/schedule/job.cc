#include "models/program/schedule/job.h"

#include <fmt/format.h>

namespace fmsim::models {
namespace {

/// Far above the numbers that Collectives gives its own. A reply does not wait behind data.
constexpr std::uint64_t data_connection = std::uint64_t{1} << 62, reply_connection = data_connection + 1;
constexpr std::size_t most_tracks = 8;

}  // namespace

ScheduleJob::ScheduleJob(const Plan& plan, std::shared_ptr<const ImportedSchedule> schedule, std::vector<NodeId> hosts,
                         std::uint64_t iterations, const CollectiveKeys& keys)
    : schedule_(std::move(schedule)),
      hosts_(std::move(hosts)),
      ranks_(hosts_),
      iterations_(iterations),
      collectives_(plan, iterations) {
    if (static_cast<double>(iterations) * static_cast<double>(schedule_->messages.size()) > 0x1p62)
        throw std::invalid_argument("has more messages than the limit of 2^62");
    for (const RankOperation at : schedule_->messages) {
        const Operation& send = (*schedule_)[at];
        plan.require_path(hosts_[at.rank], hosts_[send.peer]);
        if (send.suits_wildcards) senders_.emplace(send.peer, send.tag, at.rank);
    }
    add_collectives(plan, keys);
}

Groups ScheduleJob::place(const RankGroups& groups) const {
    const auto ranks = static_cast<std::uint32_t>(hosts_.size());
    const auto [tensor, pipeline, expert] = schedule_->parallelism;
    const std::uint32_t data = ranks / tensor / pipeline;
    const auto spaced = [&](const char* name, std::uint32_t size, std::uint32_t stride) {
        return Groups{name, in_spaced_groups(hosts_, size, stride), size};
    };
    switch (groups.kind) {
        case RankGroups::Kind::all:
            return spaced("", ranks, 1);
        case RankGroups::Kind::tensor:
            return spaced("tensor", tensor, 1);
        case RankGroups::Kind::data:
            return spaced("data", data, tensor);
        case RankGroups::Kind::expert:
            return spaced("expert", expert, tensor);
        case RankGroups::Kind::expert_data:
            return spaced("data", data / expert, tensor * expert);
        case RankGroups::Kind::listed:
            break;
    }
    Groups listed{"", {}, static_cast<std::uint32_t>(groups.ranks.size())};
    for (const std::uint32_t rank : groups.ranks) listed.hosts.push_back(hosts_[rank]);
    return listed;
}

void ScheduleJob::add_collectives(const Plan& plan, const CollectiveKeys& keys) {
    std::map<std::uint32_t, std::optional<std::uint32_t>> added;
    for (const ScheduledCollective& collective : schedule_->collectives) {
        const auto [known, is_new] = added.try_emplace(collective.groups);
        std::optional<std::uint32_t>& number = known->second;
        if (is_new) {
            Groups groups = place(schedule_->groups[collective.groups]);
            groups.channels = keys.channels;
            if (groups.size > 1) number = collectives_.add_groups(plan, std::move(groups));
        }
        series_.emplace_back();
        if (!number) continue;
        Series series{*number, collective.kind, collective.bytes, 1, {}, collective.root, keys.chunk_bytes};
        // A file mixes kinds, and no algorithm can do them all.
        if (keys.algorithm && std::ranges::count(algorithms_of(collective.kind), *keys.algorithm) > 0)
            series.algorithm = keys.algorithm;
        series_.back() = collectives_.add_series(plan, series);
    }
}

JobMessage ScheduleJob::message(std::uint64_t number) const {
    const std::optional<Transfer> transfer = transfer_of(number);
    if (!transfer) return collectives_.message(number);
    const Operation& send = (*schedule_)[transfer->send];
    const NodeId sender = hosts_[transfer->send.rank], receiver = hosts_[send.peer];
    if (transfer->is_reply) return {receiver, sender, 1, reply_connection};
    return {sender, receiver, at_least_one(send.bytes), data_connection};
}

Volume ScheduleJob::volume() const {
    const auto iterations = static_cast<double>(iterations_);
    return {iterations * schedule_->volume.messages, iterations * schedule_->volume.bytes};
}

std::vector<Track> ScheduleJob::tracks() const {
    std::vector<Track> tracks;
    for (std::size_t rank = 0; rank < std::min(hosts_.size(), most_tracks); ++rank)
        tracks.push_back({fmt::format("rank {}", rank), hosts_[rank]});
    return tracks;
}

std::vector<std::uint32_t> ScheduleJob::senders_to(std::uint32_t rank, std::uint64_t tag) const {
    const auto end = senders_.upper_bound({rank, tag, Operation::any_rank});
    std::vector<std::uint32_t> senders;
    for (auto next = senders_.lower_bound({rank, tag == Operation::any_tag ? 0 : tag, 0}); next != end; ++next)
        senders.push_back(std::get<2>(*next));
    return senders;
}

std::uint64_t ScheduleJob::number_of(const Transfer& transfer) const {
    return collectives_.messages() + (transfer.is_reply ? sends() : 0) +
           transfer.iteration * schedule_->messages.size() + (*schedule_)[transfer.send].number;
}

std::optional<ScheduleJob::Transfer> ScheduleJob::transfer_of(std::uint64_t number) const {
    if (number < collectives_.messages()) return std::nullopt;
    const bool is_reply = number >= messages();
    number -= is_reply ? messages() : collectives_.messages();
    const std::vector<RankOperation>& listed = schedule_->messages;
    return Transfer{listed[number % listed.size()], number / listed.size(), is_reply};
}

}  // namespace fmsim::models
