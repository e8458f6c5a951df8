#include "tests/support/fake_job.h"

#include <algorithm>
#include <deque>
#include <exception>
#include <list>
#include <numeric>
#include <random>

#include "fm/transport.h"
#include "tests/support/fiber.h"

namespace fmsim::test {
namespace {

/// Far more than the longest delay or stall.
constexpr std::uint64_t silent_turns_per_rank = 5000;

/// The ranks and the frames between them. Time is counted in the ranks' turns.
class FakeJob {
public:
    FakeJob(int ranks, std::uint64_t seed)
        : ranks_(ranks),
          random_(static_cast<std::uint32_t>(std::mt19937_64(seed)())),
          frame_bytes_(std::size_t{256} << below(9)),
          frames_per_wire_(std::size_t{2} << below(6)),
          wires_(static_cast<std::size_t>(ranks) * ranks),
          holding_(ranks),
          stalled_until_(ranks),
          wake_at_(ranks) {}

    void run(const std::function<void(fm::Endpoint&)>& body);

    std::size_t frame_bytes() const { return frame_bytes_; }

    bool try_send(int from, int to, const fm::Frame& frame) {
        Wire& wire = wire_between(from, to);
        if (wire.size() >= frames_per_wire_) return false;
        wire.push_back({sim::Bytes(frame.size), held_back});
        frame.copy_to(wire.back().bytes.data());
        holding_[from] = true;
        last_traffic_ = turn_;
        return true;
    }

    /// Like TCP's, this transport holds frames back until their sender polls or flushes.
    void release(int from) {
        if (!holding_[from]) return;
        holding_[from] = false;
        for (int to = 0; to < ranks_; ++to) {
            Wire& wire = wire_between(from, to);
            for (InFlight& frame : wire)
                if (frame.due == held_back) frame.due = turn_ + (below(8) == 0 ? below(8 * ranks_) : 0);
            if (!wire.empty()) wake_at_[to] = std::min(wake_at_[to], wire.front().due);
        }
    }

    void poll(int rank, fm::Receiver& receiver) {
        release(rank);
        if (below(4) != 0 && deliver(rank, receiver)) return;
        // Changing stacks is most of the cost, so a rank gets few turns while nothing is due for it.
        wake_at_[rank] = turn_ + below(64 * ranks_);
        for (int from = 0; from < ranks_; ++from)
            if (const Wire& wire = wire_between(from, rank); !wire.empty())
                wake_at_[rank] = std::min(wake_at_[rank], wire.front().due);
        running_->yield();
        if (failure_) throw std::runtime_error("another rank failed");
        if (turn_ - last_traffic_ > silent_turns_per_rank * ranks_)
            throw std::runtime_error("deadlock: rank " + std::to_string(rank) + " waits, and no rank sends");
        deliver(rank, receiver);
    }

private:
    static constexpr std::uint64_t held_back = ~std::uint64_t{0};

    struct InFlight {
        sim::Bytes bytes;
        std::uint64_t due;
    };
    using Wire = std::list<InFlight>;

    int below(int bound) { return static_cast<int>(static_cast<unsigned>(random_()) % bound); }
    Wire& wire_between(int from, int to) { return wires_[to * ranks_ + from]; }

    bool deliver(int rank, fm::Receiver& receiver) {
        bool any = false;
        const int first = below(ranks_);
        for (int i = 0; i < ranks_; ++i) {
            const int from = (first + i) % ranks_;
            Wire& wire = wire_between(from, rank);
            while (!wire.empty() && wire.front().due <= turn_) {
                receiver.on_frame(from, wire.front().bytes);
                if (wire.size() == frames_per_wire_) wake_at_[from] = turn_;
                wire.pop_front();
                last_traffic_ = turn_;
                any = true;
                if (below(4) == 0) break;
            }
        }
        return any;
    }

    void run_rank(int rank, const std::function<void(fm::Endpoint&)>& body);

    const int ranks_;
    std::minstd_rand random_;
    const std::size_t frame_bytes_;
    const std::size_t frames_per_wire_;
    std::vector<Wire> wires_;
    std::vector<bool> holding_;
    std::vector<std::uint64_t> stalled_until_;
    std::vector<std::uint64_t> wake_at_;
    std::uint64_t turn_ = 0;
    std::uint64_t last_traffic_ = 0;
    Fiber* running_ = nullptr;
    std::exception_ptr failure_;
};

class FakeTransport final : public fm::Transport {
public:
    FakeTransport(FakeJob& job, int rank) : job_(job), rank_(rank) {}

    std::string_view name() const override { return "fake"; }
    std::size_t max_frame_bytes() const override { return job_.frame_bytes(); }
    bool try_send(int to, const fm::Frame& frame) override { return job_.try_send(rank_, to, frame); }

    /// Always reports movement, as an endpoint that went to sleep would stop every rank.
    bool poll(fm::Receiver& receiver) override {
        job_.poll(rank_, receiver);
        return true;
    }

    bool flush() override {
        job_.release(rank_);
        return true;
    }

private:
    FakeJob& job_;
    int rank_;
};

void FakeJob::run_rank(int rank, const std::function<void(fm::Endpoint&)>& body) {
    try {
        const auto endpoint = fm::make_endpoint(rank, ranks_, std::make_unique<FakeTransport>(*this, rank));
        body(*endpoint);
        endpoint->barrier();
        endpoint->flush();
    } catch (...) {
        if (!failure_) failure_ = std::current_exception();
    }
}

void FakeJob::run(const std::function<void(fm::Endpoint&)>& body) {
    std::deque<Fiber> fibers;
    for (int rank = 0; rank < ranks_; ++rank) fibers.emplace_back([&, rank] { run_rank(rank, body); });
    for (int left = ranks_; left > 0; ++turn_) {
        const int rank = below(ranks_);
        if (fibers[rank].finished() || std::max(stalled_until_[rank], wake_at_[rank]) > turn_) continue;
        running_ = &fibers[rank];
        running_->resume();
        if (running_->finished()) --left;
        if (below(64) == 0) stalled_until_[rank] = turn_ + below(16 * ranks_);
    }
    if (failure_) std::rethrow_exception(failure_);
}

}  // namespace

void run_endpoints(int ranks, std::uint64_t seed, const std::function<void(fm::Endpoint&)>& body) {
    FakeJob(ranks, seed).run(body);
}

void run_ranks(int ranks, std::uint64_t seed, const std::function<void(sim::Team&)>& body) {
    run_endpoints(ranks, seed, [&](fm::Endpoint& endpoint) {
        sim::Team team(endpoint);
        body(team);
    });
}

void run_among_others(int ranks, std::uint64_t seed, const std::function<void(sim::Team&)>& body) {
    std::mt19937_64 random(seed);
    std::vector<int> order(ranks + 1 + random() % 3);
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[random() % (i + 1)]);
    const std::vector<int> members(order.begin(), order.begin() + ranks);
    const std::vector<int> others(order.begin() + ranks, order.end());
    run_endpoints(static_cast<int>(order.size()), seed, [&](fm::Endpoint& endpoint) {
        const bool is_member = std::ranges::count(members, endpoint.rank()) > 0;
        sim::Team team(endpoint, is_member ? members : others, "Team");
        if (team.job_rank(team.rank()) != endpoint.rank()) throw std::logic_error("a team has lost a rank's number");
        if (is_member) return body(team);
        for (int round = 0; round < 20; ++round) team.all_gather(sim::Bytes(100));
    });
}

}  // namespace fmsim::test
