// A plugin with a whole transport: NDP, after Handley et al., "Re-architecting datacenter networks and stacks for low
// latency and high performance" (SIGCOMM 2017).
//
//     fmsim run ndp.yaml --plugin ./ndp.so
//
// A sender starts at line rate and sprays its packets over all paths. A switch that has no room trims a packet to its
// header, so the receiver hears of every packet. After the first window, the sender sends only when the receiver pulls,
// and each host paces its pulls to the rate of its link.
//
// It leaves out the paper's return-to-sender, its priorities among pulls, and its scores for paths. Nothing here is
// about ranks or checkpoints: fmsim saves the three structs of state by itself.
#include <fmsim/models/range_set.h>
#include <fmsim/models/registry.h>
#include <fmsim/models/wire_time.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

namespace {

using namespace fmsim::models;
using fmsim::sim::never;

/// At the sender, for each connection.
struct NdpSender {
    RangeSet acked;
    /// Sent, and neither acknowledged nor reported as trimmed.
    std::set<std::uint64_t> in_flight;
    std::deque<std::uint64_t> to_resend;
    std::uint32_t first_window = 0;
    /// The highest pull number seen. Pulls count up, so one that is lost or overtaken does no harm.
    std::uint64_t pulls = 0;
    /// How many packets it may still send.
    std::uint64_t credit = 0;
    Time timeout{};
    Time deadline = never;
    std::uint32_t timeouts_in_a_row = 0;
};

/// At the receiver, for each connection that is under way.
struct NdpReceiver {
    RangeSet arrived;
    std::uint64_t trimmed = 0;
    std::uint64_t pulls = 0;
};

/// The pulls that one connection is owed: those after `packet`'s number, up to `last`.
struct OwedPulls {
    Packet packet;
    std::uint64_t last = 0;
};

/// At each host, for all the connections that it receives.
struct NdpHost {
    /// By place_in_turn. They are served in turn.
    std::map<std::uint64_t, OwedPulls> owed;
    std::uint64_t last_served = 0;
    /// A timer is pending, for the moment at which the next pull may leave.
    bool is_pacing = false;
    /// What short packets have left unused of their pulls.
    std::uint32_t spare_bytes = 0;
};

class Ndp : public Transport<NdpSender, NdpReceiver, NdpHost> {
public:
    static constexpr const char* name = "ndp";
    static std::vector<Key> keys() {
        return {{"mtu", Unit::size, {8936}, 1, max_payload_bytes},
                // In packets. `auto` fills the route for one round trip.
                Key{"first_window", Unit::integer, Value::word("auto"), 1, 1e6}.or_words({"auto"}),
                {"timeout", Unit::time, {1e9}, 1e3, 1e15},
                {"max_timeouts", Unit::integer, {15}, 1, 1000}};
    }
    static std::vector<std::string> counters() { return {"nacks", "pulls"}; }

    explicit Ndp(const Settings& settings)
        : payload_bytes_(static_cast<std::uint32_t>(settings.count("mtu"))),
          first_window_(static_cast<std::uint32_t>(settings.count("first_window"))),
          max_timeouts_(static_cast<std::uint32_t>(settings.count("max_timeouts"))),
          least_timeout_(settings.time("timeout")) {}

    TransportTraits traits() const {
        return {.payload_bytes = payload_bytes_,
                .header_bytes = header_bytes,
                .ack_bytes = header_bytes,
                .max_timeouts = max_timeouts_,
                .varies_entropy = true};
    }

    // The sender.

    void on_start(Sender& sender, Source& source, const Route& route) const {
        const Time round_trip = route.base_rtt == never ? Time{} : route.base_rtt;
        const double pipe = bytes_in(round_trip, route.least_rate) / (payload_bytes_ + header_bytes);
        const std::uint64_t wanted =
            first_window_ ? first_window_ : static_cast<std::uint64_t>(std::min(pipe, 1e6)) + 2;
        sender.first_window =
            static_cast<std::uint32_t>(source.persists() ? wanted : std::min(wanted, source.packets()));
        sender.credit = sender.first_window;
        sender.timeout = std::max(least_timeout_, 3 * round_trip);
        wait_for_answer(sender, source);
        offer(sender, source);
    }

    /// The next message of a collective. The pulls for the last one's final packets are the credit that it starts with.
    void on_data(Sender& sender, Source& source) const {
        if (sender.deadline == never) wait_for_answer(sender, source);
        offer(sender, source);
    }

    /// The NIC calls this when the link is free, so a host never drops its own packets.
    void on_turn(Sender& sender, Source& source, const Turn&) const {
        if (!can_send(sender, source)) return;
        const std::uint64_t number = sender.to_resend.empty() ? source.sent() : sender.to_resend.front();
        if (!sender.to_resend.empty()) sender.to_resend.pop_front();
        --sender.credit;
        sender.in_flight.insert(number);
        Packet packet = source.data(number);
        packet.tag = sender.first_window;
        packet.entropy = any_path(source.context());
        source.send_in_turn(packet);
        offer(sender, source);
    }

    void on_reply(Sender& sender, Source& source, const Packet& reply) const {
        if (reply.type() == pull) {
            sender.credit += std::max(reply.sequence, sender.pulls) - sender.pulls;
            sender.pulls = std::max(reply.sequence, sender.pulls);
        } else if (reply.type() == nack) {
            if (sender.in_flight.erase(reply.sequence)) sender.to_resend.push_back(reply.sequence);
        } else {
            sender.in_flight.erase(reply.sequence);
            sender.acked.add({reply.sequence, reply.sequence + 1});
            source.acknowledge(sender.acked.first_gap(0));
            if (source.is_done()) return source.close();
        }
        sender.timeouts_in_a_row = 0;
        wait_for_answer(sender, source);
        offer(sender, source);
    }

    /// Trimming tells of every loss in a queue. The timer is for what a link corrupts, or loses when it fails.
    void on_timer(Sender& sender, Source& source) const {
        if (source.now() < sender.deadline) return source.set_timer(sender.deadline);
        if (!source.waits_for_turn()) {
            source.note_timeout();
            if (++sender.timeouts_in_a_row == max_timeouts_) return source.close();
            // With nothing in flight it was the last pull that got lost, and one packet brings another.
            sender.credit += std::max<std::size_t>(sender.in_flight.size(), 1);
            sender.to_resend.insert(sender.to_resend.end(), sender.in_flight.begin(), sender.in_flight.end());
            sender.in_flight.clear();
        }
        wait_for_answer(sender, source);
        offer(sender, source);
    }

    // The receiver.

    void on_packet(Sink& sink, const Packet& packet) const {
        const bool is_whole = packet.has_payload() || sink.is_complete();
        Packet answer = as_control(sink.answer(packet, is_whole ? ack : nack, header_bytes), sink.context());
        answer.sequence = packet.sequence;
        sink.send(answer);
        if (sink.is_complete()) return;

        Receiver& receiver = sink.state();
        if (is_whole) {
            receiver.arrived.add({packet.sequence, packet.sequence + 1});
            sink.set_received(receiver.arrived.first_gap(0));
            if (sink.host().is_pacing) sink.host().spare_bytes += payload_bytes_ + header_bytes - packet.bytes;
        } else {
            ++receiver.trimmed;
            sink.context().count(nacks_sent);
        }
        if (sink.is_complete()) {
            sink.host().owed.erase(place_in_turn(packet));
            return sink.drop_state();
        }
        // A pull for which the sender has no packet left would leave the link idle.
        const std::uint32_t first_window = packet.tag;
        if (first_window + receiver.pulls < sink.packets() + receiver.trimmed) owe_pull(sink, place_in_turn(packet));
    }

    /// One pull leaves for each full packet that the host's link can carry.
    void on_host_timer(Host& host, TransportContext& context) const {
        host.is_pacing = !host.owed.empty();
        if (!host.is_pacing) {
            host.spare_bytes = 0;
            return;
        }
        auto next = host.owed.upper_bound(host.last_served);
        if (next == host.owed.end()) next = host.owed.begin();
        auto& [key, owed] = *next;
        host.last_served = key;
        ++owed.packet.sequence;
        owed.packet.sent_at = context.now();
        context.send(as_control(owed.packet, context));
        context.count(pulls_sent);
        if (owed.packet.sequence == owed.last) host.owed.erase(next);

        const Turn link = context.host_link();
        const std::uint32_t spared = std::min(host.spare_bytes, payload_bytes_);
        host.spare_bytes -= spared;
        const std::uint32_t bytes = payload_bytes_ + header_bytes + link.overhead_bytes - spared;
        context.set_host_timer(context.now() + wire_time(bytes, link.rate));
    }

private:
    static constexpr std::uint32_t header_bytes = small_packet_bytes;
    /// The types of replies.
    static constexpr std::uint8_t ack = 0, nack = 1, pull = 2;
    /// Positions in counters().
    static constexpr std::uint32_t nacks_sent = 0, pulls_sent = 1;

    static std::uint16_t any_path(Context& context) { return static_cast<std::uint16_t>(context.random().bits()); }

    /// Replies go ahead of data, and are sprayed too.
    static Packet as_control(Packet packet, Context& context) {
        packet.flags |= flag::control;
        packet.entropy = any_path(context);
        return packet;
    }

    /// Shuffles the connections. Senders with neighbouring numbers are often equally near, and were they pulled in a
    /// row, their answers would collide with those of farther senders and then leave a gap.
    static std::uint64_t place_in_turn(const Packet& packet) { return fmsim::sim::mix(packet.flow_key()); }

    static bool can_send(const Sender& sender, const Source& source) {
        return sender.credit > 0 && (!sender.to_resend.empty() || source.sent() < source.packets());
    }

    static void offer(const Sender& sender, Source& source) {
        if (can_send(sender, source)) source.request_turn(source.now());
    }

    static void wait_for_answer(Sender& sender, Source& source) {
        const Time patience = sender.timeout * (1 << std::min(sender.timeouts_in_a_row, 10U));
        sender.deadline = source.acked() == source.packets() ? never : source.now() + patience;
        source.set_timer(sender.deadline);
    }

    void owe_pull(Sink& sink, std::uint64_t connection) const {
        Host& host = sink.host();
        const auto [entry, is_new] = host.owed.try_emplace(connection);
        if (is_new) {
            entry->second.packet = sink.packet(pull, header_bytes);
            entry->second.packet.sequence = sink.state().pulls;
        }
        entry->second.last = ++sink.state().pulls;
        if (!host.is_pacing) on_host_timer(host, sink.context());
    }

    std::uint32_t payload_bytes_;
    /// 0 to fit the route.
    std::uint32_t first_window_;
    std::uint32_t max_timeouts_;
    Time least_timeout_;
};

}  // namespace

FMSIM_PLUGIN(registry) { registry.add<Ndp>(); }
