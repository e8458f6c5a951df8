#include "fm/gm/fabric/delivery.h"

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

namespace fmsim::fm::gm {
namespace {

/// The most packets of one path that the receiver has not stored. It bounds what a receiver holds for a sender.
constexpr std::uint32_t window_packets = 16;
constexpr int packets_per_round = 32;
/// Providers report nothing for a peer that has died, so closing cannot wait for it.
constexpr std::chrono::milliseconds linger{250};

template <class Plain>
Plain read_front(std::span<const std::byte> packet) {
    Plain value;
    std::memcpy(&value, packet.data(), sizeof value);
    return value;
}

}  // namespace

Delivery::Delivery(const FabricOptions& options) : wire_(open_wire(options)), send_timeout_(options.send_timeout) {}

void Delivery::add_peer(PortName name, const Wire::Address& address) {
    wire_->add_peer(address);
    if (address.name == wire_->address().name) own_index_ = static_cast<std::uint32_t>(by_index_.size());
    by_index_.push_back(&(peers_[name] = Peer{.name = name, .on_wire = by_index_.size()}));
}

Delivery::Peer& Delivery::peer_named(PortName name) {
    if (const auto known = peers_.find(name); known != peers_.end()) return known->second;
    const bool node_exists = std::ranges::any_of(by_index_, [&](Peer* peer) { return peer->name.node == name.node; });
    const gm_status_t status = node_exists ? GM_SEND_TARGET_PORT_CLOSED : GM_SEND_TARGET_NODE_UNREACHABLE;
    return peers_[name] = Peer{.name = name, .reachability = status};
}

void Delivery::activate(Peer& peer) {
    if (!std::exchange(peer.active, true)) active_.push_back(&peer);
}

void Delivery::send(PortName to, unsigned priority, const Send& send) {
    Peer& peer = peer_named(to);
    peer.out[priority].sends.push_back(send);
    transmit_sends(peer, priority);
    activate(peer);
}

bool Delivery::thaw(PortName to, unsigned priority, bool drop) {
    Peer& peer = peer_named(to);
    Outgoing& path = peer.out[priority];
    if (!path.frozen) return false;
    while (drop && !path.sends.empty()) finish_first_send(path, GM_SEND_DROPPED);
    path.frozen = false;
    activate(peer);
    return true;
}

void Delivery::advance() {
    for (int taken = 0; taken < packets_per_round && arrivals.empty(); ++taken) {
        const auto packet = wire_->receive();
        if (packet.size() < sizeof(Header)) {
            note_unreachable_peers();  // Only now, or a peer's last receipts would come too late.
            break;
        }
        take(packet);
    }
    for (std::size_t turns = active_.size(); turns > 0; --turns) {
        Peer& peer = *active_.front();
        active_.pop_front();
        peer.active = false;
        if (serve(peer)) activate(peer);
    }
    // Or the first peer would always get the buffers that have come free.
    if (active_.size() > 1) {
        active_.push_back(active_.front());
        active_.pop_front();
    }
}

void Delivery::note_unreachable_peers() {
    while (const auto index = wire_->take_unreachable_peer()) {
        Peer& peer = *by_index_[*index];
        if (peer.reachability == GM_SUCCESS) peer.reachability = GM_SEND_TARGET_NODE_UNREACHABLE;
        activate(peer);
    }
}

bool Delivery::serve(Peer& peer) {
    bool more = false;
    for (Incoming& path : peer.in) {
        store_held(peer, path);
        more |= !path.held.empty();
    }
    for (const unsigned priority : {GM_HIGH_PRIORITY, GM_LOW_PRIORITY}) {
        transmit_sends(peer, priority);
        const Outgoing& path = peer.out[priority];
        more |= !path.frozen && path.next_send < path.sends.size();
    }
    // The receipt leaves before the client hears of the message, since it may not call again for a long time.
    if (peer.owed_receipt && peer.reachability == GM_SUCCESS) more |= !transmit(peer, {.kind = Kind::receipt});
    return more;
}

void Delivery::close() {
    std::vector<Peer*> untold = by_index_;
    const auto tell = [&](Peer* peer) {
        return !peer->contacted || peer->reachability != GM_SUCCESS || transmit(*peer, {.kind = Kind::closed});
    };
    for (const auto deadline = Clock::now() + linger; Clock::now() < deadline; std::this_thread::yield()) {
        // Data is left unread, since the client may have freed its buffers.
        const auto packet = wire_->receive();
        if (packet.size() >= sizeof(Header) && read_front<Header>(packet).kind == Kind::closed) take(packet);
        std::erase_if(untold, tell);
        if (untold.empty() && !wire_->sending()) return;
    }
}

bool Delivery::transmit(Peer& peer, Header header, std::span<const std::byte> payload) {
    header.sender = own_index_;
    header.receipts = {peer.in[0].receipt, peer.in[1].receipt};
    if (!wire_->try_send(peer.on_wire, std::as_bytes(std::span(&header, 1)), payload)) return false;
    peer.contacted = true;
    peer.owed_receipt = false;
    return true;
}

void Delivery::transmit_sends(Peer& peer, unsigned priority) {
    Outgoing& path = peer.out[priority];
    if (path.frozen || path.sends.empty()) return;
    if (peer.reachability != GM_SUCCESS) return finish_first_send(path, peer.reachability);

    while (path.next_send < path.sends.size() && path.packets_sent - path.receipt.packets < window_packets) {
        const Send& send = path.sends[path.next_send];
        const auto rest = send.bytes.subspan(path.next_byte);
        const auto payload = rest.first(std::min(rest.size(), Wire::max_packet_bytes - sizeof(Header)));
        const Header header{.message_length = static_cast<std::uint32_t>(send.bytes.size()),
                            .kind = Kind::data,
                            .priority = static_cast<std::uint16_t>(priority),
                            .size = static_cast<std::uint16_t>(send.size),
                            .failures_known = path.receipt.failures};
        if (!transmit(peer, header, payload)) return;
        ++path.packets_sent;
        path.next_byte += payload.size();
        if (path.next_byte == send.bytes.size()) {
            ++path.next_send;
            path.next_byte = 0;
        }
    }
}

void Delivery::apply(Outgoing& path, const Receipt& receipt) {
    for (auto stored = receipt.messages - path.receipt.messages; stored > 0 && path.next_send > 0; --stored)
        finish_first_send(path, GM_SUCCESS);
    if (receipt.failures != path.receipt.failures && !path.sends.empty())
        finish_first_send(path, static_cast<gm_status_t>(receipt.last_failure));
    path.receipt = receipt;
}

void Delivery::finish_first_send(Outgoing& path, gm_status_t status) {
    completions.push_back({path.sends.front().callback, status});
    path.sends.pop_front();
    if (status == GM_SUCCESS) {
        --path.next_send;
        return;
    }
    // The receiver discards what followed the failed message, so that goes out again if the path resumes.
    path.next_send = path.next_byte = 0;
    path.frozen = true;
}

void Delivery::take(std::span<const std::byte> packet) {
    const auto header = read_front<Header>(packet);
    Peer& peer = *by_index_.at(header.sender);
    peer.contacted = true;
    activate(peer);
    for (const unsigned priority : {GM_LOW_PRIORITY, GM_HIGH_PRIORITY})
        apply(peer.out[priority], header.receipts[priority]);
    if (header.kind == Kind::closed) peer.reachability = GM_SEND_TARGET_PORT_CLOSED;
    if (header.kind != Kind::data) return;

    Incoming& path = peer.in.at(header.priority);
    if (path.held.empty()) {
        if (store(peer, packet, false)) return;
        path.held_since = Clock::now();
    }
    path.held.emplace_back(packet.begin(), packet.end());
}

void Delivery::store_held(Peer& peer, Incoming& path) {
    while (!path.held.empty() && store(peer, path.held.front(), Clock::now() - path.held_since > send_timeout_)) {
        path.held.pop_front();
        path.held_since = Clock::now();
    }
}

bool Delivery::store(Peer& peer, std::span<const std::byte> packet, bool out_of_time) {
    const auto header = read_front<Header>(packet);
    Incoming& path = peer.in[header.priority];
    if (!path.buffer && header.failures_known == path.receipt.failures) {
        auto& buffers = buffers_[header.priority].at(header.size);
        const bool acceptable = acceptable_[header.priority] >> header.size & 1;
        if (acceptable && !buffers.empty()) {
            path.buffer = buffers.back();
            path.filled = 0;
            buffers.pop_back();
        } else if (acceptable && !out_of_time) {
            return false;
        } else {
            ++path.receipt.failures;
            path.receipt.last_failure = acceptable ? GM_SEND_TIMED_OUT : GM_SEND_REJECTED;
        }
    }
    ++path.receipt.packets;
    peer.owed_receipt = true;
    if (!path.buffer) return true;

    const auto payload = packet.subspan(sizeof header);
    std::ranges::copy(payload, path.buffer->bytes + path.filled);
    path.filled += static_cast<std::uint32_t>(payload.size());
    if (path.filled == header.message_length) {
        arrivals.push_back({peer.name, header.priority, header.size, path.filled, *path.buffer});
        path.buffer.reset();
        ++path.receipt.messages;
    }
    return true;
}

}  // namespace fmsim::fm::gm
