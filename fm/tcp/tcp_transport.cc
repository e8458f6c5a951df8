#include "fm/tcp/tcp_transport.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "fm/frame_stream.h"
#include "fm/wire.h"

namespace fmsim::fm {
namespace {

using Clock = std::chrono::steady_clock;

/// Frames are coalesced until this much waits. One this large is written straight from its sender's memory.
constexpr std::size_t coalesce_bytes = 32 << 10;

constexpr std::chrono::milliseconds path_check_interval{200};
constexpr unsigned polls_per_path_check = 64;

/// The stream to one peer.
class Connection {
public:
    Connection(int rank, tcp::Stream stream, BufferPool& buffers)
        : rank_(rank), stream_(std::move(stream)), reader_(rank, large_frame_bytes, &buffers), unsent_(&buffers) {
        stream_.use(buffers);
        stream_.read_ahead();
    }

    int descriptor() const { return stream_.descriptor(); }
    bool has_unsent() const { return !unsent_.empty() || stream_.has_unsent(); }
    bool has_unread() const { return stream_.has_unread(); }

    bool try_send(const Frame& frame) {
        if (unsent_.size() >= coalesce_bytes) write_unsent();
        if (unsent_.size() >= coalesce_bytes) return false;
        if (frame.size < coalesce_bytes) {
            unsent_.append_frame(frame);
        } else {
            write_through(frame);
        }
        return true;
    }

    bool write_unsent() try {
        if (unsent_.empty()) return stream_.flush();
        const ByteView bytes = unsent_.bytes();
        const std::size_t count = stream_.write({&bytes, 1});
        unsent_.drop(count);
        return count > 0;
    } catch (const tcp::StreamBroken& broken) {
        throw PeerUnreachable(rank_, broken.what());
    }

    bool read(Receiver& receiver) try {
        const std::size_t count = stream_.read(reader_.room());
        reader_.commit(count, [&](ByteView frame) { receiver.on_frame(rank_, frame); });
        return count > 0;
    } catch (const tcp::StreamBroken& broken) {
        throw PeerUnreachable(rank_, broken.what());
    }

    /// Throws once the peer's system has acknowledged nothing for `limit` although ours kept asking. Heartbeats cannot
    /// show that: they go to rank 0. TCP_USER_TIMEOUT would also end a connection whose reader is only busy (tcp(7)).
    void check_path(Clock::time_point now, std::chrono::milliseconds limit) {
        tcp_info info{};
        socklen_t size = sizeof info;
        ::getsockopt(descriptor(), IPPROTO_TCP, TCP_INFO, &info, &size);
        if (info.tcpi_retransmits + info.tcpi_probes == 0)
            unanswered_since_ = Clock::time_point::max();
        else
            unanswered_since_ = std::min(unanswered_since_, now);
        if (now - limit > unanswered_since_ && info.tcpi_last_ack_recv > limit.count())
            throw PeerUnreachable(rank_, "it lives, but the network between it and another rank is cut");
    }

private:
    void write_through(const Frame& frame) try {
        const auto size = static_cast<FrameSize>(frame.size);
        unsent_.append(bytes_of(size));
        std::vector<ByteView> parts{unsent_.bytes()};
        parts.insert(parts.end(), frame.parts.begin(), frame.parts.end());
        std::size_t written = stream_.write(parts);
        const auto written_of = [&](std::size_t bytes) {
            const std::size_t count = std::min(written, bytes);
            written -= count;
            return count;
        };
        unsent_.drop(written_of(unsent_.size()));
        unsent_.room(frame.size - written);
        for (const ByteView part : frame.parts) unsent_.append(part.subspan(written_of(part.size())));
    } catch (const tcp::StreamBroken& broken) {
        throw PeerUnreachable(rank_, broken.what());
    }

    int rank_;
    tcp::Stream stream_;
    FrameReader reader_;
    ByteQueue unsent_;
    Clock::time_point unanswered_since_ = Clock::time_point::max();
};

class TcpTransport final : public Transport {
public:
    TcpTransport(std::vector<tcp::ConnectionPlan> plans, int ranks) : timeout_(plans.at(0).timeout), by_rank_(ranks) {
        for (tcp::ConnectionPlan& plan : plans) connect(std::move(plan));
    }

    std::string_view name() const override { return "tcp"; }
    std::size_t max_frame_bytes() const override { return large_frame_bytes; }

    bool try_send(int to, const Frame& frame) override { return by_rank_[to]->try_send(frame); }

    bool flush() override {
        bool flushed = true;
        for (Connection* connection : connections_) {
            wrote_ |= connection->write_unsent();
            flushed &= !connection->has_unsent();
        }
        return flushed;
    }

    bool poll(Receiver& receiver) override {
        // A program that only extracts never sleeps.
        if (++polls_ % polls_per_path_check == 0) check_paths();
        bool moved = std::exchange(wrote_, false);
        // With one peer, asking first would only add a system call.
        if (connections_.size() == 1) return connections_[0]->read(receiver) || moved;
        if (::poll(readable_.data(), readable_.size(), 0) <= 0 && !has_unread_) return moved;
        const bool had_unread = std::exchange(has_unread_, false);
        for (std::size_t index = 0; index < readable_.size(); ++index) {
            Connection& connection = *connections_[index];
            if (readable_[index].revents == 0 && !(had_unread && connection.has_unread())) continue;
            moved |= connection.read(receiver);
            has_unread_ |= connection.has_unread();
        }
        return moved;
    }

    bool begin_sleep(std::vector<pollfd>& descriptors) override {
        check_paths();
        for (Connection* connection : connections_)
            descriptors.push_back(
                {connection->descriptor(), static_cast<short>(POLLIN | (connection->has_unsent() ? POLLOUT : 0)), 0});
        return true;
    }

private:
    void connect(tcp::ConnectionPlan plan) {
        plan.on_connected = [&](int peer, tcp::Stream stream) {
            by_rank_.at(peer) = std::make_unique<Connection>(peer, std::move(stream), buffers_);
            connections_.push_back(by_rank_[peer].get());
            readable_.push_back({by_rank_[peer]->descriptor(), POLLIN, 0});
        };
        const int rank = plan.rank;
        const std::vector<PeerUnreachable> absent = tcp::make_connections(std::move(plan));
        if (!absent.empty())
            throw PeerUnreachable(
                absent[0].rank, fmt::format("neither it nor rank {} can reach the other, {}", rank, absent[0].what()));
    }

    void check_paths() {
        const Clock::time_point now = Clock::now();
        if (now < next_path_check_) return;
        next_path_check_ = now + path_check_interval;
        for (Connection* connection : connections_) connection->check_path(now, timeout_);
    }

    std::chrono::milliseconds timeout_;
    BufferPool buffers_;
    std::vector<std::unique_ptr<Connection>> by_rank_;
    std::vector<Connection*> connections_;
    std::vector<pollfd> readable_;  ///< Parallel to connections_.
    bool wrote_ = false;
    bool has_unread_ = false;
    unsigned polls_ = 0;
    Clock::time_point next_path_check_;
};

}  // namespace

std::unique_ptr<Transport> open_tcp_transport(std::vector<tcp::ConnectionPlan> plans, int ranks) {
    return std::make_unique<TcpTransport>(std::move(plans), ranks);
}

}  // namespace fmsim::fm
