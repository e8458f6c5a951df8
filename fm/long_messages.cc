// Lets the long messages for one rank take turns.
//
// A handler gets a whole message, so a receiver that took long ones from all senders at once would need memory for all
// of them. A sender therefore makes a request to send, and waits to be cleared. Both frames go past the backlog and
// the inbox, since two ranks may each wait to send to the other.
//
// A source whose messages are paused is cleared only for an urgent request: one for a message that is a copy, or has
// copies behind it. Copies are what pauses sources, so they must always drain, or two ranks could wait for each other.
#include <algorithm>
#include <utility>

#include "fm/engine.h"

namespace fmsim::fm {

bool Endpoint::Engine::try_send_at_once(int to, const FrameHeader& header) {
    const ByteView part = bytes_of(header);
    const bool sent = peers_[to].transport->try_send(to, {{&part, 1}, part.size()});
    unflushed_ |= sent;
    return sent;
}

bool Endpoint::Engine::may_advance(int to) {
    Peer& peer = peers_[to];
    const Outgoing& message = peer.backlog.front();
    if (!message.needs_clearance() || peer.clearance == Clearance::given) return true;

    const bool urgent = message.copied_bytes() > 0 || peer.backlog.size() > 1;
    const Clearance wanted = urgent ? Clearance::asked_urgently : Clearance::asked;
    if (peer.clearance < wanted && try_send_at_once(to, {.handler = urgent, .kind = FrameKind::request_to_send}))
        peer.clearance = wanted;
    return false;
}

void Endpoint::Engine::on_request_to_send(int source, const FrameHeader& request) {
    // The request became urgent while our answer was on its way.
    if (peers_[source].cleared) return;
    auto known = std::ranges::find(requests_to_send_, source, &RequestToSend::source);
    if (known == requests_to_send_.end()) known = requests_to_send_.insert(known, {source});
    known->urgent = request.handler != 0;
}

void Endpoint::Engine::on_clear_to_send(int source) {
    if (std::exchange(peers_[source].clearance, Clearance::given) == Clearance::unasked)
        throw PeerUnreachable(source, "it cleared a message that nobody wanted to send");
}

void Endpoint::Engine::on_long_frame(int source, bool ends_message) {
    if (ends_message) peers_[source].cleared = false;
    if (source != turn_) return;
    turn_moved_at_ = clock_.now();
    if (ends_message) turn_ = any;
}

bool Endpoint::Engine::clear_next_sender(Duration polled_at, Polling polling) {
    if (turn_ != any && polled_at - turn_moved_at_ < longest_idle_turn) return false;
    for (auto request = requests_to_send_.begin(); request != requests_to_send_.end(); ++request) {
        const int source = request->source;
        if (inbox_.is_paused(source) && !request->urgent && polling != Polling::always) continue;
        if (!try_send_at_once(source, {.kind = FrameKind::clear_to_send})) continue;
        requests_to_send_.erase(request);
        peers_[source].cleared = true;
        turn_ = source;
        turn_moved_at_ = clock_.now();
        return true;
    }
    return false;
}

}  // namespace fmsim::fm
