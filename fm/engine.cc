#include "fm/engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace fmsim::fm {

Endpoint::Engine::Engine(const EngineSetup& setup)
    : rank_(setup.rank),
      crowded_(setup.crowded),
      supervisor_(*setup.supervisor),
      sealer_(setup.sealer),
      report_blocked_(setup.report_blocked),
      peers_(setup.routes.size()),
      inbox_(size()),
      cause_(setup.rank) {
    peers_[rank_].counters.transport = "self";
    for (int rank = 0; rank < size(); ++rank) {
        if (rank == rank_) continue;
        Transport* transport = setup.routes[rank];
        peers_[rank].transport = transport;
        peers_[rank].max_frame_bytes = std::min(transport->max_frame_bytes(), longest_eager_bytes);
        peers_[rank].counters.transport = transport->name();
        if (std::ranges::count(transports_, transport) == 0) transports_.push_back(transport);
    }
}

void Endpoint::Engine::post(int to, const FrameHeader& header, std::span<const ByteView> parts) try {
    const bool from_user = header.kind == FrameKind::message, may_wait = from_user && !in_handler_;

    send_batch();
    Peer& peer = peers_[to];
    if (from_user && !std::exchange(peer.sent_since_barrier, true)) sent_since_barrier_.push_back(to);
    if (from_user && in_handler_) peers_[cause_].forwarded_to.insert(to);
    const Frame frame{parts, sizeof header + header.length};
    if (frame.size <= peer.max_frame_bytes && peer.backlog.empty() && peer.transport->try_send(to, frame)) {
        unflushed_ = true;
        if (from_user) batch_.open(to, peer.max_frame_bytes);
    } else if (to == rank_) {
        post_to_self(header, parts.subspan(1));
        if (may_wait && inbox_.bytes_from(rank_) > queue_limit_bytes) handle_own_flood();
        return;
    } else {
        post_later(to, Outgoing(header, parts.subspan(1)), may_wait);
    }
    if (may_wait && peer.window_is_full()) [[unlikely]]
        pace(to);
} catch (const PeerUnreachable& peer) {
    supervisor_.lose(peer);
}

void Endpoint::Engine::send_batch() {
    const auto [to, bytes] = batch_.close();
    if (bytes.empty() || peers_[to].transport->try_send(to, {{&bytes, 1}, bytes.size()})) return;
    const ByteView rest = bytes.subspan(sizeof(FrameHeader));
    post_later(to, Outgoing(header_of(bytes), {&rest, 1}), false);
}

void Endpoint::Engine::post_control(int to, FrameKind kind, int step, std::int32_t ticket) {
    const FrameHeader header{.handler = static_cast<std::uint16_t>(step), .kind = kind, .src_id = ticket};
    const ByteView part = bytes_of(header);
    ++peers_[to].others_sent;
    post(to, header, {&part, 1});
}

void Endpoint::Engine::post_to_self(const FrameHeader& header, std::span<const ByteView> pieces) {
    StoredMessage message(rank_, header);
    if (in_handler_) message.cause = cause_;
    Frame{pieces, header.length}.copy_to(message.bytes.get());
    inbox_.add(std::move(message));
}

void Endpoint::Engine::post_later(int to, Outgoing message, bool may_wait) {
    Peer& peer = peers_[to];
    if (peer.backlog.empty()) {
        if (!message.needs_clearance()) unflushed_ |= message.advance(*peer.transport, to);
        if (message.sent()) return;
        backlogged_.push_back(to);
    }
    if (!may_wait) keep_copy(message);
    peer.backlog.push_back(std::move(message));
    if (may_wait) wait_until_sent(peer);
}

void Endpoint::Engine::keep_copy(Outgoing& message) {
    message.keep_copy(cause_);
    count_backlog(cause_, static_cast<std::ptrdiff_t>(message.copied_bytes()));
}

// While a rank's messages are paused, their handlers add nothing to the backlogs.
void Endpoint::Engine::count_backlog(int cause, std::ptrdiff_t more_bytes) {
    std::size_t& bytes = peers_[cause].backlog_caused_bytes;
    bytes += more_bytes;
    inbox_.set_paused(cause, bytes > queue_limit_bytes);
}

bool Endpoint::Engine::advance_backlog(int to) {
    Peer& peer = peers_[to];
    bool moved = false;
    while (!peer.backlog.empty() && may_advance(to)) {
        Outgoing& message = peer.backlog.front();
        moved |= message.advance(*peer.transport, to);
        if (!message.sent()) break;
        if (message.cause() != any)
            count_backlog(message.cause(), -static_cast<std::ptrdiff_t>(message.copied_bytes()));
        peer.clearance = Clearance::unasked;
        peer.backlog.pop_front();
        ++peer.backlog_sent;
    }
    return moved;
}

bool Endpoint::Engine::advance_backlogs() {
    bool moved = false;
    for (const int to : backlogged_) moved |= advance_backlog(to);
    std::erase_if(backlogged_, [&](int to) { return peers_[to].backlog.empty(); });
    unflushed_ |= moved;
    return moved;
}

void Endpoint::Engine::flush_transports() {
    if (!unflushed_) return;
    send_batch();
    unflushed_ = false;
    for (Transport* transport : transports_) unflushed_ |= !transport->flush();
}

bool Endpoint::Engine::progress(std::size_t budget, Polling polling) try {
    supervisor_.check();
    ++polls_;
    const std::size_t handled_before = handled_bytes_;
    bool moved = !backlogged_.empty() && advance_backlogs();
    flush_transports();
    budget_ = budget;
    if (inbox_.can_take()) handle_stored();
    if (budget_ > 0 || polling == Polling::always) {
        const Duration polled_at = requests_to_send_.empty() ? Duration() : clock_.now();
        for (Transport* transport : transports_) moved |= transport->poll(*this);
        if (deferred_error_) std::rethrow_exception(std::exchange(deferred_error_, nullptr));
        if (inbox_.can_take()) handle_stored();
        if (!requests_to_send_.empty()) moved |= clear_next_sender(polled_at, polling);
    }
    flush_transports();
    return moved || handled_bytes_ != handled_before;
} catch (const PeerUnreachable& peer) {
    supervisor_.lose(peer);
}

void Endpoint::Engine::on_frame(int source, ByteView frame) noexcept {
    while (!frame.empty()) {
        try {
            take_message(source, frame);
        } catch (...) {
            // The transport is spared the unwinding: it finishes its poll, into the inbox.
            if (!deferred_error_) deferred_error_ = std::current_exception();
            budget_ = 0;
        }
    }
}

// Removes the message from `frame` before anything can throw.
inline void Endpoint::Engine::take_message(int source, ByteView& frame) {
    const ByteView bytes = std::exchange(frame, {});
    if (bytes.size() < sizeof(FrameHeader)) throw PeerUnreachable(source, "it sent a frame without a header");
    const FrameHeader header = header_of(bytes);
    const ByteView payload =
        bytes.subspan(sizeof header, std::min<std::size_t>(header.length, bytes.size() - sizeof header));
    frame = bytes.subspan(sizeof header + payload.size());
    if (header.kind == FrameKind::request_to_send) [[unlikely]] {
        on_request_to_send(source, header);
    } else if (header.kind == FrameKind::clear_to_send) [[unlikely]] {
        on_clear_to_send(source);
    } else if (budget_ > 0 && inbox_.may_bypass(source, header, payload)) {
        handle(source, source, header, payload.data());
    } else {
        const bool ends_message = inbox_.add(source, header, payload);
        if (header.length > longest_eager_bytes) on_long_frame(source, ends_message);
    }
}

void Endpoint::Engine::handle_stored() {
    // What handlers send to this rank meanwhile cannot keep a round from ending.
    for (std::size_t left = inbox_.size(); left > 0 && budget_ > 0 && inbox_.can_take(); --left) {
        const StoredMessage message = inbox_.take();
        if (!message.spent) handle(message.source, message.cause, message.header, message.bytes.get());
    }
}

[[gnu::always_inline]] inline void Endpoint::Engine::handle(int source, int cause, const FrameHeader& header,
                                                            const std::byte* payload) {
    if (header.kind != FrameKind::message) return handle_control(source, header);
    if (header.handler >= max_handlers || !handlers_[header.handler]) [[unlikely]]
        return handle_unset(source, header.handler);
    PeerCounters& counters = peers_[source].counters;
    ++counters.messages_received;
    counters.bytes_received += header.length;
    handled_bytes_ += sizeof header + header.length;
    budget_ -= std::min(budget_, sizeof header + header.length);

    struct HandlerScope {
        Engine& engine;
        ~HandlerScope() {
            engine.in_handler_ = false;
            engine.open_to_ = any;
        }
    } const scope{*this};
    in_handler_ = true;
    cause_ = cause;
    const ProfiledCall profiled(*this, Call::handler, source, header.length);
    Message message(envelope_of(source, header), payload);
    handlers_[header.handler](message);
    if (open_to_ != any) throw Error(ErrorCode::bad_call, "a handler returned without ending its message");
}

[[gnu::cold, gnu::noinline]] void Endpoint::Engine::handle_unset(int source, int handler) {
    ++peers_[source].others_handled;
    if (handler < max_handlers && removed_handlers_[handler]) return;
    throw Error(ErrorCode::bad_handler, fmt::format("rank {} sent a message for handler {}, which rank {} has not set",
                                                    source, handler, rank_));
}

void Endpoint::Engine::handle_control(int source, const FrameHeader& header) {
    ++peers_[source].others_handled;
    if (header.kind == FrameKind::barrier && header.handler < std::bit_width(unsigned{max_ranks})) {
        peers_[source].barrier_arrivals.push_back(static_cast<std::uint32_t>(header.src_id));
    } else if (header.kind == FrameKind::fence) {
        post_control(source, FrameKind::fence_reply);
    } else if (header.kind == FrameKind::fence_reply && awaited_fences_ > 0) {
        --awaited_fences_;
    } else if (header.kind == FrameKind::room_request) {
        on_room_request(source, header);
    } else if (header.kind == FrameKind::room_grant) {
        on_room_grant(source, header);
    } else {
        throw PeerUnreachable(source, "it sent a frame of no known kind");
    }
}

void Endpoint::Engine::linger() {
    budget_ = 0;
    // A peer that has heard that all are finished may have hung up already.
    std::erase_if(transports_, [&](Transport* transport) {
        try {
            transport->poll(*this);
            // A handler in a peer's last barrier may have sent a long message.
            if (!requests_to_send_.empty()) clear_next_sender(clock_.now(), Polling::always);
            transport->flush();
            return false;
        } catch (const PeerUnreachable&) {
            return true;
        }
    });
}

}  // namespace fmsim::fm
