#pragma once

#include <ns3/simulator-impl.h>
#include <ns3/simulator.h>

#include <list>
#include <optional>

#include "sim/ns3/cut_links.h"
#include "sim/ns3/event_queue.h"
#include "sim/ns3/placement.h"

namespace fmsim::sim::adapter {

class Session;

/// ns-3's scheduler on one rank. Every rank builds the whole network and runs the events of its own nodes, and also all
/// events without a context. The synchronizer's Times count ns-3's ticks, whatever their resolution.
class Simulator final : public ns3::SimulatorImpl, private Participant {
public:
    static ns3::TypeId GetTypeId();
    Simulator();
    ~Simulator() override;
    /// Null between simulations.
    static Simulator* current() { return current_; }

    ns3::EventId Schedule(const ns3::Time& delay, ns3::EventImpl* event) override;
    void ScheduleWithContext(std::uint32_t context, const ns3::Time& delay, ns3::EventImpl* event) override;
    ns3::EventId ScheduleNow(ns3::EventImpl* event) override { return Schedule(ns3::Time(0), event); }
    ns3::EventId ScheduleDestroy(ns3::EventImpl* event) override;
    void Remove(const ns3::EventId& id) override;
    void Cancel(const ns3::EventId& id) override;
    bool IsExpired(const ns3::EventId& id) const override;
    ns3::Time GetDelayLeft(const ns3::EventId& id) const override;

    void Run() override;
    void Stop() override { stopped_ = true; }
    void Stop(const ns3::Time& delay) override;
    bool IsFinished() const override { return stopped_ || !events_.next(); }
    void Destroy() override;

    ns3::Time Now() const override { return ns3::TimeStep(key_.ticks); }
    ns3::Time GetMaximumSimulationTime() const override { return ns3::Time::Max(); }
    /// The order of ties is part of the results, so the program's choice of scheduler is not taken.
    void SetScheduler(ns3::ObjectFactory /*factory*/) override {}
    /// With any other id, global routing would leave this rank's nodes without routes.
    std::uint32_t GetSystemId() const override { return 0; }
    std::uint32_t GetContext() const override { return context_; }
    std::uint64_t GetEventCount() const override { return events_run_; }

    /// Carries a packet over a point-to-point link.
    void transmit(const ns3::Packet& packet, std::uint32_t from, const ns3::Ptr<ns3::PointToPointNetDevice>& to,
                  const ns3::Time& delay);
    /// The program wants to read a FlowMonitor now.
    void show_flow_totals();

    const EventKey& key() const { return key_; }
    bool has_placed_nodes() const { return placement_.has_value(); }
    bool in_node_event() const { return context_ < ns3::Simulator::NO_CONTEXT && sender_of(context_) != 0; }
    bool is_foreign(std::uint32_t context) const {
        return sender_of(context) != 0 && placement_->rank_of[context] != rank_;
    }

private:
    /// Counters that would otherwise be the process's, and so depend on the partition.
    struct Sender {
        std::uint64_t events = 0;
        std::uint64_t packets = 0;
    };

    void receive(int from, std::span<const std::byte> batch) override;
    Time next_event() override;
    std::chrono::duration<double> in_seconds(Time time) const override;

    /// What is not a placed node counts as no context.
    std::uint32_t sender_of(std::uint32_t context) const { return context < senders_.size() - 1 ? context + 1 : 0; }
    EventKey next_key(std::uint32_t sender, const ns3::Time& delay);
    template <class Work>
    void in_context(std::uint32_t context, Work work);

    void place_nodes();
    void synchronise();
    void run_before(Time end);
    void conclude();
    [[noreturn]] void refuse_foreign(std::uint32_t node, const char* deed) const;

    static inline Simulator* current_ = nullptr;
    Session& session_;
    const int rank_;
    mutable EventQueue events_;
    std::list<ns3::EventId> at_destroy_;
    std::optional<Placement> placement_;
    CutLinks cut_links_;
    std::vector<Sender> senders_{1};
    std::uint64_t uids_per_sender_ = 0;
    EventKey key_;
    std::uint32_t context_ = ns3::Simulator::NO_CONTEXT;
    std::uint64_t events_run_ = 0;
    bool stopped_ = false;
    bool stopped_apart_ = false;  ///< The last run ended at different times on different ranks.
};

}  // namespace fmsim::sim::adapter
