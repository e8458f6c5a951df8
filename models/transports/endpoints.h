// What the reliable transports have in common.
#pragma once

#include <algorithm>
#include <memory_resource>

#include "models/links/fabric.h"
#include "models/transports/activity.h"
#include "models/transports/ideal_times.h"
#include "models/transports/launcher.h"

namespace fmsim::models {

/// What a transport works with.
struct HostServices {
    Site& site;
    Fabric& fabric;
    FlowTable& flows;
    Launcher& launcher;
    IdealTimes& ideal_times;
    Activity& activity;
};

/// The state of a sender while its flow lasts. Sequence numbers count packets.
struct Sender {
    Connection connection;
    void* control = nullptr;
    const Transport* transport = nullptr;
    FlowIndex flow = 0;
    std::uint32_t label = 0;
    NodeId to = 0;
    std::uint32_t timeouts = 0;
    /// Of an endless flow, as many as can be counted.
    std::uint64_t bytes = 0;
    std::uint64_t packets = 0;
    std::uint64_t acked = 0;
    /// One past the highest packet sent.
    std::uint64_t sent = 0;
    /// The retransmission timer, which is lazy: it moves without touching the event that will look at it.
    Time deadline = sim::never;
    /// When the earliest of this sender's timer events comes. Any others do nothing.
    Time timer_at = sim::never;
    Time paced_until{};
    /// Its start or its last timeout, and when it last sent or was answered.
    Time busy_since{};
    Time active_at{};
    /// The receiver has answered, and so knows the flow.
    bool heard = false;

    const CongestionControlType& model() const { return **transport->control; }
    bool has_new_data() const { return sent < packets && sent - acked < transport->most_outstanding_packets; }
    /// Whether the window has room for one more packet beside `in_flight`.
    bool window_allows(std::uint64_t in_flight) const {
        return static_cast<double>(static_cast<std::int64_t>(in_flight + 1)) * connection.payload_bytes <=
                   connection.window ||
               in_flight == 0;
    }
    /// Whether an acknowledgement of all below this is neither stale nor, as only a damaged checkpoint could make it,
    /// of data never sent.
    bool accepts(std::uint64_t below) const { return below - acked <= sent - acked; }
    /// Returns the bytes that this newly acknowledges.
    std::uint64_t acknowledge(std::uint64_t below) {
        acked = below;
        timeouts = 0;
        const std::uint64_t before =
            std::exchange(connection.acked_bytes, std::min(below * connection.payload_bytes, bytes));
        return connection.acked_bytes - before;
    }
    /// `timeout`, doubled for each timeout in a row, up to a minute (RFC 6298, rules 2.5 and 5.5).
    Time backed_off(Time timeout) const {
        const Time most = std::max<Time>(timeout, std::chrono::minutes(1));
        for (std::uint32_t i = 0; i < timeouts && timeout < most; ++i) timeout *= 2;
        return std::min(timeout, most);
    }
    /// After sending `wire_bytes` at `now`.
    void pace(Time now, std::uint32_t wire_bytes) {
        const double seconds = connection.pacing_rate > 0 ? 8.0 * wire_bytes / connection.pacing_rate : 0;
        paced_until = now + Time(static_cast<std::int64_t>(std::min(seconds, 3600.0) * 1e12));
    }
    /// Packets are taken to be on their way for up to two round trips after the sender has fallen silent.
    Period busy_period(Time now) const {
        return {busy_since,
                active_at + std::min(now - active_at, 2 * std::max(connection.smoothed_rtt, connection.base_rtt))};
    }
    FlowSample sample() const;
};

/// The base of both kinds of senders.
class Senders : protected HostServices {
public:
    explicit Senders(const HostServices& services) : HostServices(services), context_(services.site) {}

protected:
    /// Sets up all but what on_start may change.
    void open(Sender& sender, FlowIndex flow);
    /// Ends the flow at its source. References into the FlowTable do not outlast this.
    void close(Sender& sender);

    /// Returns whether it is time to give up.
    bool count_timeout(Sender& sender);

    Event make_packet(Sender& sender, Kind kind, std::uint32_t bytes) {
        sender.active_at = site.now();
        Event packet{.flow = sender.label,
                     .sent_at = site.now(),
                     .source = site.here,
                     .destination = sender.to,
                     .port = none,
                     .note = sender.connection.note,
                     .bytes = static_cast<std::uint16_t>(bytes),
                     .kind = kind};
        if (!sender.heard && flows.is_transfer(sender.flow)) [[unlikely]]
            introduce(sender, packet);
        return packet;
    }

    /// Makes data packet `number`, and counts it as sent by the flow.
    [[gnu::always_inline]] Event make_data(Sender& sender, Kind kind, std::uint32_t header, std::uint64_t number) {
        const std::uint64_t offset = number * sender.connection.payload_bytes;
        const auto payload =
            static_cast<std::uint32_t>(std::min<std::uint64_t>(sender.connection.payload_bytes, sender.bytes - offset));
        Event packet = make_packet(sender, kind, payload + header);
        packet.sequence = number;
        packet.flags = sender.transport->data_flags;
        SourceRecord& record = flows.source(sender.flow);
        ++record.sent_packets;
        if (number < sender.sent) {
            ++record.retransmits;
            packet.flags |= flag::retransmitted;
        } else {
            sender.sent = number + 1;
            sender.connection.sent_bytes = offset + payload;
        }
        return packet;
    }

    void tell_control(Sender& sender, const Event& ack, std::uint64_t newly_acked_bytes) {
        sender.active_at = site.now();
        Ack news{newly_acked_bytes, site.now() - ack.sent_at, (ack.flags & flag::echo) != 0, ack.note};
        if (ack.extension)
            news.hops = std::span(site.extensions[ack.extension].hops).first(site.extensions[ack.extension].hop_count);
        sender.model().on_ack(sender.control, sender.connection, news, context_);
    }
    void tell_control(Sender& sender, CongestionControlType::Hook CongestionControlType::*hook) {
        (sender.model().*hook)(sender.control, sender.connection, context_);
    }

    /// Makes sure of a timer event by the sender's deadline, its control's timer and `also`.
    void arm(Sender& sender, Time also = sim::never) {
        const Time due = std::min({sender.deadline, sender.connection.timer, also});
        if (due < sender.timer_at) set_timer(sender, due);
    }
    /// Returns false for an event that was overtaken. Otherwise runs the control's timer if it is due.
    bool accept_timer(Sender& sender);

    /// Reading needs `sender` opened first.
    void archive_sender(Archive& archive, Sender& sender);

private:
    void introduce(const Sender& sender, Event& packet);
    void set_timer(Sender& sender, Time due);

    SiteContext<Context> context_;
    std::pmr::unsynchronized_pool_resource memory_;
};

/// Counts `packet` as delivered, and returns an answer to it. Telemetry moves into the answer.
[[gnu::always_inline]] inline Event answer_to(Site& site, const Event& packet, Kind kind, std::uint32_t bytes) {
    Event answer{.flow = packet.flow,
                 .sent_at = packet.sent_at,
                 .source = packet.destination,
                 .destination = packet.source,
                 .port = none,
                 .extension = packet.extension,
                 .note = packet.note,
                 .bytes = static_cast<std::uint16_t>(bytes),
                 .kind = kind,
                 .flags = static_cast<std::uint8_t>((packet.flags & flag::retransmitted) |
                                                    (packet.flags & flag::marked ? flag::echo : 0))};
    site.count_delivered(packet);
    return answer;
}

}  // namespace fmsim::models
