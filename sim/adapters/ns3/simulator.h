#pragma once

#include <ns3/simulator-impl.h>
#include <ns3/simulator.h>

#include <list>
#include <memory>

#include "sim/adapters/ns3/cut_links.h"
#include "sim/adapters/ns3/node_parts.h"
#include "sim/adapters/rank.h"

namespace fmsim::sim::adapters {

/// What main has done to the simulation, such as the events that it scheduled. It must be the same on every rank.
Digest& deeds_of_main();

/// ns-3's scheduler on one rank. Every rank builds the whole network. It runs the events of its own nodes in windows as
/// long as the lookahead, and main's events together with the other ranks, at their exact places in ns-3's order.
/// Scheduling is in simulator.cc, and running in simulator_run.cc.
class Simulator final : public ns3::SimulatorImpl {
public:
    static ns3::TypeId GetTypeId();
    Simulator();
    ~Simulator() override;
    /// Null between simulations, and on one rank.
    static Simulator* current() { return current_; }
    /// Null also before the first Run, and during Destroy.
    static Simulator* placed() { return current_ && current_->is_placed_ ? current_ : nullptr; }

    ns3::EventId Schedule(const ns3::Time& delay, ns3::EventImpl* event) override;
    void ScheduleWithContext(std::uint32_t context, const ns3::Time& delay, ns3::EventImpl* event) override;
    ns3::EventId ScheduleNow(ns3::EventImpl* event) override { return Schedule(ns3::Time(0), event); }
    ns3::EventId ScheduleDestroy(ns3::EventImpl* event) override;
    void Remove(const ns3::EventId& id) override;
    void Cancel(const ns3::EventId& id) override;
    bool IsExpired(const ns3::EventId& id) const override;
    ns3::Time GetDelayLeft(const ns3::EventId& id) const override;

    void Run() override;
    void Stop() override;
    /// From ns-3.41 it returns the event.
    using StopResult = decltype(std::declval<ns3::SimulatorImpl>().Stop(ns3::Time()));
    StopResult Stop(const ns3::Time& delay) override;
    bool IsFinished() const override;
    void Destroy() override;

    ns3::Time Now() const override { return ns3::TimeStep(now_); }
    ns3::Time GetMaximumSimulationTime() const override { return ns3::Time::Max(); }
    /// All of ns-3's schedulers give the same order.
    void SetScheduler(ns3::ObjectFactory /*factory*/) override {}
    /// With any other id, global routing would leave this rank's nodes without routes.
    std::uint32_t GetSystemId() const override { return 0; }
    std::uint32_t GetContext() const override { return context_; }
    std::uint64_t GetEventCount() const override;

    /// Takes a packet for a node of another rank, or returns false.
    bool transmit(const ns3::Packet& packet, const ns3::PointToPointNetDevice& device, Owner node,
                  const ns3::Time& delay);
    /// Makes a call on a part of a node. One of main's is made only on the node's rank, and all ranks get its result.
    std::uint64_t call_on(Owner node, const std::function<std::uint64_t()>& call);
    /// In a node's event: waits until all earlier events have run on every rank, and returns a random stream's number.
    std::uint64_t take_stream_in_turn();
    /// As Rank::meet, and it also compares the deeds of main.
    std::vector<std::string> meet(std::string_view step, std::string_view text = {}) const;
    [[noreturn]] void refuse_foreign(Owner node, const char* deed) const;

private:
    class Progress;
    static constexpr std::uint64_t no_time = ~std::uint64_t{0};

    EventKey next_key(const ns3::Time& delay);
    ns3::EventId add(std::uint32_t context, Owner owner, const ns3::Time& delay, ns3::EventImpl* event);
    /// Null if the event has expired.
    EventQueue::Event* find_to_cancel(const ns3::EventId& id);

    /// Whatever happens from here has this number in ns-3's order, and belongs to `owner`.
    void begin_step(std::uint64_t number, Owner owner, Voice voice);
    template <class Work>
    void as_node(Owner node, std::uint64_t number, Voice voice, Work work);
    void resume_main();

    void place_nodes();
    void run_events();
    void run_window(const EventKey& end);
    /// Returns when the window is over on all ranks, or when it is the turn of this rank, which `pauses`.
    void exchange(bool pauses);
    void finish_window();
    void run_main_event();
    /// On all ranks together, before and after main runs.
    void hand_over_to_main();
    void hand_over_to_nodes();
    /// Returns whether main runs next.
    bool compare_ranks(bool main_runs_next);
    std::uint64_t earliest_here();

    static inline Simulator* current_ = nullptr;
    NodeParts& parts_;
    Rank* rank_ = nullptr;
    int own_rank_ = 0;  ///< -1 in the witness.
    mutable EventQueue events_;
    std::unique_ptr<EventOrder> order_;
    CutLinks cut_links_;
    std::vector<std::pair<int, std::string>> arrivals_;  ///< By sender: the packets of a window that is not over yet.
    std::list<ns3::EventId> at_destroy_;
    std::vector<ns3::EventId> stops_;

    std::uint64_t now_ = 0;
    std::uint64_t number_ = 0;
    std::uint64_t children_ = 0;
    std::uint32_t context_ = ns3::Simulator::NO_CONTEXT;
    Owner owner_ = every_rank;
    std::uint64_t earliest_ = no_time;  ///< Of the nodes' events on all ranks.
    std::uint64_t events_run_ = 0;
    std::uint64_t windows_ = 0;
    /// By node. ns-3 counts packets by process, which would make uids collide, and depend on the partition.
    std::vector<std::uint64_t> packets_made_;
    bool is_placed_ = false;
    bool in_window_ = false;
    bool nodes_have_run_ = false;  ///< Since main last did.
    bool stopped_ = false;
};

}  // namespace fmsim::sim::adapters
