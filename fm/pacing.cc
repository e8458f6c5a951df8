// Keeps a sender from outrunning the handlers that its messages set off.
//
// A transport pushes back only while its receiver stops polling, and a rank whose handlers' sends are stuck cannot
// stop: two such ranks would deadlock. So it goes on receiving, and stores what comes. To bound that, a sender follows
// each window of messages with a request for room, and waits while two are unanswered. A request is answered in its
// turn among the messages, once the ranks to which their handlers have sent, and whose windows are full, have answered
// requests of their own.
//
// Nothing here can deadlock. Every rank that waits receives, so every backlog drains and paused sources resume; and a
// request waits only for later ones, which form a tree of bounded depth.
#include "fm/engine.h"

namespace fmsim::fm {
namespace {

/// Of a request that a rank makes for its own sake.
constexpr std::int32_t own_ticket = 0;

}  // namespace

void Endpoint::Engine::pace(int to) {
    Peer& peer = peers_[to];
    ++peer.unanswered;
    request_room(to, own_ticket, 0);
    if (peer.unanswered > 1) wait_for_room(peer);
}

void Endpoint::Engine::request_room(int to, std::int32_t ticket, int hops) {
    peers_[to].window_start = peers_[to].weight_sent();
    post_control(to, FrameKind::room_request, hops, ticket);
}

void Endpoint::Engine::on_room_request(int source, const FrameHeader& request) {
    const std::int32_t ticket = last_ticket_ = last_ticket_ % INT32_MAX + 1;
    int awaited = 0;
    for (const int to : std::exchange(peers_[source].forwarded_to, {})) {
        // Handlers may keep messages going round for ever, and a request must not follow them.
        if (to == rank_ || !peers_[to].window_is_full() || request.handler >= size()) continue;
        ++awaited;
        request_room(to, ticket, request.handler + 1);
    }
    if (awaited == 0) return post_control(source, FrameKind::room_grant, 0, request.src_id);
    passed_on_[ticket] = {source, request.src_id, awaited};
}

void Endpoint::Engine::on_room_grant(int source, const FrameHeader& grant) {
    if (grant.src_id == own_ticket && peers_[source].unanswered > 0) {
        --peers_[source].unanswered;
        return;
    }
    const auto found = passed_on_.find(grant.src_id);
    if (found == passed_on_.end()) throw PeerUnreachable(source, "it granted room that nobody asked for");
    if (--found->second.awaited > 0) return;
    const PassedOn request = passed_on_.extract(found).mapped();
    post_control(request.source, FrameKind::room_grant, 0, request.ticket);
}

void Endpoint::Engine::make_room_out_of_turn() {
    try {
        for (const StoredMessage& message : inbox_.spend_pacing()) handle_control(message.source, message.header);
        flush_transports();
    } catch (const PeerUnreachable& peer) {
        supervisor_.lose(peer);
    }
}

}  // namespace fmsim::fm
