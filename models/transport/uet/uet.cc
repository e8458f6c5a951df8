// Ultra Ethernet's keys, and its packets in a capture.
#include "models/transport/uet/uet.h"

#include <bit>

namespace fmsim::models::uet {
namespace {

Spraying spraying_of(const Settings& settings) {
    using enum Spraying::Kind;
    const auto entropies = static_cast<std::uint32_t>(settings.count("entropies"));
    if (!std::has_single_bit(entropies)) throw KeyError("entropies", "is not a power of two");
    const std::string_view paths = settings.word("paths");
    if (paths == "single") return {oblivious, 1};
    return {paths == "mixed" ? mixed : paths == "reps" ? reps : paths == "bitmap" ? bitmap : oblivious, entropies};
}

}  // namespace

std::vector<Key> Uet::keys() {
    return {{"credits", Unit::flag, {0}},
            Key::choice("paths", {"mixed", "reps", "bitmap", "oblivious", "single"}),
            {"entropies", Unit::integer, {64}, 1, 65'536},
            {"mtu", Unit::size, {4096}, 1, max_payload_bytes},
            {"window", Unit::size, {0}},
            Key{"ack_threshold", Unit::size, Value::word("auto"), 1}.or_words({"auto"}),
            Key{"base_rtt", Unit::time, Value::word("auto"), 1, 1e15}.or_words({"auto"}),
            Key{"timeout", Unit::time, Value::word("auto"), 1, 1e15}.or_words({"auto"}),
            {"max_timeouts", Unit::integer, {20}, 1, 1'000'000}};
}

Uet::Uet(const Settings& settings, const ChosenControl& control)
    : spraying_(spraying_of(settings)),
      ack_threshold_(settings.count("ack_threshold")),
      timeout_(settings.time("timeout")),
      has_credits_(settings.flag("credits")) {
    if (const std::optional<CreditPolicy> policy = control.type.credit_policy(control.state)) {
        has_credits_ = true;
        backs_off_ = policy->backs_off;
        least_share_ = policy->least_share;
    }
    traits_ = {.payload_bytes = static_cast<std::uint32_t>(settings.count("mtu")),
               .header_bytes = header_bytes,
               .ack_bytes = header_bytes,
               .window_bytes = settings.count("window"),
               .max_timeouts = static_cast<std::uint32_t>(settings.count("max_timeouts")),
               .ecn_capable = true,
               .default_marks = DefaultMarks::round_trip,
               .wants_telemetry = control.type.wants_telemetry,
               .varies_entropy = spraying_.entropies > 1,
               .network_rtt = settings.time("base_rtt"),
               .wants_last_hop_marks = !has_credits_,
               .needs_control_queue = true};
    most_outstanding_packets(traits_.window_bytes, traits_.payload_bytes);
}

/// The packet delivery sublayer's header in UDP, whose source port carries the entropy. No semantic header follows.
std::string Uet::capture(const Packet& packet, const CapturedMessage&) const {
    constexpr std::uint16_t udp_port = 4793, first_source_port = 49'152;
    constexpr std::uint32_t request_type = 2, ack_type = 7, nack_type = 10, control_type = 11;
    constexpr std::uint32_t probe_control = 6, credit_control = 7, credit_request_control = 8;
    const bool is_reply = packet.is_reply();
    const bool is_ack = is_reply && packet.type() == reply::ack, is_nack = is_reply && packet.type() == reply::nack;
    const bool is_control = !is_ack && !is_nack && packet.type() != 0;
    const bool is_credit = is_reply && is_control;
    const std::uint32_t type = is_ack ? ack_type : is_nack ? nack_type : is_control ? control_type : request_type;
    const std::uint32_t subtype = !is_control                        ? 0
                                  : is_credit                        ? credit_control
                                  : packet.type() == request::credit ? credit_request_control
                                                                     : probe_control;

    IpPacket out(packet, IpPacket::udp);
    out.put(first_source_port + packet.entropy % (65'536 - first_source_port), 2);
    out.put(udp_port, 2);
    out.put(0, 4);
    out.put(type << 11 | subtype << 7 | (is_reply && packet.has(flag::ecn_echo) ? 0x20 : 0) |
                (packet.has(flag::retransmitted) ? 0x10 : 0) |
                (!is_reply && Request::wants_answer_in(packet.tag) ? 0x08 : 0),
            2);
    // A NACK's code is 1 for a trim, and 2 for one at the last hop.
    out.put(is_nack ? 1 + packet.tag : 0, 1);
    out.put(0, 1);
    // An ACK names the last packet that has arrived in order.
    out.put(is_credit ? 0 : packet.sequence - is_ack, 4);
    out.put(packet.connection, 2);
    out.put(packet.connection, 2);
    if (is_control) out.put(is_credit ? packet.sequence << 8 : packet.tag >> 1 & 0xffffff, 4);
    out.put_zeros(std::max<std::size_t>(packet.bytes, out.bytes.size()) - out.bytes.size());
    out.finish();
    return std::move(out.bytes);
}

}  // namespace fmsim::models::uet
