#include "models/transports/endpoints.h"

#include <limits>

namespace fmsim::models {

FlowSample Sender::sample() const {
    const auto finite = [](double value) { return value > 0 && value < 1e18 ? static_cast<std::uint64_t>(value) : 0; };
    return {.window_bytes = finite(connection.window),
            .pacing_rate = {finite(connection.pacing_rate)},
            .rtt = connection.smoothed_rtt == Time{} ? sim::never : connection.smoothed_rtt,
            .acked_bytes = connection.acked_bytes};
}

void Senders::open(Sender& sender, FlowIndex flow) {
    const FlowSpec& spec = flows.spec(flow);
    const Transport& transport = flows.transport(flow);
    const Time base_rtt = flows.source(flow).base_rtt;
    sender = {.control = transport.control->make_state(memory_),
              .transport = &transport,
              .flow = flow,
              .label = flows.label(flow),
              .to = spec.to,
              .bytes = spec.bytes ? spec.bytes : std::numeric_limits<std::uint64_t>::max(),
              .packets = transport.packets_in(spec.bytes),
              .busy_since = site.now(),
              .active_at = site.now()};
    sender.connection.window = sender.connection.threshold = std::numeric_limits<double>::infinity();
    sender.connection.payload_bytes = transport.payload_bytes;
    sender.connection.base_rtt = base_rtt == sim::never ? Time{} : base_rtt;
}

bool Senders::count_timeout(Sender& sender) {
    activity.add(sender.busy_period(site.now()));
    sender.busy_since = site.now();
    return ++sender.timeouts >= sender.transport->max_timeouts;
}

void Senders::close(Sender& sender) {
    activity.add({sender.busy_since, site.now()});
    sender.transport->control->free_state(memory_, sender.control);
    SourceRecord& record = flows.source(sender.flow);
    record.sender = 0;
    record.ended = site.now();
    record.acked_packets = sender.acked;
    ideal_times.revise(sender.flow);
    if (sender.acked == sender.packets) {
        launcher.acknowledged(sender.flow);
    } else {
        launcher.gave_up(sender.flow);
    }
}

void Senders::introduce(const Sender& sender, Event& packet) {
    Extension& news = site.extend(packet);
    news.transport = flows.spec(sender.flow).transport;
    news.transfer_bytes = sender.bytes;
    news.tag = flows.tag(sender.flow);
}

void Senders::set_timer(Sender& sender, Time due) {
    sender.timer_at = std::max(due, site.now());
    site.remind(Kind::sender_timer, sender.timer_at).flow = sender.label;
    ++site.sender_timers;
}

bool Senders::accept_timer(Sender& sender) {
    if (sender.timer_at != site.now()) return false;
    sender.timer_at = sim::never;
    if (sender.connection.timer <= site.now()) {
        sender.connection.timer = sim::never;
        tell_control(sender, &CongestionControlType::on_timer);
        // A timer set for now would hold simulated time still.
        sender.connection.timer = std::max(sender.connection.timer, site.now() + Time{1});
    }
    return true;
}

void Senders::archive_sender(Archive& archive, Sender& sender) {
    Connection& connection = sender.connection;
    archive("window", connection.window);
    archive("threshold", connection.threshold);
    archive("pacing_rate", connection.pacing_rate);
    archive("control_timer", connection.timer);
    archive("note", connection.note);
    archive("acked_bytes", connection.acked_bytes);
    archive("sent_bytes", connection.sent_bytes);
    archive("smoothed_rtt", connection.smoothed_rtt);
    archive("base_rtt", connection.base_rtt);
    archive("line_rate", connection.line_rate);
    archive("recovering", connection.recovering);
    archive("window_limited", connection.window_limited);
    archive("timeouts", sender.timeouts);
    archive("acked", sender.acked);
    archive("sent", sender.sent);
    archive("deadline", sender.deadline);
    archive("timer_at", sender.timer_at);
    archive.finite("paced_until", sender.paced_until);
    archive.finite("busy_since", sender.busy_since);
    archive.finite("active_at", sender.active_at);
    archive("heard", sender.heard);
    archive.require(sender.acked <= sender.sent && sender.sent <= sender.packets &&
                    sender.sent - sender.acked <= sender.transport->most_outstanding_packets &&
                    sender.timeouts < sender.transport->max_timeouts &&
                    std::max(connection.smoothed_rtt, connection.base_rtt) <= sim::max_time);
    archive.group("control", [&] { archive.model(sender.model(), sender.control); });
}

}  // namespace fmsim::models
