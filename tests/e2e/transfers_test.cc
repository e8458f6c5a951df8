// Runs that a program drives by transfers: on any ranks, from inside callbacks or from outside, and in a replay.
#include <fmt/format.h>

#include <fmsim/scenarios/network.h>

#include "scenarios/drive/driven_run.h"
#include "tests/e2e/driven_networks.h"
#include "tests/e2e/sandbox.h"
#include "tests/support/catch.h"
#include "tests/support/fake_job.h"

namespace fmsim::test {
namespace {

using namespace std::chrono_literals;
using scenarios::DrivenRun;
using scenarios::Network;
using scenarios::NodeId;
using scenarios::Transfer;
using sim::Time;

constexpr NodeId hosts = 16;
constexpr std::uint64_t chains = 6, hops = 5;

/// By tag.
using Arrivals = std::map<std::uint64_t, Time>;

/// Chains of transfers, each of which begins at the time and, unless `jumps`, at the host where the last has arrived.
struct Relay {
    static Transfer first(std::uint64_t chain) { return make(static_cast<NodeId>(chain / 2), chain * hops); }
    std::optional<Transfer> after(const Transfer& arrived) const {
        if ((arrived.tag + 1) % hops == 0) return std::nullopt;
        return make(jumps ? (arrived.to + 7) % hosts : arrived.to, arrived.tag + 1);
    }
    static Transfer make(NodeId from, std::uint64_t tag) {
        const std::array<std::uint64_t, 4> sizes{1, 960, 20'000, 100'000};
        return {from, static_cast<NodeId>(from + 1 + sim::mix(tag) % 3 * 4) % hosts, 0, sizes[sim::mix(~tag) % 4], tag};
    }

    bool jumps = false;
};

/// One process, which acts within callbacks.
Arrivals relay_in_callbacks(const std::filesystem::path& scenario, const std::filesystem::path& out) {
    Network network({scenario}, {.out = out});
    Arrivals arrivals;
    const auto start = [&](const Transfer& next) { network.start_transfer(next.from, next.to, next.bytes, next.tag); };
    network.on_received([&](const Transfer& arrived) {
        arrivals[arrived.tag] = network.now();
        if (const auto next = Relay{}.after(arrived)) start(*next);
    });
    for (std::uint64_t chain = 0; chain < chains; ++chain) start(Relay::first(chain));
    network.finish();
    return arrivals;
}

/// Any ranks, which stop at each arrival and then all know of it, as a federate's do. They also stop at times of their
/// own, which must change nothing.
Arrivals relay_from_outside(const std::filesystem::path& scenario, const std::filesystem::path& out, Relay relay,
                            int ranks, std::uint64_t seed) {
    Arrivals arrivals;
    std::vector<Transfer> news;
    run_ranks(ranks, seed, [&](sim::Team& team) {
        DrivenRun run({scenario}, std::nullopt, team, nullptr,
                      {.protocol = seed % 2 ? sim::Protocol::window : sim::Protocol::null_message, .out = out});
        run.on_received = [&](const Transfer& arrived) {
            arrivals[arrived.tag] = run.now();
            news.push_back(arrived);
        };
        const auto start = [&](const Transfer& next) {
            if (run.owns(next.from)) run.start_transfer(next.from, next.to, next.bytes, next.tag);
        };
        for (std::uint64_t chain = 0; chain < chains; ++chain) start(Relay::first(chain));
        sim::Random random(seed, ranks);
        for (bool goes_on = true; goes_on;) {
            const Time last = run.now() + Time(random.chance(0.3) ? random.below(3) : 1'000'000 * random.below(200));
            const DrivenRun::Step step = run.advance_to_callback(last);
            REQUIRE(run.now() <= last);
            const std::vector<Transfer> heard = news;
            team.all_gather({});
            news.clear();
            team.all_gather({});
            REQUIRE(step.at_callback == !heard.empty());
            for (const Transfer& arrived : heard) {
                REQUIRE(arrivals[arrived.tag] == run.now());
                if (const auto next = relay.after(arrived)) start(*next);
            }
            goes_on = step.goes_on;
        }
        run.finish();
    });
    return arrivals;
}

TEST_CASE("transfers give the same files from callbacks, from outside on any ranks, and in a replay") {
    const std::uint64_t seed = GENERATE(range(1, 25));
    const Sandbox box;
    box.write("s.yaml", random_fabric(seed));
    CAPTURE(seed, box.read("s.yaml"));
    const Arrivals expected = relay_in_callbacks(box / "s.yaml", box / "inside");
    REQUIRE(expected.size() >= 2);
    for (const int ranks : {1, 3}) {
        const std::string out = fmt::format("outside-{}", ranks);
        CHECK(relay_from_outside(box / "s.yaml", box / out, {}, ranks, seed) == expected);
        CHECK(box.differences("inside", out) == no_files);
    }
    Arrivals in_rows;
    const std::string log = box.read("inside/inputs/driver.jsonl");
    for (std::size_t at = 0; const Row& row : box.table("inside/flows.csv")) {
        if (row.at("entry") != "transfers") continue;
        at = log.find("\"tag\":", at) + 6;
        if (!row.at("finish_ns").empty())
            in_rows[std::stoull(log.substr(at))] = Time(std::llround(std::stod(row.at("finish_ns")) * 1000));
    }
    CHECK(in_rows == expected);
    box.succeed({"replay", "inside", "-n", std::to_string(1 + seed % 3)});
}

TEST_CASE("an arrival on one rank can start a transfer on another at that very time") {
    const std::uint64_t seed = GENERATE(range(30, 38));
    const Sandbox box;
    box.write("s.yaml", random_fabric(seed));
    CAPTURE(seed, box.read("s.yaml"));
    CHECK(relay_from_outside(box / "s.yaml", box / "one", {true}, 1, seed) ==
          relay_from_outside(box / "s.yaml", box / "four", {true}, 4, seed));
    CHECK(box.differences("one", "four") == no_files);
    box.succeed({"replay", "four", "-n", "2"});
}

TEST_CASE("networks run side by side on some of a job's ranks") {
    const Sandbox box;
    REQUIRE(box.start({SPLIT_JOB, scenario("roce")}).wait().status == 0);
    box.succeed({"launch", "-n", "5", "--transport", GENERATE("shm", "tcp"), "--", SPLIT_JOB, scenario("roce")});
    for (const std::string pair : {"0", "1"}) {
        CHECK(box.differences("alone-" + pair, "pair-" + pair) == no_files);
        CHECK(box.summary("pair-" + pair).at("/run/ranks") == "2");
    }
}

TEST_CASE("a transfer's row is that of the same flow in a scenario, and its losses count") {
    const Sandbox box;
    const Words lossy{"defaults.link.loss=0.05", "duration=null"};
    box.succeed({"run", scenario("two-hosts"), "--out", "listed", "--set", lossy[0], "--set", lossy[1], "--set",
                 "traffic=[{name: transfers, kind: tcp, from: b, to: a, size: 100KB, start: 20ms}]"});
    Network network({scenario("two-hosts"), lossy + Words{"traffic=[]"}}, {.out = box / "driven"});
    network.run_until(20ms);
    network.start_transfer(network.node("b"), network.node("a"), 100'000);
    CHECK(network.finish().folder == box / "driven");
    CHECK(box.table("driven/flows.csv") == box.table("listed/flows.csv"));
    CHECK(box.table("driven/flows.csv").at(0).at("dropped_packets") != "0");
    CHECK(box.summary("driven").at("/flows_completed") == "1");
    CHECK_THROWS_AS(network.run(), std::logic_error);
    CHECK_THROWS_WITH(Network({box / "driven/scenario.yaml"}), ContainsSubstring("repeats a driven run"));
    box.fail(2,
             {"run", scenario("two-hosts"), "--set", lossy[0], "--set", lossy[1], "--set", "traffic=[]", "--out",
              "driven", "--resume"},
             {"different scenario"});
}

TEST_CASE("run_to_callback stops at each kind of callback, and next_event tells what is pending") {
    Network network({scenario("two-hosts"), {"traffic=[]", "duration=null"}});
    const NodeId a = network.node("a"), b = network.node("b");
    std::vector<Time> called;
    const auto note = [&](auto...) { called.push_back(network.now()); };
    network.on_received(note);
    network.on_acknowledged(note);
    CHECK(network.next_event() == sim::never);
    CHECK_FALSE(network.run_to_callback(1ms));
    CHECK(network.now() == 1ms);
    network.set_timer(b, 1h, note);
    CHECK(network.next_event() == 1h);
    network.start_transfer(a, b, 50'000);
    CHECK(network.next_event() == 1ms);
    for (std::size_t calls = 1; calls <= 2; ++calls) {
        REQUIRE(network.run_to_callback());
        REQUIRE(called.size() == calls);
        CHECK(network.now() == called.back());
    }
    // The sender's own timer, which is still pending, will do nothing.
    CHECK(network.next_event() == 1h);
    CHECK_FALSE(network.run_to_callback(1h));
    CHECK(network.run_to_callback(1h + Time{1}));
    network.set_timer(a, 1h, note);
    CHECK(network.run_to_callback());
    CHECK(network.now() == 1h);
    CHECK(called.size() == 4);
    CHECK_FALSE(network.run_to_callback());
    CHECK_THROWS_WITH(network.finish(), ContainsSubstring("no folder"));
}

TEST_CASE("a driven run that is not finished leaves no folder, and one that fails keeps what it measured") {
    const Sandbox box;
    Network({scenario("two-hosts")}, {.out = box / "dropped"}).run();
    CHECK_FALSE(box.has("dropped"));
    Network network({scenario("deadlock")}, {.out = box / "failed"});
    CHECK_THROWS_WITH(Network({scenario("two-hosts")}, {.out = box / "failed"}), ContainsSubstring("failed"));
    CHECK_THROWS_WITH(network.run(), ContainsSubstring("pause deadlock"));
    CHECK_THROWS_WITH(network.finish(), ContainsSubstring("failed/partial"));
    CHECK(box.table("failed/partial/flows.csv").size() == 5);
}

}  // namespace
}  // namespace fmsim::test
