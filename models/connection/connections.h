#pragma once

#include <map>
#include <memory>
#include <vector>

#include "models/connection/activity.h"
#include "models/connection/ideal_times.h"
#include "models/connection/transport_host.h"
#include "models/nic/nics.h"
#include "models/program/programs.h"

namespace fmsim::models {

/// The ends of connections at this rank's nodes. It opens one for each message that a program starts, hands each event
/// to the connection's transport, and tells the program what became of the message.
class Connections {
public:
    Connections(RankContext& rank, Forwarding& forwarding, const Registry& registry, RunningProgram* embedded);
    ~Connections();

    FlowTable flows;
    Programs programs;
    /// The recorded flows that have started here since the sampler last looked.
    std::vector<FlowId> recorded_starts;

    /// A packet at its destination.
    void deliver(const Packet& packet);
    /// Starts to fetch what delivering `packet` will need.
    void prefetch(const Packet& packet) {
        if (packet.connection & unplanned_bit) return;
        if (!packet.is_reply()) return __builtin_prefetch(&flows.sink(packet.connection));
        constexpr std::size_t usual_sender_bytes = 384;
        const char* const block = reinterpret_cast<const char*>(flows.source(packet.connection).source);
        if (!block) return;
        for (std::size_t line = 0; line < usual_sender_bytes; line += 64) __builtin_prefetch(block + line);
    }
    /// An event that is neither a packet nor for a port.
    void on_timer(const Event& event);
    /// The port may have been paused, and no longer is.
    void on_unpaused(const Port& port);

    bool any_open() const;
    /// Gives back the memory of senders, once all have ended.
    void shrink();
    /// Brings the counts of open connections into their records.
    void update_records();
    /// Of a flow from this rank that has started.
    FlowSample sample(FlowId flow);
    /// When this rank's senders were sending and not waiting for a timer, as far as Activity keeps that.
    std::vector<Period> busy_periods(Time end);

    void save(Archive& archive);
    void load(Archive& archive);
    /// Whether on_timer can take this event from a checkpoint, once all else is loaded.
    bool expects(const Event& saved);

private:
    friend class TransportHost;

    void start(FlowIndex flow);
    Source& open(FlowIndex flow);
    void deliver_to_sink(const Packet& packet);
    void deliver_to_source(const Packet& packet);
    void on_sender_timer(const Event& event);
    void on_receiver_timer(const Event& event);
    /// Does what a sender's hook has left to do.
    void settle(Source& source) {
        if (source.is_closed_) [[unlikely]]
            close(source);
        if (nic_to_serve_) serve(std::exchange(nic_to_serve_, 0));
    }
    void close(Source& source);
    void serve(Nics::Number nic);
    static void update_record(SourceRecord& record);
    static Period busy_period(Source& source, Time now);
    void archive_source(Archive& archive, FlowIndex flow);
    void archive_receiver(Archive& archive, FlowIndex flow);

    RankContext& rank_;
    Forwarding& forwarding_;
    Nics nics_;
    IdealTimes ideal_times_;
    Activity activity_;
    /// By flow of the spec; empty if none is recorded.
    std::vector<bool> recorded_;
    std::map<std::string, TransportHost::HostStates> host_states_;
    /// As in the spec.
    std::vector<std::unique_ptr<TransportHost>> transports_;

    // While a transport's hook runs.
    std::uint32_t arrived_extension_ = 0;
    Nics::Number nic_in_turn_ = 0;
    Nics::Number nic_to_serve_ = 0;
};

}  // namespace fmsim::models
