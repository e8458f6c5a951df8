// FM over GM. It uses nothing but GM's own calls, and the mapper.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <thread>

#include "fm/backends.h"
#include "fm/gm/mapper.h"
#include "fm/gm/port.h"
#include "fm/outbox.h"

namespace fmsim::fm::gm {
namespace {

using namespace std::chrono_literals;

/// Most batches hold a few events, and would waste a large buffer.
constexpr unsigned small_size = 10, large_size = 15;
constexpr unsigned large_buffers = 64;
constexpr int events_per_poll = 32;
constexpr std::chrono::milliseconds greeting_limit = 10s, closing_limit = 500ms;
constexpr unsigned lookup_limit_us = 1'000'000;

/// GM 2's node ids are local to a host, so ranks exchange host names. The mapper's address follows this.
struct PortAddress {
    char host[GM_MAX_HOST_NAME_LEN];
    unsigned port;
};

/// Stands in where no frame is expected.
struct Discard final : Receiver {
    void on_frame(int, ByteView) noexcept override {}
};

class GmTransport final : public AddressedTransport, Outbox::Carrier {
public:
    explicit GmTransport(const GmOptions& options)
        : fabric_address_(attach_port(port_.get(), {options.local_address, !options.hardware_only})),
          outbox_(*this, options.ranks, gm_max_length_for_size(large_size)) {
        const gm_size_t sizes = gm_size_t{1} << small_size | gm_size_t{1} << large_size;
        check(gm_set_acceptable_sizes(port_.get(), GM_LOW_PRIORITY, sizes), "set GM's sizes");
        check(gm_set_acceptable_sizes(port_.get(), GM_HIGH_PRIORITY, 0), "set GM's sizes");
        const unsigned receive_tokens = gm_num_receive_tokens(port_.get());
        for (unsigned token = 0; token < receive_tokens; ++token) {
            const unsigned size = token < std::min(large_buffers, receive_tokens / 2) ? large_size : small_size;
            provide(port_.allocate(gm_max_length_for_size(size)), size);
        }
    }

    /// Closing a port loses the sends in flight.
    ~GmTransport() override {
        try {
            poll_until([this] { return outbox_.flush(); }, closing_limit);
        } catch (const std::runtime_error&) {
            // A peer is gone, which the job has heard of already.
        }
    }

    std::string address() const override {
        PortAddress own{.port = gm_get_port_id(port_.get())};
        check(gm_get_host_name(port_.get(), own.host), "read this host's GM name");
        return std::string(reinterpret_cast<const char*>(&own), sizeof own) + fabric_address_;
    }

    void connect(int rank, const std::vector<std::string>& addresses) override {
        std::vector<FabricAddress> on_fabric;
        for (const std::string& address : addresses) on_fabric.push_back(address.substr(sizeof(PortAddress)));
        map_ports(port_.get(), on_fabric);
        for (const std::string& address : addresses) add_peer(address);
        send_tokens_ = gm_num_send_tokens(port_.get());
        tokens_per_peer_ = std::max(send_tokens_ / static_cast<unsigned>(peers_.size()), 1U);
        greet_neighbours(rank);
    }

    std::string_view name() const override { return "gm"; }
    std::size_t max_frame_bytes() const override { return outbox_.max_frame_bytes(); }
    bool try_send(int to, const Frame& frame) override { return outbox_.try_send(to, frame); }
    bool flush() override { return outbox_.flush(); }

    bool poll(Receiver& receiver) override {
        int events = 0;
        while (events < events_per_poll && handle(gm_receive(port_.get()), receiver)) ++events;
        if (failure_) throw *failure_;
        outbox_.advance();
        return events > 0;
    }

private:
    struct Peer {
        GmTransport* transport;
        int rank;
        unsigned node, port;
        Outbox::Batch::Field next_sequence = 0;
        unsigned callbacks_due = 0;
        bool recovering = false;  ///< A send has timed out, and those behind it are being dropped.
    };

    void add_peer(const std::string& address) {
        PortAddress remote;
        std::memcpy(&remote, address.data(), sizeof remote);
        Peer peer{.transport = this, .rank = static_cast<int>(peers_.size()), .port = remote.port};
        check(gm_host_name_to_node_id_ex(port_.get(), lookup_limit_us, remote.host, &peer.node),
              fmt::format("find {} on the GM network", remote.host).c_str());
        rank_at_[{peer.node, peer.port}] = peer.rank;
        peers_.push_back(peer);
    }

    /// Open ports do not prove that the NICs are on one network; messages round a ring of all ranks do.
    void greet_neighbours(int rank) {
        const int ranks = static_cast<int>(peers_.size());
        const int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
        if (next != rank) outbox_.greet(next);
        if (previous != next) outbox_.greet(previous);
        const auto heard = [&](int peer) { return peer == rank || peers_[peer].next_sequence > 0; };
        if (!poll_until([&] { return outbox_.flush() && heard(next) && heard(previous); }, greeting_limit))
            throw std::runtime_error(
                fmt::format("rank {} does not answer on the fabric", heard(next) ? previous : next));
    }

    bool poll_until(auto done, std::chrono::milliseconds limit) {
        Discard discard;
        const auto deadline = std::chrono::steady_clock::now() + limit;
        while (!done()) {
            if (std::chrono::steady_clock::now() > deadline) return false;
            if (!poll(discard)) std::this_thread::sleep_for(100us);
        }
        return true;
    }

    /// Returns false if there was no event.
    bool handle(gm_recv_event* event, Receiver& receiver) {
        switch (GM_RECV_EVENT_TYPE(event)) {
            case GM_NO_RECV_EVENT:
                return false;
            case GM_RECV_EVENT:
            case GM_PEER_RECV_EVENT:
                receive(event->recv, gm_ntohp(event->recv.buffer), receiver);
                break;
            case GM_FAST_RECV_EVENT:
            case GM_FAST_PEER_RECV_EVENT:
                receive(event->recv, gm_ntohp(event->recv.message), receiver);
                break;
            default:
                gm_unknown(port_.get(), event);
        }
        return true;
    }

    void receive(const gm_recv& event, const void* bytes, Receiver& receiver) {
        const ByteView batch(static_cast<const std::byte*>(bytes), gm_ntoh_u32(event.length));
        const auto sender = rank_at_.find({gm_ntoh_u16(event.sender_node_id), gm_ntoh_u8(event.sender_port_id)});
        // On Myrinet any port may write to this one, and a send that timed out may have arrived all the same.
        if (sender != rank_at_.end() && sequence_of(batch) == peers_[sender->second].next_sequence) {
            ++peers_[sender->second].next_sequence;
            deliver_frames(batch, sender->second, receiver);
        }
        provide(gm_ntohp(event.buffer), gm_ntoh_u8(event.size));
    }

    void provide(void* buffer, unsigned size) {
        gm_provide_receive_buffer_with_tag(port_.get(), buffer, size, GM_LOW_PRIORITY, 0);
    }

    std::byte* allocate(std::size_t bytes) override { return port_.allocate(bytes); }

    bool start_send(int to, const Outbox::Batch& batch) override {
        Peer& peer = peers_[to];
        if (send_tokens_ == 0 || peer.callbacks_due >= tokens_per_peer_ || peer.recovering) return false;
        spend_token(peer);
        const unsigned size = gm_min_size_for_length(batch.size) <= small_size ? small_size : large_size;
        gm_send_with_callback(port_.get(), batch.bytes, size, batch.size, GM_LOW_PRIORITY, peer.node, peer.port,
                              on_callback, &peer);
        return true;
    }

    void spend_token(Peer& peer) {
        --send_tokens_;
        ++peer.callbacks_due;
    }

    static void on_callback(gm_port*, void* context, gm_status_t status) {
        Peer& peer = *static_cast<Peer*>(context);
        peer.transport->finish_send(peer, status);
    }

    /// A timeout only means that the peer is too busy to provide buffers; whether it is lost is for the job to say. GM
    /// cannot put the failed send back in its place, so the sends behind it are dropped and all are made again.
    void finish_send(Peer& peer, gm_status_t status) {
        ++send_tokens_;
        --peer.callbacks_due;
        if (peer.recovering) {
            if (peer.callbacks_due > 0) return;
            peer.recovering = false;
            outbox_.rewind(peer.rank);
        } else if (status == GM_SUCCESS) {
            outbox_.complete(peer.rank);
        } else if (status == GM_SEND_TIMED_OUT) {
            peer.recovering = true;
            spend_token(peer);
            gm_drop_sends(port_.get(), GM_LOW_PRIORITY, peer.node, peer.port, on_callback, &peer);
        } else if (!failure_) {
            failure_.emplace(peer.rank, fmt::format("a GM send failed: {}", gm_strerror(status)));
        }
    }

    Port port_;
    FabricAddress fabric_address_;
    Outbox outbox_;
    unsigned send_tokens_ = 0;
    unsigned tokens_per_peer_ = 0;  ///< Or busy peers would come to hold them all.
    std::vector<Peer> peers_;
    std::map<std::pair<unsigned, unsigned>, int> rank_at_;  ///< By node and port.
    std::optional<PeerUnreachable> failure_;                ///< Kept for poll: nothing may be thrown through GM.
};

}  // namespace
}  // namespace fmsim::fm::gm

std::unique_ptr<fmsim::fm::AddressedTransport> fmsim::fm::open_gm_transport(const GmOptions& options) {
    return std::make_unique<gm::GmTransport>(options);
}
