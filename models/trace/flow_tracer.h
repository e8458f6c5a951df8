#pragma once

#include <list>
#include <map>
#include <optional>

#include "models/trace/port_waits.h"

namespace fmsim::models {

/// Follows the packets of one flow, each with the critical path that has led to it. A new packet takes over the path
/// of what made its node send it: the flow's start, a packet's arrival, a timer or a turn at the NIC. Only packets
/// under way take memory, and nothing here knows a transport.
class FlowTracer final : public Observer {
public:
    FlowTracer(const NetworkSpec& spec, FlowId flow);

    FlowKey key() const { return keys_.traced(); }
    /// Whether any of its data is still in the network.
    bool has_packets_under_way() const { return under_way_ > 0; }
    /// Once, when the flow is over or the run has reached its `end`. `awaits_reply` tells of the sender then.
    FlowTrace finish(const FlowResult& result, Time end, bool awaits_reply);

    void attach(RankContext& rank) override { rank_ = &rank; }
    void before(const Event& event) override;
    void after(const Event& event) override;
    void on_start(FlowKey flow, std::uint32_t connection, BitRate least_rate) override;
    void on_timeout(std::uint32_t connection) override;
    void on_more_data(std::uint32_t connection) override;
    void on_message_end(FlowKey flow) override;
    void on_whole(FlowKey flow) override;
    void on_turn_request(std::uint32_t connection, PortId port, Time due) override;
    void on_turn(std::uint32_t connection) override;
    void on_arrival(PortId port, const Packet& packet) override;
    void on_departure(const Departure& departure, const Packet& packet) override;
    void on_mark(PortId port, const Packet& packet) override;
    void on_trim(PortId port, const Packet& packet) override;
    void on_wire_loss(const Packet& packet) override;
    void on_drop(PortId port, const Packet& packet) override;
    void on_buffered(PortId upstream, PortId port, const Packet& packet, std::int64_t bytes) override;
    void on_frame(const Departure& departure, std::uint8_t traffic_class, bool pauses) override;
    void on_pause(PortId port, std::uint8_t traffic_class) override;
    void on_pause_end(PortId port, std::uint8_t traffic_class) override;

private:
    /// By their arrival.
    using OnWire = std::multimap<std::pair<Time, NodeId>, Journey>;

    struct TurnRequest {
        std::uint32_t connection;
        PortId port;
        Time due;
    };

    Time now() const;
    bool is_traced(const Packet& packet) const { return keys_.is_traced(packet, *rank_); }
    bool carries_traced(std::uint32_t connection) const;
    /// For a packet without data that is owed to an earlier message of the connection.
    Journey adopt(const Packet& packet) const;
    /// The journey of a packet that is at a port, which enters if it has just come.
    Journey& at_port(PortId port, const Packet& packet);
    /// The journey of a packet that has just come to this node, or that the node has just made.
    Journey take_or_begin(const Packet& packet);
    /// What makes an end of the flow act now.
    CriticalPath cause_at_sender();
    CriticalPath cause_at_receiver() const;
    /// The sender's timer has waited for an answer in vain.
    CriticalPath timed_out(Time until) const;
    void note_delivery(Journey journey);
    CriticalPath unfinished_path(const FlowResult& result, Time end, bool awaits_reply);

    FlowKeys keys_;
    const std::uint8_t traffic_class_;
    const bool is_stream_;
    RankContext* rank_ = nullptr;
    PortWaits ports_;
    OnWire on_wire_;
    OnWire::iterator last_departed_;
    std::optional<Journey> lost_on_wire_;
    /// At their destination, waiting for its bandwidth.
    std::list<Journey> downloading_;
    std::uint64_t under_way_ = 0;
    std::map<NodeId, std::uint64_t> node_drops_;

    // While an event runs.
    std::optional<Journey> arriving_;
    std::uint64_t delivered_before_ = 0;
    bool is_sender_timer_ = false;
    /// A packet of another message on the same connection.
    bool is_other_message_ = false;
    /// A connection may ask for a turn just before its next message starts.
    std::optional<TurnRequest> latest_request_;

    bool has_started_ = false;
    /// Up to the sender's latest packet or timeout, or else its start.
    CriticalPath last_action_;
    CriticalPath last_reply_;
    std::optional<CriticalPath> last_timeout_;
    /// Of a turn that the sender has not used yet.
    std::optional<CriticalPath> turn_;
    LinkWork work_;
    /// Of the narrowest link that the latest data has crossed, or at first that of the route.
    BitRate least_rate_{};
    std::uint32_t overhead_bytes_ = 0;

    std::optional<CriticalPath> last_arrival_;
    std::optional<CriticalPath> whole_;
    /// See FlowTrace::path.
    std::vector<PortId> route_;
};

}  // namespace fmsim::models
