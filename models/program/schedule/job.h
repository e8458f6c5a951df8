#pragma once

#include <set>
#include <tuple>

#include "models/program/collective/collective_keys.h"
#include "models/program/schedule/description.h"

namespace fmsim::models {

/// A schedule on its hosts. Its messages are those of the collectives, and then its sends, by iteration. Each send also
/// has the number of a control message, by which the receiver tells a rendezvous send that it has been matched.
class ScheduleJob final : public Job {
public:
    struct Transfer {
        RankOperation send;
        std::uint64_t iteration;
        bool is_reply;
    };

    ScheduleJob(const Plan& plan, std::shared_ptr<const ImportedSchedule> schedule, std::vector<NodeId> hosts,
                std::uint64_t iterations, const CollectiveKeys& keys);

    std::uint64_t messages() const override { return collectives_.messages() + sends(); }
    std::uint64_t control_messages() const override { return sends(); }
    JobMessage message(std::uint64_t number) const override;
    Volume volume() const override;
    std::uint64_t collectives() const override { return collectives_.collectives(); }
    CollectiveRun collective(std::uint64_t number) const override { return collectives_.collective(number); }
    std::uint64_t iterations() const override { return iterations_; }
    std::vector<Track> tracks() const override;

    const ImportedSchedule& schedule() const { return *schedule_; }
    const Collectives& runs() const { return collectives_; }
    NodeId host_of(std::uint32_t rank) const { return hosts_.at(rank); }
    std::uint32_t rank_of(NodeId host) const { return ranks_.of(host); }
    /// None for a collective within a group of one.
    std::optional<std::uint64_t> series_of(const Operation& collective) const { return series_.at(collective.number); }
    /// The ranks that send something for a rank's wildcard with the tag, which may be any.
    std::vector<std::uint32_t> senders_to(std::uint32_t rank, std::uint64_t tag) const;

    std::uint64_t number_of(const Transfer& transfer) const;
    /// None for a collective's message.
    std::optional<Transfer> transfer_of(std::uint64_t number) const;

private:
    std::uint64_t sends() const { return iterations_ * schedule_->messages.size(); }
    Groups place(const RankGroups& groups) const;
    void add_collectives(const Plan& plan, const CollectiveKeys& keys);

    std::shared_ptr<const ImportedSchedule> schedule_;
    std::vector<NodeId> hosts_;
    HostPositions ranks_;
    std::uint64_t iterations_;
    Collectives collectives_;
    std::vector<std::optional<std::uint64_t>> series_;
    /// The receiver, the tag and the sender of each message that suits wildcards.
    std::set<std::tuple<std::uint32_t, std::uint64_t, std::uint32_t>> senders_;
};

}  // namespace fmsim::models
