// What transports with a window, cumulative acknowledgements and a congestion control have in common.
#pragma once

#include <fmsim/models/delivery_rate.h>
#include <fmsim/models/transport.h>

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

namespace fmsim::models {

/// The most packets that a sender may have outstanding under a `window` of so many bytes, 0 being no cap. There is
/// always a bound, so that a faulty congestion control cannot send for ever in one instant.
inline std::uint64_t most_outstanding_packets(std::uint64_t window_bytes, std::uint32_t payload_bytes) {
    constexpr std::uint64_t most = std::uint64_t{1} << 24;
    if (window_bytes != 0 && window_bytes < payload_bytes)
        throw KeyError("window", "does not hold one packet of " + std::to_string(payload_bytes) + " bytes");
    return window_bytes ? std::min(window_bytes / payload_bytes, most) : most;
}

/// A base for a transport's Sender. Sequence numbers count packets.
struct ControlledSender {
    Connection connection;
    /// The retransmission timer, which is lazy: it moves without touching the event that will look at it.
    Time deadline = sim::never;
    Time paced_until{};
    /// In a row.
    std::uint32_t timeouts = 0;
    /// Its control wants telemetry or delivery rates, or it has been held: so it needs `history`.
    bool keeps_history = false;

    /// Sets up all but what the control's on_start may change.
    void open(const Source& source, const Route& route) {
        connection.window = connection.threshold = std::numeric_limits<double>::infinity();
        connection.payload_bytes = source.context().traits().payload_bytes;
        connection.base_rtt = route.base_rtt == sim::never ? Time{} : route.base_rtt;
        connection.line_rate = route.line_rate;
        keeps_history = control_type(source).wants_telemetry || control_type(source).wants_delivery_rate;
        if (route.hold != Hold{}) hold(route.hold);
    }

    /// For the start of on_data.
    void resume(Source& source) {
        if (source.acked() < source.sent()) return;
        connection.idle_time += source.now() - source.active_at();
        source.note_activity();
    }

    /// keep_to_hold must follow. The control goes on from a value that is released, unless it had set no limit.
    void hold(const Hold& next) {
        keeps_history = true;
        Held& held = history().held;
        if (next.window_bytes == 0 && std::exchange(held.had_no_window, false))
            connection.window = std::numeric_limits<double>::infinity();
        if (next.rate == BitRate{} && std::exchange(held.had_no_rate, false)) connection.pacing_rate = 0;
        held.hold = next;
    }
    /// Overrules the control. Call it before deciding what to send.
    void keep_to_hold() {
        if (keeps_history) [[unlikely]]
            overrule_control();
    }

    static bool has_new_data(const Source& source, std::uint64_t most_outstanding) {
        return source.sent() < source.packets() && source.sent() - source.acked() < most_outstanding;
    }
    /// Whether the window has room for one more packet beside `in_flight`.
    bool window_allows(std::uint64_t in_flight) const {
        return static_cast<double>(static_cast<std::int64_t>(in_flight + 1)) * connection.payload_bytes <=
                   connection.window ||
               in_flight == 0;
    }
    /// Whether an acknowledgement of all below this is neither stale nor, as only a damaged checkpoint could make it,
    /// of data never sent.
    static bool accepts(const Source& source, std::uint64_t below) {
        return below - source.acked() <= source.sent() - source.acked();
    }
    /// Returns the bytes that this newly acknowledges.
    std::uint64_t acknowledge(Source& source, std::uint64_t below) {
        source.acknowledge(below);
        timeouts = 0;
        const std::uint64_t before = std::exchange(connection.acked_bytes, source.bytes_in(below));
        return connection.acked_bytes - before;
    }

    /// Makes data packet `number`, with the control's tag.
    [[gnu::always_inline]] Packet data(Source& source, std::uint64_t number) {
        if (keeps_history) [[unlikely]]
            note_send(source);
        Packet packet = source.data(number);
        packet.tag = connection.note;
        connection.sent_bytes = source.bytes_in(source.sent());
        return packet;
    }
    /// After sending `wire_bytes` at `now`.
    void pace(Time now, std::uint32_t wire_bytes) {
        const double seconds = connection.pacing_rate > 0 ? 8.0 * wire_bytes / connection.pacing_rate : 0;
        paced_until = now + Time(static_cast<std::int64_t>(std::min(seconds, 3600.0) * 1e12));
    }

    /// `timeout`, doubled for each timeout in a row, up to a minute (RFC 6298, rules 2.5 and 5.5).
    Time backed_off(Time timeout) const {
        const Time most = std::max<Time>(timeout, std::chrono::minutes(1));
        for (std::uint32_t i = 0; i < timeouts && timeout < most; ++i) timeout *= 2;
        return std::min(timeout, most);
    }
    /// Returns whether it is time to give up.
    bool count_timeout(Source& source) {
        source.note_timeout();
        return ++timeouts >= source.context().traits().max_timeouts;
    }

    void tell_control(Source& source, CongestionControlType::Hook CongestionControlType::*hook) {
        (control_type(source).*hook)(control_state(source), connection, *source.context().control_context_);
    }
    /// `in_flight` and `early` count packets: those in the network, and those that have arrived past a hole.
    [[gnu::always_inline]] void tell_control(Source& source, const Packet& ack, std::uint64_t newly_acked_bytes,
                                             std::uint64_t in_flight, std::uint64_t early, bool out_of_order = false) {
        Ack news = news_of(source, ack, newly_acked_bytes, in_flight);
        news.out_of_order = out_of_order;
        tell_control(source, ack, news, early);
    }
    [[gnu::always_inline]] Ack news_of(const Source& source, const Packet& ack, std::uint64_t newly_acked_bytes,
                                       std::uint64_t in_flight) const {
        return {.newly_acked_bytes = newly_acked_bytes,
                .rtt = source.now() - ack.sent_at,
                .marked = ack.has(flag::ecn_echo),
                .note = ack.tag,
                .hops = {},
                .bytes_in_flight =
                    std::min(in_flight * connection.payload_bytes, connection.sent_bytes - connection.acked_bytes)};
    }
    /// For a transport that has more to tell, or its own count of bytes. Telemetry and the delivery rate are filled in
    /// here.
    [[gnu::always_inline]] void tell_control(Source& source, const Packet& ack, Ack& news, std::uint64_t early) {
        source.note_activity();
        if (keeps_history) [[unlikely]]
            return tell_with_history(source, ack, news, early);
        control_type(source).on_ack(control_state(source), connection, news, *source.context().control_context_);
    }

    void tell_control(Source& source, const LostPacket& lost) {
        control_type(source).on_lost_packet(control_state(source), connection, lost,
                                            *source.context().control_context_);
    }

    /// Makes sure of on_timer by the deadline, the control's timer and `also`.
    void arm(Source& source, Time also = sim::never) const {
        source.set_timer(std::min({deadline, connection.timer, also}));
    }
    /// For the start of on_timer.
    void run_control_timer(Source& source) {
        if (connection.timer > source.now()) return;
        connection.timer = sim::never;
        tell_control(source, &CongestionControlType::on_timer);
        // A timer set for now would hold simulated time still.
        connection.timer = std::max(connection.timer, source.now() + Time{1});
    }

    SenderStatus status() const {
        return {connection.acked_bytes, connection.window, connection.pacing_rate, connection.smoothed_rtt,
                connection.base_rtt};
    }
    bool is_possible(const Source& source, std::uint64_t most_outstanding) const {
        const TransportTraits& traits = source.context().traits();
        return source.sent() - source.acked() <= most_outstanding && timeouts < traits.max_timeouts &&
               connection.payload_bytes == traits.payload_bytes &&
               std::max(connection.smoothed_rtt, connection.base_rtt) <= sim::max_time;
    }

    void fields(Fields& field) {
        field("window", connection.window);
        field("ssthresh", connection.threshold);
        field("pacing_rate", connection.pacing_rate);
        field.time("control_timer", connection.timer);
        field("tag", connection.note);
        field("payload_bytes", connection.payload_bytes);
        field("acked_bytes", connection.acked_bytes);
        field("sent_bytes", connection.sent_bytes);
        field.time("smoothed_rtt", connection.smoothed_rtt);
        field.time("base_rtt", connection.base_rtt);
        field.finite("idle_time", connection.idle_time);
        field("line_rate", connection.line_rate);
        field("recovering", connection.recovering);
        field("window_limited", connection.window_limited);
        field("timeouts", timeouts);
        field.time("deadline", deadline);
        field.finite("paced_until", paced_until);
        field("keeps_history", keeps_history);
        if (keeps_history) field("history", history());
    }

private:
    struct Held {
        Hold hold;
        bool had_no_window = false;
        bool had_no_rate = false;
    };
    struct History {
        std::vector<HopRecord> hops;
        DeliveryRateSampler rates;
        Held held;
    };

    static const CongestionControlType& control_type(const Source& source) { return *source.context().control_; }
    static void* control_state(Source& source) {
        return reinterpret_cast<std::byte*>(&source) + source.context().control_offset_;
    }
    History& history() { return history_.empty() ? history_.emplace_back() : history_.front(); }

    void overrule_control() {
        auto& [hold, had_no_window, had_no_rate] = history().held;
        if (hold.window_bytes != 0) {
            had_no_window |= connection.window == std::numeric_limits<double>::infinity();
            connection.window = static_cast<double>(hold.window_bytes);
        }
        if (hold.rate != BitRate{}) {
            had_no_rate |= connection.pacing_rate == 0;
            connection.pacing_rate = static_cast<double>(hold.rate.bits_per_second);
        }
    }

    void note_send(const Source& source) {
        if (control_type(source).wants_delivery_rate)
            history().rates.on_send(source.now(), source.sent() == source.acked());
    }

    void tell_with_history(Source& source, const Packet& ack, Ack& news, std::uint64_t early) {
        History& past = history();
        if (control_type(source).wants_delivery_rate) {
            const std::uint64_t delivered = connection.acked_bytes + early * connection.payload_bytes;
            news.delivery = past.rates.on_ack(source.now(), ack.sent_at, std::min(delivered, source.bytes()));
            if (source.sent() == source.packets()) past.rates.on_idle(news.bytes_in_flight);
        }
        news.hops = source.context().telemetry();
        news.previous_hops = past.hops;
        control_type(source).on_ack(control_state(source), connection, news, *source.context().control_context_);
        past.hops.assign(news.hops.begin(), news.hops.end());
    }

    /// None or one: most senders should not pay for its size.
    std::vector<History> history_;
};

}  // namespace fmsim::models
