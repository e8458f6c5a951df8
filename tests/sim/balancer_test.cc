// The balancer against a model of machines, in which time is reckoned and not measured.
#include "sim/balance/balancer.h"

#include <algorithm>
#include <numeric>

#include <fmsim/sim/random.h>
#include "sim/balance/machine.h"
#include "sim/balance/memory.h"
#include "tests/support/catch.h"

using namespace fmsim::sim;
using namespace std::chrono_literals;
using Action = Balancer::Action;

namespace {

/// Ranks on one machine, which go at the pace of the slowest. Work divides as finely as asked.
struct Job {
    explicit Job(int ranks)
        : shares(ranks, 1.0 / ranks), speeds(ranks, 1), free_cpus(ranks), balancer(std::vector<int>(ranks), 2ms) {}

    /// Returns the work done for each second, where one rank of speed 1 does 1.
    double run(Seconds length) {
        Seconds elapsed{}, done{};
        while (elapsed < length) {
            const Seconds round = balancer.round_length();
            done += run_round(round);
            elapsed += round + act(balancer.note(figures));
        }
        return done / elapsed;
    }
    int working() const { return static_cast<int>(shares.size() - std::ranges::count(shares, 0)); }

    std::vector<double> shares, speeds;
    int free_cpus;
    /// How much longer a step takes once ranks lack CPUs.
    double starvation_penalty = 10;
    /// Of the free CPUs, a control group lets the job use only so many.
    int quota = 1000;
    double noise = 0;
    bool can_move = true;
    int moves = 0, attempts = 0;

private:
    static constexpr Seconds move_cost = 10ms;

    Seconds run_round(Seconds round) {
        const int cpus = std::min(free_cpus, quota), lacking = std::max(working() - cpus, 0);
        std::vector<double> times;
        for (std::size_t rank = 0; rank < shares.size(); ++rank)
            times.push_back(shares[rank] / speeds[rank] * (1 + noise * (random.uniform() - 0.5)));
        const double slowdown = lacking == 0 ? 1 : working() == 1 ? 2 : starvation_penalty;
        const Seconds done = round / std::ranges::max(times) / slowdown;
        figures.clear();
        for (std::size_t rank = 0; rank < shares.size(); ++rank) {
            const Seconds delay = shares[rank] > 0 ? round * lacking / (working() + (cpus == 0)) : Seconds{};
            figures.push_back({round, done * times[rank], delay, round * std::max(free_cpus - working(), 0),
                               static_cast<std::uint64_t>(done.count() * shares[rank] * 1e7), move_cost});
        }
        return done;
    }

    Seconds act(Action action) {
        if (action != Action::move && action != Action::move_back) return {};
        ++attempts;
        if (!can_move) {
            balancer.stayed(2ms);
            return 2ms;
        }
        std::vector<double> next = action == Action::move ? balancer.speeds(shares) : earlier;
        const double sum = std::reduce(next.begin(), next.end());
        for (double& share : next) share /= sum;
        earlier = std::exchange(shares, next);
        ++moves;
        balancer.moved(move_cost);
        return move_cost;
    }

    Balancer balancer;
    Random random{1, 1};
    std::vector<RoundFigures> figures;
    std::vector<double> earlier;
};

}  // namespace

TEST_CASE("balanced ranks are left alone, though their times scatter") {
    Job job(4);
    job.noise = 0.1;
    job.run(60s);
    CHECK(job.moves == 0);
}

TEST_CASE("a load that shifts is followed within a tenth of a second") {
    Job job(2);
    for (int shift = 0; shift < 10; ++shift) {
        job.shares = shift % 2 ? std::vector{0.99, 0.01} : std::vector{0.01, 0.99};
        job.run(100ms);
        CHECK(job.run(1s) > 1.99);
    }
    CHECK(job.moves == 10);
}

TEST_CASE("a slower rank gets less") {
    Job job(3);
    job.speeds = {1, 0.5, 1};
    job.run(500ms);
    CHECK(job.run(5s) > 2.49);
    CHECK(job.shares[1] == Approx(0.2).margin(0.001));
}

TEST_CASE("an imbalance that cannot be mended is tried ever more seldom") {
    Job job(2);
    job.shares = {0.9, 0.1};
    job.can_move = false;
    job.run(60s);
    CHECK(job.attempts > 5);
    CHECK(job.attempts * 2ms < 60s * 0.01);
}

TEST_CASE("work gathers on as many ranks as there are CPUs, and spreads when there are more") {
    Job job(8);
    for (const int cpus : {2, 5, 0, 8}) {
        CAPTURE(cpus);
        job.free_cpus = cpus;
        job.run(2s);
        CHECK(job.working() == std::max(cpus, 1));
        const int moves = job.moves;
        CHECK(job.run(5s) == Approx(cpus ? cpus : 0.5).epsilon(0.01));
        CHECK(job.moves == moves);
    }
}

TEST_CASE("a brief lack of CPUs moves nothing") {
    Job job(2);
    for (int second = 0; second < 10; ++second) {
        job.free_cpus = 1;
        job.run(15ms);
        job.free_cpus = 2;
        job.run(1s);
    }
    CHECK(job.moves == 0);
}

TEST_CASE("idle CPUs that the job may not use cost little") {
    Job job(4);
    job.quota = 1;
    CHECK(job.run(300s) > 0.93);
}

TEST_CASE("ranks that do well on shared CPUs stay spread") {
    Job job(2);
    job.free_cpus = 0;
    job.starvation_penalty = 2;
    CHECK(job.run(300s) > 0.93);
}

TEST_CASE("work does not move to a machine without room for it") {
    const std::vector<double> sizes{1, 1, 1, 1};
    const std::vector<std::int32_t> halves{0, 0, 1, 1}, gathered{0, 0, 0, 0}, one_more{0, 0, 0, 1};
    const std::vector<int> machines{0, 1};
    constexpr std::uint64_t gb = 1'000'000'000;
    std::vector<RankMemory> memories{{10 * gb, 20 * gb}, {10 * gb, 100 * gb}};
    CHECK(move_fits_memory(sizes, halves, one_more, machines, memories));
    CHECK_FALSE(move_fits_memory(sizes, halves, gathered, machines, memories));
    memories[0].available_bytes = 40 * gb;
    CHECK(move_fits_memory(sizes, halves, gathered, machines, memories));
    CHECK_FALSE(move_fits_memory(sizes, halves, gathered, std::vector{0, 0}, memories));
}

TEST_CASE("the machine tells its memory and its idle time") {
    CHECK_FALSE(machine_identity().empty());
    CHECK(peak_resident_bytes() > 100'000);
    CHECK(available_bytes() > 1'000'000);
    CHECK(idle_cpu_time() > 0s);
}
