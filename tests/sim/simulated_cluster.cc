#include "tests/sim/simulated_cluster.h"

#include <algorithm>
#include <deque>
#include <exception>
#include <optional>
#include <utility>

#include "fm/transport.h"
#include "sim/waiting/wall_clock.h"
#include "tests/support/fiber.h"

namespace fmsim::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

struct Wire {
    struct InFlight {
        sim::Bytes bytes;
        nanoseconds arrival;
    };
    std::deque<InFlight> frames;
    nanoseconds free_at{};
};

struct Machine final : SimulatedMachine {
    void work(nanoseconds time) override {
        now += time;
        fiber->yield();
        if (now > 1min) throw std::runtime_error("the run does not end");
    }
    void lose_cpu(nanoseconds time) override {
        cpu_delay += time;
        work(time);
    }

    nanoseconds now{};
    nanoseconds cpu_delay{};
    std::vector<Wire> wires;  ///< To here, by sender.
    std::optional<Fiber> fiber;
};

class MachineClock final : public sim::WallClock {
public:
    MachineClock(Machine& machine, nanoseconds offset) : machine_(machine), offset_(offset) {}
    nanoseconds now() override { return machine_.now + offset_; }
    nanoseconds take_cpu_delay() override { return std::exchange(machine_.cpu_delay, {}); }

private:
    Machine& machine_;
    nanoseconds offset_;
};

class LinkTransport final : public fm::Transport {
public:
    LinkTransport(std::deque<Machine>& machines, int rank, SimulatedLink link)
        : machines_(machines), rank_(rank), link_(link) {}

    std::string_view name() const override { return "simulated"; }
    std::size_t max_frame_bytes() const override { return 1 << 16; }
    bool flush() override { return true; }

    bool try_send(int to, const fm::Frame& frame) override {
        Wire& wire = machines_[to].wires[rank_];
        wire.free_at =
            std::max(wire.free_at, machines_[rank_].now) + link_.time_per_byte * static_cast<int>(frame.size);
        wire.frames.push_back({sim::Bytes(frame.size), wire.free_at + link_.latency});
        frame.copy_to(wire.frames.back().bytes.data());
        return true;
    }

    /// Always reports movement, as an endpoint that went to sleep would stop every rank.
    bool poll(fm::Receiver& receiver) override {
        Machine& machine = machines_[rank_];
        machine.work(5us);
        for (int from = 0; from < std::ssize(machine.wires); ++from) {
            auto& frames = machine.wires[from].frames;
            for (; !frames.empty() && frames.front().arrival <= machine.now; frames.pop_front())
                receiver.on_frame(from, frames.front().bytes);
        }
        return true;
    }

private:
    std::deque<Machine>& machines_;
    int rank_;
    SimulatedLink link_;
};

}  // namespace

void run_cluster(int ranks, SimulatedLink link, const std::function<void(sim::Team&, SimulatedMachine&)>& body) {
    std::deque<Machine> machines(ranks);
    std::exception_ptr failure;
    for (int rank = 0; rank < ranks; ++rank) {
        machines[rank].wires.resize(ranks);
        machines[rank].fiber.emplace([&, rank] {
            try {
                const auto endpoint =
                    fm::make_endpoint(rank, ranks, std::make_unique<LinkTransport>(machines, rank, link));
                sim::Team team(*endpoint, "a test", std::make_unique<MachineClock>(machines[rank], rank * 7h));
                body(team, machines[rank]);
                endpoint->barrier();
                endpoint->flush();
            } catch (...) {
                if (!failure) failure = std::current_exception();
            }
        });
    }
    // The rank that is furthest behind runs next, so none misses a frame that is yet to be sent.
    const auto turn = [](const Machine& machine) { return std::pair(machine.fiber->finished(), machine.now); };
    for (;;) {
        Fiber& next = *std::ranges::min_element(machines, {}, turn)->fiber;
        if (next.finished()) break;
        next.resume();
    }
    if (failure) std::rethrow_exception(failure);
}

}  // namespace fmsim::test
