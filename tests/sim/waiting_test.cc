#include "sim/waiting/launch_stats.h"
#include "sim/waiting/meter.h"
#include "sim/waiting/verdict.h"
#include "tests/sim/simulated_cluster.h"
#include "tests/support/catch.h"

using namespace fmsim;
using namespace fmsim::sim;
using namespace std::chrono_literals;
using std::chrono::nanoseconds;

namespace {

constexpr int steps = 100;

/// What a rank does in one step of simulated time.
struct Step {
    nanoseconds work = 1ms;
    std::size_t bytes = 0;  ///< To the next rank.
    nanoseconds without_cpu{};
    Time lookahead = 1us;
};

/// Has an event in each microsecond.
struct Stepper : Participant {
    void receive(int /*from*/, std::span<const std::byte> /*batch*/) override {}
    Time next_event() override { return done < steps ? done * Time{1us} : never; }
    int done = 0;
};

/// The ranks form a ring.
std::vector<RankReport> reports_of(int ranks, Protocol protocol, test::SimulatedLink link,
                                   const std::function<Step(int rank, int step)>& step_of) {
    std::vector<RankReport> reports;
    test::run_cluster(ranks, link, [&](Team& team, test::SimulatedMachine& machine) {
        Stepper stepper;
        const Neighbour next{(team.rank() + 1) % ranks, step_of(team.rank(), 0).lookahead};
        const auto sync = team.synchronize(protocol, stepper, {&next, 1}, Time{0}, 1s);
        for (Grant grant{}; !grant.ends_round; grant = sync->request(never, false)) {
            for (; stepper.next_event() < grant.before; ++stepper.done) {
                const Step step = step_of(team.rank(), stepper.done);
                machine.work(step.work);
                machine.lose_cpu(step.without_cpu);
                if (step.bytes > 0) sync->send(next.rank, stepper.next_event() + next.lookahead, Bytes(step.bytes));
            }
        }
        if (auto gathered = team.gather_reports(); team.rank() == 0) reports = std::move(gathered);
    });
    return reports;
}

std::optional<Verdict> verdict_of(const std::vector<RankReport>& reports) {
    return verdict_on(reports, [](int rank) { return Stepper().describe(rank); });
}

double ms_per_step(nanoseconds time) { return std::chrono::duration<double, std::milli>(time).count() / steps; }

/// Work, then the waits for a slower rank, latency, bandwidth and a CPU: each in ms for a step.
void check_split(const RankReport& rank, const std::array<double, 5>& expected) {
    CHECK(ms_per_step(rank.time.work) == Approx(expected[0]).margin(0.02));
    for (std::size_t cause = 0; cause < wait_causes.size(); ++cause) {
        CAPTURE(key_of(wait_causes[cause]));
        // Null messages take up to 20 more trips than there are steps: to start, to lead further and to end.
        const double more_trips = wait_causes[cause] == WaitCause::latency ? 0.2 * expected[cause + 1] : 0;
        CHECK(ms_per_step(rank.time.waits[cause]) == Approx(expected[cause + 1]).margin(0.15 + more_trips));
    }
}

}  // namespace

TEST_CASE("each rank's time is split by the cause of its waiting") {
    const auto protocol = GENERATE(Protocol::window, Protocol::null_message);
    CAPTURE(protocol);

    SECTION("even work on a fast network") {
        const auto ranks = reports_of(2, protocol, {10us, 1ns}, [](int, int) { return Step{4ms, 2000}; });
        for (const RankReport& rank : ranks) check_split(rank, {4, 0, 0, 0, 0});
        CHECK(!verdict_of(ranks));
    }
    SECTION("a slower rank, whose work also hides the latency") {
        const auto ranks = reports_of(2, protocol, {1ms}, [](int rank, int) { return Step{rank == 1 ? 7ms : 1ms}; });
        check_split(ranks[0], {1, 6, 0, 0, 0});
        check_split(ranks[1], {7, 0, 0, 0, 0});
        CHECK(verdict_of(ranks).value().cause == WaitCause::slower_rank);
        CHECK_THAT(verdict_of(ranks)->finding, ContainsSubstring("rank 1 did 88% of the work"));
    }
    SECTION("work that moves between ranks") {
        const auto ranks =
            reports_of(2, protocol, {10us}, [](int rank, int step) { return Step{step / 50 == rank ? 4ms : 0ms}; });
        for (const RankReport& rank : ranks) check_split(rank, {2, 2, 0, 0, 0});
        CHECK_THAT(verdict_of(ranks).value().finding, ContainsSubstring("the work moved"));
    }
    SECTION("latency, though much is sent") {
        const auto ranks = reports_of(2, protocol, {3ms, 1ns}, [](int, int) { return Step{1ms, 10'000}; });
        for (const RankReport& rank : ranks) check_split(rank, {1, 0, 3, 0, 0});
        CHECK(verdict_of(ranks).value().cause == WaitCause::latency);
        CHECK(verdict_of(ranks)->waiting_share == Approx(0.75).margin(0.04));
    }
    SECTION("bandwidth beside latency") {
        const auto ranks = reports_of(2, protocol, {1ms, 80ns}, [](int, int) { return Step{1ms, 50'000}; });
        for (const RankReport& rank : ranks) check_split(rank, {1, 0, 1, 4, 0});
        CHECK(verdict_of(ranks).value().cause == WaitCause::bandwidth);
        CHECK_THAT(verdict_of(ranks)->finding, ContainsSubstring("sent 5 MB"));
    }
    SECTION("one rank's CPU, for which the other waits too") {
        const auto ranks = reports_of(2, protocol, {10us}, [](int rank, int) { return Step{1ms, 0, rank * 3ms}; });
        for (const RankReport& rank : ranks) check_split(rank, {1, 0, 0, 0, 3});
        CHECK(verdict_of(ranks).value().cause == WaitCause::cpu);
    }
}

TEST_CASE("a lone rank that waits for a CPU is not told of other ranks") {
    std::vector<RankReport> ranks(1);
    ranks[0].time.work = ranks[0].time.waiting_for(WaitCause::cpu) = 1s;
    CHECK(verdict_of(ranks).value().finding ==
          "50% of the time went to waiting, mostly for a CPU: the run shared its core with other programs");
}

TEST_CASE("ranks far from the cause of a wait name the same cause") {
    const auto protocol = GENERATE(Protocol::window, Protocol::null_message);
    const auto cause = GENERATE(from_range(wait_causes));
    CAPTURE(protocol, key_of(cause));
    const test::SimulatedLink link{cause == WaitCause::latency ? 2ms : 20us, 80ns};
    const auto ranks = reports_of(5, protocol, link, [&](int rank, int) {
        if (rank != 3) return Step{200us};
        return Step{cause == WaitCause::slower_rank ? 3ms : 200us, cause == WaitCause::bandwidth ? 40'000U : 0U,
                    cause == WaitCause::cpu ? 3ms : 0ms};
    });
    CHECK(verdict_of(ranks).value().cause == cause);
    for (const int rank : {0, 1, 2, 4}) CHECK(ranks[rank].time.waiting_for(cause) > 0.8 * ranks[rank].time.waiting());
}

TEST_CASE("a slow network that carries only synchronisation is not said to lack bandwidth") {
    const auto ranks = reports_of(2, Protocol::window, {0ms, 20us}, [](int, int) { return Step{100us, 64}; });
    CHECK(verdict_of(ranks).value().cause == WaitCause::latency);
    CHECK(ranks[0].time.waiting_for(WaitCause::bandwidth) == 0ns);
}

TEST_CASE("a CPU that is lost during a wait counts only where the network does not hide that") {
    struct Machine : WallClock {
        nanoseconds now() override { return time; }
        nanoseconds take_cpu_delay() override { return std::exchange(cpu_delay, {}); }
        nanoseconds time{}, cpu_delay{};
    };
    const auto split_of_wait = [](nanoseconds without_cpu, nanoseconds idle) {
        Machine machine;
        WaitMeter meter(machine);
        meter.begin_wait();
        machine.time += without_cpu + idle;
        machine.cpu_delay = without_cpu;
        meter.end_wait();
        const TimeSplit split = meter.split();
        return std::pair(split.waiting_for(WaitCause::cpu) / 1ms, split.waiting_for(WaitCause::bandwidth) / 1ms);
    };
    CHECK(split_of_wait(10ms, 0ms) == std::pair(10L, 0L));
    CHECK(split_of_wait(6ms, 4ms) == std::pair(2L, 8L));
    CHECK(split_of_wait(4ms, 6ms) == std::pair(0L, 10L));
}

TEST_CASE("the statistics name the channel whose lookahead holds a rank back") {
    const auto protocol = GENERATE(Protocol::window, Protocol::null_message);
    const auto ranks = reports_of(
        3, protocol, {1ms}, [](int rank, int) { return Step{.work = 100us, .lookahead = rank == 1 ? 1us : 3us}; });
    const ChannelWait& channel = ranks[2].held_back_by;
    CHECK(std::tuple(channel.from, channel.to, channel.lookahead) == std::tuple(1, 2, Time{1us}));
    CHECK(channel.waited > 0.8 * ranks[2].time.waiting());
    CHECK_THAT(stats_text(ranks, Stepper()), ContainsSubstring("by the lookahead of 1 us from rank 1 to rank 2"));
}
