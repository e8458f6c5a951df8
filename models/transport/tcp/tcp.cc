// TCP's keys, and its packets in a capture.
#include "models/transport/tcp/tcp.h"

namespace fmsim::models {
namespace {

/// A control that is ECN-capable unasked, as DCTCP is, is made for marks and is another algorithm without them.
bool is_ecn_capable_by_default(const CongestionControlType& type) {
    std::vector<std::uint64_t> state(type.state.bytes / sizeof(std::uint64_t) + 1);
    type.construct(state.data(), Settings(type.keys, {}));
    const bool capable = type.ecn_capable(state.data());
    type.state.destroy(state.data());
    return capable;
}

/// Linux with its default settings. It paces only a control that asks for it, unless the host's queue is `fq`.
Preset linux_preset() {
    const Value on{1}, as_linux = Value::word("linux");
    return {"linux",
            {{"rack", on},
             {"tail_loss_probe", on},
             {"prr", on},
             {"undo", on},
             {"delayed_ack", on},
             {"quick_ack", on},
             {"pacing", {0}},
             {"pacing_bursts", on},
             {"restart_after_idle", on},
             {"window_validation", on},
             {"small_queues", on},
             {"timer", as_linux},
             {"newreno.growth", as_linux},
             {"dctcp.growth", as_linux},
             {"cubic.growth", as_linux},
             {"cubic.hystart", on}}};
}

Refinements read_refinements(const Settings& settings) {
    // As in Linux, a connection without SACK falls back on NewReno's recovery.
    return {.rack = settings.flag("rack") && settings.flag("sack"),
            .tail_loss_probe = settings.flag("tail_loss_probe") && settings.flag("sack"),
            .prr = settings.flag("prr"),
            .undo = settings.flag("undo"),
            .pacing = settings.flag("pacing"),
            .pacing_bursts = settings.flag("pacing_bursts"),
            .restart_after_idle = settings.flag("restart_after_idle"),
            .window_validation = settings.flag("window_validation"),
            .small_queues = settings.flag("small_queues"),
            .linux_timer = settings.word("timer") == "linux"};
}

}  // namespace

std::vector<Preset> Tcp::presets() { return {linux_preset()}; }

std::vector<Key> Tcp::keys() {
    constexpr double most_counted = 1'000'000;
    return {{"mss", Unit::size, {1460}, 1, max_payload_bytes},
            {"initial_cwnd", Unit::integer, {10}, 1, most_counted},
            {"min_rto", Unit::time, {200e9}, 1},
            {"sack", Unit::flag, {1}},
            {"delayed_ack", Unit::flag, {0}},
            {"handshake", Unit::flag, {1}},
            {"window", Unit::size, {0}},
            {"max_timeouts", Unit::integer, {15}, 1, most_counted},
            {"rack", Unit::flag, {0}},
            {"tail_loss_probe", Unit::flag, {0}},
            {"prr", Unit::flag, {0}},
            {"undo", Unit::flag, {0}},
            {"quick_ack", Unit::flag, {0}},
            {"pacing", Unit::flag, {0}},
            {"pacing_bursts", Unit::flag, {0}},
            {"restart_after_idle", Unit::flag, {0}},
            {"window_validation", Unit::flag, {0}},
            {"small_queues", Unit::flag, {0}},
            Key::choice("timer", {"rfc", "linux"})};
}

Tcp::Tcp(const Settings& settings, const ChosenControl& control)
    : traits_{.payload_bytes = static_cast<std::uint32_t>(settings.count("mss")),
              .header_bytes = header_bytes,
              .ack_bytes = header_bytes,
              .has_handshake = settings.flag("handshake"),
              .window_bytes = settings.count("window"),
              .max_timeouts = static_cast<std::uint32_t>(settings.count("max_timeouts")),
              .ecn_capable = control.type.ecn_capable(control.state),
              .wants_telemetry = control.type.wants_telemetry},
      most_outstanding_(most_outstanding_packets(traits_.window_bytes, traits_.payload_bytes)),
      min_rto_(settings.time("min_rto")),
      initial_cwnd_(static_cast<std::uint32_t>(settings.count("initial_cwnd"))),
      sack_(settings.flag("sack")),
      delayed_ack_(settings.flag("delayed_ack")),
      quick_ack_(settings.flag("quick_ack")),
      uses_(read_refinements(settings)) {
    if (traits_.ecn_capable && is_ecn_capable_by_default(control.type)) traits_.default_marks = DefaultMarks::threshold;
}

/// RFC 9293. Both initial sequence numbers are 0.
std::string Tcp::capture(const Packet& packet, const CapturedMessage& message) const {
    constexpr std::uint8_t protocol = 6;
    constexpr unsigned syn_bit = 0x02, ack_bit = 0x10, ece_bit = 0x40;
    const bool from_sender = !packet.is_reply(), opens = packet.type() == syn, acknowledges = !(opens && from_sender);
    const std::uint64_t offset = message.first_byte + message.bytes_before(packet.sequence, traits_.payload_bytes);

    IpPacket out(packet, protocol);
    out.put(from_sender ? IpPacket::sender_port(packet) : IpPacket::receiver_port(packet), 2);
    out.put(from_sender ? IpPacket::receiver_port(packet) : IpPacket::sender_port(packet), 2);
    out.put(opens ? 0 : 1 + (from_sender ? offset : 0), 4);
    out.put(acknowledges ? 1 + (from_sender || opens ? 0 : offset) : 0, 4);
    out.put(0x50, 1);
    out.put((opens ? syn_bit : 0) | (acknowledges ? ack_bit : 0) | (packet.has(flag::ecn_echo) ? ece_bit : 0), 1);
    out.put(0xffff, 2);
    out.put(0, 4);
    out.put_zeros(packet.has_payload() ? packet.bytes - header_bytes : 0);
    out.finish();
    out.set_segment_checksum(16);
    return std::move(out.bytes);
}

}  // namespace fmsim::models
