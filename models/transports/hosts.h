#pragma once

#include <vector>

#include "models/transports/roce_receivers.h"
#include "models/transports/roce_senders.h"
#include "models/transports/tcp_receivers.h"
#include "models/transports/tcp_senders.h"

namespace fmsim::models {

/// The ends of flows at this rank's nodes: hands each event to its transport, and is itself the transport of cbr.
class Hosts {
public:
    Hosts(Site& site, Fabric& fabric, const Registry& registry, Application* application);

    FlowTable flows;
    Launcher launcher;
    /// The recorded flows that have started here since the sampler last looked.
    std::vector<FlowId> recorded_starts;

    /// A packet at its destination.
    void deliver(const Event& packet);
    /// Starts to fetch what delivering `packet` will need.
    void prefetch(const Event& packet) {
        if (packet.flow & Event::transfer_bit) return;
        if (carries_payload(packet.kind)) return __builtin_prefetch(&flows.sink(packet.flow));
        const std::uint32_t number = flows.source(packet.flow).sender;
        if (!number) return;
        const Sender& sender =
            packet.kind < Kind::roce_ack ? tcp_senders_.sender(number) : roce_senders_.sender(number);
        for (std::size_t line = 0; line < sizeof(Sender) + 64; line += 64)
            __builtin_prefetch(reinterpret_cast<const char*>(&sender) + line);
    }
    /// An event that is neither a packet nor about a held port.
    void remind(const Event& event);
    /// Whether `remind` can take this event from a checkpoint, once all else is loaded.
    bool expects(const Event& saved);
    void on_unpaused(const Port& port) { roce_senders_.on_unpaused(port); }

    /// Gives back the memory of senders, once all have ended.
    void shrink() {
        tcp_senders_.shrink();
        roce_senders_.shrink();
    }
    bool has_senders() const { return tcp_senders_.live() + roce_senders_.live() > 0; }
    /// Of a flow from this rank that has started.
    FlowSample sample(FlowId flow);
    /// When this rank's senders were sending and not waiting for a timer, as far as Activity keeps that.
    std::vector<Period> busy_periods(Time end);

    void save(Archive& archive);
    void load(Archive& archive);

private:
    HostServices services() { return {site_, fabric_, flows, launcher, ideal_times_, activity_}; }
    const Sender& sender_of(FlowId flow);
    void start(FlowIndex flow);
    void send_datagram(FlowId flow);
    void receive_datagram(const Event& packet);
    void on_sender_timer(const Event& event);
    void archive_sender(Archive& archive, FlowId flow);
    void archive_receiver(Archive& archive, FlowId flow);

    Site& site_;
    Fabric& fabric_;
    Application* application_;
    IdealTimes ideal_times_;
    Activity activity_;
    /// By flow of the spec; empty if none is recorded.
    std::vector<bool> recorded_;
    TcpSenders tcp_senders_;
    TcpReceivers tcp_receivers_;
    RoceSenders roce_senders_;
    RoceReceivers roce_receivers_;
};

}  // namespace fmsim::models
