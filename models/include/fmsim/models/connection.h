// The two ends of a connection, as its transport sees them. docs/transports.md shows how to write one.
#pragma once

#include <fmsim/models/congestion_control.h>
#include <fmsim/models/packet.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <stdexcept>

namespace fmsim::models {

class Connections;
class PersistentConnections;
class Source;
class Sink;

/// Which marks a transport's data gets where the scenario configures none.
enum class DefaultMarks : std::uint8_t {
    none,
    threshold,
    ramp,
    /// A ramp in proportion to the network's round trip. It takes the place of the other in the transport's class.
    round_trip,
};

/// What the rest of fmsim needs to know of a transport: for ideal times, pause headroom, marks and results.
struct TransportTraits {
    std::uint32_t payload_bytes = 1000;  ///< Of a full data packet.
    std::uint32_t header_bytes = 0;      ///< Of a data packet.
    std::uint32_t ack_bytes = 0;         ///< 0 if the receiver never answers.
    bool has_handshake = false;          ///< Data waits for a round trip of bare headers.
    /// Of payload, for a stream at a constant rate. A stream has no completion time, and cannot give up.
    BitRate stream_rate = {};
    std::uint64_t window_bytes = 0;  ///< A cap on what is in flight, if it has one.
    std::uint32_t max_timeouts = 0;  ///< Named where a sender gives up.
    bool ecn_capable = false;
    DefaultMarks default_marks = DefaultMarks::none;
    bool wants_telemetry = false;
    bool varies_entropy = false;
    /// It was told to take each packet out of order for a loss, whatever the network does.
    bool needs_order = false;
    /// What TransportContext::network_rtt and marks by the round trip go by; 0 to have it worked out.
    Time network_rtt = {};
    /// With marks by the round trip: whether the last switch on the way marks too.
    bool wants_last_hop_marks = true;
    /// Its control packets go ahead of data in any network.
    bool needs_control_queue = false;

    bool has_ramp() const { return default_marks == DefaultMarks::ramp || default_marks == DefaultMarks::round_trip; }
    bool is_stream() const { return stream_rate != BitRate{}; }
    std::uint32_t full_packet_bytes() const { return payload_bytes + header_bytes; }
    std::uint32_t largest_packet_bytes() const { return std::max(full_packet_bytes(), small_packet_bytes); }
    friend bool operator==(const TransportTraits&, const TransportTraits&) = default;
};

/// What a driver has fixed of a sender, in place of its congestion control. 0 leaves that one to the control.
struct Hold {
    std::uint64_t window_bytes = 0;
    BitRate rate = {};  ///< Of pacing.
    friend bool operator==(const Hold&, const Hold&) = default;
};

/// A connection's way when it opens.
struct Route {
    Time base_rtt =
        sim::never;     ///< Of a full packet and its acknowledgement, with empty queues; `never` without a way.
    BitRate line_rate;  ///< Of the first link.
    BitRate least_rate;
    Hold hold = {};
    /// The peer has opened the connection, and this is its other direction: there is no handshake.
    bool is_way_back = false;
};

/// The link on which a NIC gives a sender its turn.
struct Turn {
    BitRate rate;
    std::uint32_t overhead_bytes;
};

/// What a packet can carry beside its fixed fields, such as SACK blocks. It adds no bytes on the wire.
inline constexpr std::size_t max_option_bytes = 64;

/// The node at which a transport's hook runs. Source and Sink are the easier ways to use it.
class TransportContext : public Context {
public:
    const TransportTraits& traits() const { return traits_; }
    /// Whether the network's load balancer reorders packets.
    bool is_reordered() const { return is_reordered_; }
    /// Whether any of its switches trims.
    virtual bool switches_trim() const = 0;
    /// Of a full packet and its acknowledgement between the two nodes that are farthest apart, as the run starts.
    virtual Time network_rtt() = 0;

    /// Sends a packet from this node at once: it waits in the port's queue, or is dropped if that is full.
    virtual void send(const Packet& packet) = 0;
    /// Calls the transport's on_host_timer here at that time, once for each call of this.
    virtual void set_host_timer(Time at) = 0;
    /// Of the node's first link, as it is now.
    virtual Turn host_link() const = 0;

    /// What the packet that has just arrived carries, until the hook returns or replies.
    template <class T>
    std::span<const T> options(const Packet& arrived) const {
        if (!arrived.extension) return {};
        const std::span<const std::byte> bytes = option_bytes();
        return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
    }
    virtual std::span<const HopRecord> telemetry() const = 0;

    virtual ~TransportContext() = default;

protected:
    Packet make_packet(std::uint32_t connection, NodeId from, NodeId to, std::uint8_t kind, std::uint32_t bytes) const {
        return {.connection = connection,
                .source = from,
                .destination = to,
                .sent_at = now(),
                .ingress = Packet::pushed,
                .bytes = static_cast<std::uint16_t>(bytes),
                .kind = static_cast<std::uint8_t>(kind | class_bits_)};
    }
    void check_packet(std::uint8_t type, std::uint32_t bytes) const {
        if (type >= Packet::types || bytes - 1 >= largest_packet_bytes_) [[unlikely]]
            throw std::logic_error("a transport made a packet of a type above 7, or larger than its data");
    }

    virtual std::span<const std::byte> option_bytes() const = 0;
    /// These three are for connections that persist.
    virtual std::uint64_t bytes_in(const Source& source, std::uint64_t count) const = 0;
    virtual std::uint32_t payload_of(const Source& source, std::uint64_t number) const = 0;
    virtual bool ends_message(const Packet& arrived) const = 0;
    virtual void send_from(const Source& source, const Packet& packet, std::span<const std::byte> options) = 0;
    virtual void send_from(const Packet& packet, std::span<const std::byte> options, bool is_answer) = 0;
    virtual bool request_turn(Source& source, Time from) = 0;
    virtual void advance_turn(const Source& source, Time from) = 0;
    virtual bool wait_for_room(Source& source) = 0;
    virtual Time send_in_turn(const Source& source, Packet packet) = 0;
    virtual bool is_paused(const Source& source) const = 0;
    virtual void set_timer(const Source& source) = 0;
    virtual void note_timeout(Source& source) = 0;
    virtual void set_timer(const Sink& sink, Time at) = 0;
    virtual void* receiver_state(Sink& sink) = 0;
    virtual void drop_receiver_state(Sink& sink) = 0;
    virtual void* host_state() = 0;

    TransportTraits traits_;
    std::uint32_t largest_packet_bytes_ = 0;
    std::uint8_t class_bits_ = 0;
    std::uint8_t data_flags_ = 0;
    bool is_reordered_ = false;
    /// For a transport with a congestion control. Its state lies so many bytes after the start of a Source.
    const CongestionControlType* control_ = nullptr;
    Context* control_context_ = nullptr;
    std::size_t control_offset_ = 0;

    friend class Source;
    friend class Sink;
    friend struct ControlledSender;
    template <class Receiver, class Host>
    friend class SinkOf;
};

/// A connection's sending end. Its data is `packets()` packets, numbered from 0. One that persists carries many
/// messages: its data grows, and the last packet of each message may be short.
class Source {
public:
    TransportContext& context() const { return *context_; }
    Time now() const { return context_->now(); }

    bool persists() const { return persists_; }
    /// Whether all is acknowledged, and no more can come.
    bool is_done() const { return acked_ == packets_ && !persists_; }

    /// Of an endless flow, both are more than can ever be sent.
    std::uint64_t bytes() const { return bytes_; }
    std::uint64_t packets() const { return packets_; }
    /// One past the highest packet sent.
    std::uint64_t sent() const { return sent_; }
    std::uint64_t acked() const { return acked_; }
    /// The payload of the first `count` packets.
    std::uint64_t bytes_in(std::uint64_t count) const {
        if (persists_) {
            if (count - stretch().first > stretch().full_packets) return context_->bytes_in(*this, count);
            return std::min(count * context_->traits_.payload_bytes - stretch().missing_bytes, bytes_);
        }
        return std::min(count * context_->traits_.payload_bytes, bytes_);
    }

    /// Makes a data packet, and counts it as sent. One below sent() is a retransmission.
    [[gnu::always_inline]] Packet data(std::uint64_t number) {
        const std::uint32_t bytes = payload_of(number) + context_->traits_.header_bytes;
        Packet packet = context_->make_packet(connection_, from_, to_, 0, bytes);
        packet.sequence = number;
        packet.flags = context_->data_flags_;
        active_at_ = packet.sent_at;
        ++sent_packets_;
        if (number < sent_) {
            ++retransmits_;
            packet.flags |= flag::retransmitted;
        } else {
            sent_ = number + 1;
        }
        return packet;
    }
    /// Makes a packet without payload, of a type from 1 to 7.
    Packet packet(std::uint8_t type, std::uint32_t bytes) {
        context_->check_packet(type == 0 ? Packet::types : type, bytes);
        note_activity();
        return context_->make_packet(connection_, from_, to_, type, bytes);
    }

    /// Pushes a packet into the port's queue.
    void send(const Packet& packet) const {
        if (needs_introduction_ || may_need_label(packet)) [[unlikely]]
            return context_->send_from(*this, packet, {});
        context_->send(packet);
    }
    template <class T>
    void send(const Packet& packet, std::span<const T> options) const {
        context_->send_from(*this, packet, std::as_bytes(options));
    }

    /// Asks the NIC to call on_turn once, when the link is free and not paused, and no sooner than `from`. The sender
    /// that has been due longest goes first. Returns false if the node has no way to the receiver.
    bool request_turn(Time from) { return nic_ || context_->request_turn(*this, from); }
    /// Moves the turn that it waits for, if any, to `from` if that is earlier.
    void advance_turn(Time from) const {
        if (nic_) context_->advance_turn(*this, std::max(from, now()));
    }
    /// For a transport that pushes. If the host's queue has no room for a full packet, or other senders wait for the
    /// NIC, this asks for a turn and returns true. A node that forwards shares its queues with others, and never waits.
    bool wait_for_room() { return nic_ || (at_host_ && context_->wait_for_room(*this)); }
    bool waits_for_turn() const { return nic_ != 0; }
    /// Whether it waits at a NIC that PFC has paused.
    bool is_paused() const { return nic_ && context_->is_paused(*this); }
    /// Only in on_turn. The packet is never dropped at its own host. Returns when it will have left, if it need not
    /// wait.
    Time send_in_turn(const Packet& packet) const { return context_->send_in_turn(*this, packet); }

    /// Asks for on_timer at `due`, unless an earlier call is pending. So moving a deadline later costs nothing: look at
    /// it in on_timer, and ask again.
    void set_timer(Time due) {
        if (due >= timer_at_) return;
        timer_at_ = std::max(due, now());
        context_->set_timer(*this);
    }

    /// So many packets are now known to have arrived. If the connection persists, they must be the first so many.
    void acknowledge(std::uint64_t count) { acked_ = count; }
    /// Ends the connection once the hook returns. Unless all is acknowledged, the sender has given up. One that
    /// persists stays open if all is.
    void close() { is_closed_ = !persists_ || acked_ < packets_; }

    /// These two tell when the sender was only waiting for a timer, which does not count as load on the network.
    void note_activity() { active_at_ = now(); }
    void note_timeout() { context_->note_timeout(*this); }
    /// When it last made a packet or noted activity.
    Time active_at() const { return active_at_; }

private:
    friend class Connections;
    friend class PersistentConnections;
    friend class TransportHost;

    /// What lets a persistent connection pass most packets of the message that it is sending without a call. It lies
    /// just before the Source, so that other connections do not pay for it.
    struct Stretch {
        /// The message's packets but its last.
        std::uint64_t first = 0;
        std::uint64_t full_packets = 0;
        /// What the short packets before them lack.
        std::uint64_t missing_bytes = 0;
        /// fmsim has to look again at the packet of this number, and when so many are acknowledged.
        std::uint64_t next_labelled = 0;
        std::uint64_t next_acked = 0;
    };
    const Stretch& stretch() const { return reinterpret_cast<const Stretch*>(this)[-1]; }
    Stretch& stretch() { return reinterpret_cast<Stretch*>(this)[-1]; }

    std::uint32_t payload_of(std::uint64_t number) const {
        const std::uint32_t full = context_->traits_.payload_bytes;
        if (!persists_) return static_cast<std::uint32_t>(std::min<std::uint64_t>(full, bytes_ - number * full));
        return number - stretch().first < stretch().full_packets ? full : context_->payload_of(*this, number);
    }
    bool may_need_label(const Packet& packet) const {
        return persists_ && (packet.sequence >= stretch().next_labelled || packet.has(flag::retransmitted));
    }
    bool has_left_stretch() const {
        return persists_ && (sent_ > stretch().next_labelled || acked_ >= stretch().next_acked);
    }

    TransportContext* context_ = nullptr;
    std::uint64_t bytes_ = 0;
    std::uint64_t packets_ = 0;
    std::uint64_t sent_ = 0;
    std::uint64_t acked_ = 0;
    std::uint64_t sent_packets_ = 0;
    std::uint64_t retransmits_ = 0;
    /// When the earliest of its timer events comes. Any others do nothing.
    Time timer_at_ = sim::never;
    Time active_at_{};
    /// Its start, or its last timeout.
    Time busy_since_{};
    std::uint32_t connection_ = 0;
    /// In the rank's table of flows.
    std::uint32_t index_ = 0;
    NodeId from_ = 0;
    NodeId to_ = 0;
    /// The NIC at which it waits for a turn, or 0.
    std::uint32_t nic_ = 0;
    /// Its receiver may not know of the connection yet.
    bool needs_introduction_ = false;
    bool at_host_ = false;
    bool is_closed_ = false;
    bool persists_ = false;
};

/// How far a connection's receiver has come. It lasts longer than the transport's own state.
struct SinkProgress {
    std::uint64_t received = 0;
    std::uint64_t packets = 0;
    /// fmsim's numbers for the transport's state, which is 0 if there is none, and for the transport.
    std::uint32_t state = 0;
    std::uint32_t transport = 0;
};

/// A connection's receiving end, for the length of one hook.
class Sink {
public:
    Sink(TransportContext& context, SinkProgress& progress, std::uint32_t connection, NodeId from, NodeId to)
        : context_(context), progress_(progress), connection_(connection), from_(from), to_(to) {}

    TransportContext& context() const { return context_; }
    Time now() const { return context_.now(); }

    /// A connection that persists counts as endless here, and is never complete.
    std::uint64_t packets() const { return progress_.packets; }
    std::uint64_t received() const { return progress_.received; }
    bool is_complete() const { return received() == packets(); }
    /// Whether the packet that has arrived leaves the sender with nothing more of its message to send.
    bool ends_message(const Packet& arrived) const {
        return is_complete() || (arrived.extension && context_.ends_message(arrived));
    }
    /// So many packets can be handed on. With the last, the message has arrived.
    void set_received(std::uint64_t count) { progress_.received = count; }

    /// Makes a packet for the sender, of a type from 0 to 7.
    Packet packet(std::uint8_t type, std::uint32_t bytes) const {
        context_.check_packet(type, bytes);
        return context_.make_packet(connection_, to_, from_, type | Packet::reply_bit, bytes);
    }
    /// The same, with the `sent_at`, `tag`, ECN mark and `retransmitted` of a packet that has arrived.
    [[gnu::always_inline]] Packet answer(const Packet& arrived, std::uint8_t type, std::uint32_t bytes) const {
        Packet answer = packet(type, bytes);
        answer.sent_at = arrived.sent_at;
        answer.tag = arrived.tag;
        answer.flags = static_cast<std::uint8_t>((arrived.flags & flag::retransmitted) |
                                                 (arrived.has(flag::marked) ? flag::ecn_echo : 0));
        return answer;
    }

    void send(const Packet& packet) const { context_.send(packet); }
    /// Sends `answer` with the telemetry that `arrived` has gathered.
    void reply(const Packet& arrived, const Packet& answer) const {
        if (!arrived.has(flag::wants_telemetry)) return context_.send(answer);
        context_.send_from(answer, {}, true);
    }
    template <class T>
    void reply(const Packet& arrived, const Packet& answer, std::span<const T> options) const {
        context_.send_from(answer, std::as_bytes(options), arrived.has(flag::wants_telemetry));
    }

    /// Calls the transport's on_receiver_timer at that time, once for each call of this.
    void set_timer(Time at) const { context_.set_timer(*this, at); }

    bool has_state() const { return progress_.state != 0; }
    /// Frees the state. Do so when the connection needs it no more.
    void drop_state() {
        if (has_state()) context_.drop_receiver_state(*this);
    }

private:
    friend class TransportHost;

    TransportContext& context_;
    SinkProgress& progress_;
    std::uint32_t connection_;
    NodeId from_;
    NodeId to_;
};

/// A Sink with its transport's state.
template <class Receiver, class Host>
class SinkOf : public Sink {
public:
    using Sink::Sink;

    /// Made when it is first asked for, so a receiver that seldom needs any takes no memory.
    Receiver& state() { return *static_cast<Receiver*>(context().receiver_state(*this)); }
    /// What all receivers of this transport on the node share.
    Host& host() const { return *static_cast<Host*>(context().host_state()); }
};

}  // namespace fmsim::models
