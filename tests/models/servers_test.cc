// Chunks within servers, and the signals of triggers between hosts.
#include <fmt/format.h>

#include <array>

#include "scenarios/drive/driven_run.h"
#include "tests/models/runs.h"
#include "tests/scenarios/load_support.h"

namespace fmsim::test {
namespace {

using namespace std::chrono_literals;

/// Four GPUs, whose links take a nanosecond for 100 bytes. A flow's chunk takes `chunk_time`.
const std::string server = "topology: {hosts: [a, b, c, d], servers: [[a, b, c, d]], scale_up_link: {rate: 800Gbps}}\n";
constexpr Time chunk_time{1'310'720};

struct Runs : Loader {
    Outcome run(const std::string& text, const std::vector<std::string>& sets = {}) const {
        Outcome outcome = run_alone(load(text, sets).spec);
        CHECK(outcome.conserves_packets());
        return outcome;
    }
};

bool is_near(Time time, Time expected, Time tolerance) { return std::chrono::abs(time - expected) <= tolerance; }

TEST_CASE_METHOD(Runs, "a lone flow in a server takes its bytes at the slower link's rate, and two delays") {
    const std::string kind = GENERATE("tcp", "rdma");
    const auto [change, sending] = GENERATE(table<std::string, Time>({
        {"", 10us},
        {"overrides: [{between: [a, nvswitch0], rate: 200Gbps}]", 40us},
        {"overrides: [{between: [b, nvswitch0], reverse: {rate: 400Gbps}}]", 20us},
    }));
    const Outcome outcome =
        run(server + "traffic: [{kind: " + kind + ", from: a, to: b, size: 1MB, start: 5us}]\n" + change);
    const FlowResult& flow = outcome.flows.at(0);
    CHECK(flow.finish == 5us + sending + 2us);
    CHECK(flow.ideal_fct == sending + 2us);
    CHECK(flow.acked == flow.finish + 2us);
    CHECK(outcome.totals.simulated == flow.acked);
    CHECK((flow.sent_packets == 8 && flow.delivered_packets == 8 && flow.delivered_bytes == 1'000'000));
    CHECK(outcome.totals.packet_hops == 16);
    CHECK((outcome.ports[0].bytes == 1'000'000 && outcome.ports[3].bytes == 1'000'000 && outcome.ports[1].bytes == 0));
}

TEST_CASE_METHOD(Runs, "connections share a GPU's way out and its way in, and a large message blocks no other") {
    const auto [second, third] = GENERATE(table<std::string, std::string>({
        {"from: a, to: c", "from: a, to: d"},
        {"from: c, to: b", "from: d, to: b"},
    }));
    const Outcome outcome =
        run(server + "traffic:\n- {kind: rdma, from: a, to: b, size: 100MB}\n- {kind: rdma, size: 10MB, " + second +
            "}\n- {kind: rdma, size: 100B, start: 100us, " + third + "}");
    CHECK(outcome.flows[0].finish == 1100us + 1ns + 2us);
    CHECK(is_near(outcome.flows[1].finish, 202us, 2 * chunk_time));
    CHECK(outcome.flows[2].finish <= 102us + 3 * chunk_time);
}

TEST_CASE_METHOD(Runs, "a slow GPU holds back only its own connections") {
    const std::string slow = server + "overrides: [{between: [c, nvswitch0], rate: 80Gbps}]\n";
    for (const char* ends : {"from: a, to: c", "from: c, to: b"}) {
        const Outcome outcome =
            run(slow + "duration: 1ms\ntraffic: [{kind: tcp, from: a, to: b}, {kind: tcp, " + ends + "}]");
        CHECK(outcome.flows[0].delivered_bytes > 89'000'000);
        CHECK(outcome.flows[1].delivered_bytes > 9'700'000);
        CHECK(outcome.flows[0].delivered_bytes + outcome.flows[1].delivered_bytes < 100'000'000);
    }
}

TEST_CASE_METHOD(Runs, "a stream in a server keeps its rate") {
    const Outcome outcome = run(server + "traffic: [{kind: cbr, from: a, to: b, rate: 8Gbps, stop: 1ms}]");
    CHECK(is_near(outcome.flows[0].finish, 1ms, 3us));
    CHECK(outcome.flows[0].finish == outcome.flows[0].ideal_fct);
    CHECK(outcome.flows[0].delivered_packets == outcome.flows[0].sent_packets);
}

TEST_CASE_METHOD(Runs, "a link in a server follows set_link, and its series never passes its rate") {
    const Outcome outcome = run(server +
                                "traffic: [{kind: rdma, from: a, to: b, size: 1MB}]\n"
                                "events: [{at: 5us, set_link: {between: [a, nvswitch0], rate: 80Gbps, delay: 3us}}]\n"
                                "record: {interval: 1us, links: [[a, nvswitch0]], flows: all}");
    CHECK(outcome.flows[0].finish == 5us + 50us + 4us);
    int samples = 0;
    for (const PortSample& sample : outcome.observed.ports) {
        if (sample.port != 0 || sample.time > 55us) continue;
        ++samples;
        CHECK(Time(100 * sample.sent_bytes) == std::min<Time>(sample.time, 5us) * 9 + sample.time);
    }
    CHECK(samples == 55);
    CHECK(outcome.observed.flows.at(3).acked_bytes == 128 << 10);
}

TEST_CASE_METHOD(Runs, "the GPUs of a SimAI server reduce through their NVSwitch alone") {
    write("net",
          "4 2 1 1 4 A100\n2 3\n0 2 2400Gbps 0.000025ms 0\n1 2 2400Gbps 0.000025ms 0\n"
          "0 3 100Gbps 0.0005ms 0\n1 3 100Gbps 0.0005ms 0\n");
    const Outcome outcome =
        run("topology: {file: net}\ntraffic: [{kind: allreduce, protocol: rdma, size: 2MB, repeat: 4}]");
    // Each GPU sends 8 MB, which takes 26.7 us.
    CHECK(is_near(outcome.totals.simulated, 27us, 1us));
    for (PortId port = 0; port < 8; ++port) CHECK(outcome.ports[port].bytes == (port < 4 ? 8'000'000 : 0));
}

TEST_CASE_METHOD(Runs, "a ring over rails runs at the sum of a server's NICs, with or without rows") {
    const std::string text =
        "defaults: {protocol: rdma, rdma: {mtu: 4000B}, link: {rate: 100Gbps}}\n"
        "topology: {generator: rail, servers: 2, gpus_per_server: 4, spines: 0}\n"
        "traffic: [{kind: allreduce, size: 64MB}]";
    const Outcome with = run(text), without = run(text, {"traffic.0.rows=false"});
    // 2 x 7/8 of the buffer leave each server, over four NICs.
    CHECK(with.totals.simulated > 2240us);
    CHECK(with.totals.simulated < 2240us * 106 / 100);
    CHECK((with.totals.digest == without.totals.digest && with.totals.simulated == without.totals.simulated));
    CHECK(without.flows.empty());
    REQUIRE(with.flows.size() == 4 * 14 * 8);
    for (const FlowResult& flow : with.flows) {
        REQUIRE(flow.delivered_bytes == 2'000'000);
        REQUIRE((flow.finish - flow.start >= flow.ideal_fct && flow.acked > flow.finish && flow.acked != sim::never));
    }
}

TEST_CASE_METHOD(Runs, "a driver's transfer in a server calls back at its very time") {
    sim::Team alone;
    scenarios::DrivenRun driven({write("s.yaml", server)}, std::nullopt, alone, nullptr, {});
    std::vector<Time> times;
    driven.on_received = [&](const scenarios::Transfer& arrived) {
        times.push_back(driven.now());
        if (arrived.to == 1) driven.start_transfer(1, 2, 1'000'000, 0);
    };
    driven.start_transfer(0, 1, 1'000'000, 0);
    while (driven.advance(sim::never)) continue;
    CHECK(times == std::vector<Time>{12us, 24us});
}

TEST_CASE_METHOD(Runs, "a driver reads and slows a link in a server, and a replay goes the same way") {
    sim::Team alone;
    scenarios::DrivenRun driven({write("s.yaml", server + "traffic: [{kind: tcp, from: a, to: b, size: 1MB}]")},
                                std::nullopt, alone, nullptr, {.driver = Driver::steering});
    while (driven.advance(5us) && driven.now() < 5us) continue;
    CHECK(driven.read_port(0).sent_bytes == 500'000);
    CHECK(driven.read_flow(0).acked_bytes == 256 << 10);
    CHECK_THROWS_WITH(driven.hold_flow(0, {}), ContainsSubstring("within a server"));
    CHECK_THROWS_WITH(driven.change_links(R"({"link_down": ["a", "nvswitch0"]})"), ContainsSubstring("never fail"));
    driven.change_links(R"({"set_link": {"between": ["a", "nvswitch0"], "rate": "80Gbps"}})");
    while (driven.advance(sim::never)) continue;
    CHECK(driven.read_flow(0).finish == 5us + 50us + 2us);
    CHECK(driven.read_flow(0).acked_bytes == 1'000'000);
    CHECK(run_alone(driven.scenario().spec).totals.digest == driven.digest());
}

TEST_CASE_METHOD(Runs, "a trigger at another host takes the path's delay") {
    write("ring",
          "Nodes 2\nConnections 3\n0->1 id 1 start 0 size 100000 send_done_trigger 1\n"
          "1->0 id 2 trigger 1 size 100000 recv_done_trigger 2\n0->1 id 3 trigger 2 size 100000\n"
          "trigger id 1 oneshot\ntrigger id 2 oneshot\n");
    const std::string text = chain + "traffic: [{kind: trace, file: ring, protocol: rdma}]\n";
    const Outcome outcome = run(text);
    CHECK(outcome.flows[1].start == outcome.flows[0].acked + 5002us);
    CHECK(outcome.flows[2].start == outcome.flows[1].finish);

    const std::string outage = fmt::format("events: [{{at: {}ps, link_down: middle}}, {{at: 1s, link_up: middle}}]",
                                           outcome.flows[0].acked.count());
    CHECK(run(text + outage).flows[1].start == 1s + 5002us);
}

TEST_CASE_METHOD(Runs, "a barrier fires at each host when its last signal is there") {
    write(
        "m",
        "Nodes 4\nConnections 4\n0->1 start 0 size 100 recv_done_trigger 1\n2->3 start 0 size 200 recv_done_trigger 1\n"
        "3->0 trigger 1 size 1\n0->1 trigger 1 size 1\ntrigger id 1 barrier count 2\n");
    const std::string trace = "traffic: [{kind: trace, file: m}]";
    const Outcome outcome = run(server + trace);
    CHECK(outcome.flows[2].start == 4us + 1ns);
    CHECK(outcome.flows[3].start == 4us + 2ns);
    CHECK_THAT(
        refusal("topology: {hosts: [a, b, c, d], links: [{between: [a, b]}, {between: [c, d]}, {between: [a, d]}]}\n" +
                trace),
        ContainsSubstring("m:3: this flow's trigger sends from \"b\" to \"d\", which no path joins"));
}

TEST_CASE_METHOD(Runs, "htsim's messages of one connection follow each other") {
    write("m",
          "Nodes 2\nConnections 4\n0->1 id 1 msg 1 start 9000000 size 100\n0->1 id 1 msg start 0 size 100\n"
          "0->1 id 1 start 0 size 100 msg 3\n0->1 id 2 msg 1 start 0 size 100\n");
    const Outcome outcome = run(server + "traffic: [{kind: trace, file: m}]");
    CHECK((outcome.flows[1].start == 0s && outcome.flows[3].start == 0s));
    CHECK(outcome.flows[2].start == outcome.flows[1].acked);
    CHECK(outcome.flows[0].start == 9us);
}

TEST_CASE_METHOD(Runs, "servers and signals have one answer, under any partition, moves and checkpoints") {
    write("m",
          "Nodes 9\nConnections 5\n0->4 start 0 size 9000 send_done_trigger 1\n1->2 start 0 size 300000 "
          "recv_done_trigger 1\n"
          "8->6 trigger 1 size 200000 send_done_trigger 2\n5->1 trigger 1 size 1 recv_done_trigger 2\n3->7 trigger 2 "
          "size 1\n"
          "trigger id 1 barrier count 2\ntrigger id 2 multishot\n");
    for (std::uint64_t seed = 1; seed <= 60; ++seed) {
        sim::Random random(seed, 0);
        const auto pick = [&](auto... choices) {
            return std::array<const char*, sizeof...(choices)>{choices...}[random.below(sizeof...(choices))];
        };
        const auto traffic = [&] {
            return pick("{kind: flows, sizes: 150KB, count: 12, stop: 40us}",
                        "{kind: allreduce, size: 900KB, repeat: 2}", "{kind: allreduce, size: 600KB, rows: false}",
                        "{kind: alltoall, size: 300KB}", "{kind: broadcast, size: 7MB, hosts: [h0, h1, h2]}",
                        "{kind: incast, to: h1, senders: 4, size: 300KB}",
                        "{kind: cbr, from: h0, to: h1, rate: 20Gbps, stop: 30us}", "{kind: trace, file: m}");
        };
        const std::string text = fmt::format(
            "seed: {}\ndefaults: {{protocol: rdma, rdma: {{mtu: 9000B}}, link: {{rate: 100Gbps}}}}\n"
            "topology: {{generator: rail, servers: 3, gpus_per_server: 3, servers_per_leaf: 2, scale_up_link: {}}}\n"
            "traffic: [{}, {}]\n{}\n{}\nrecord: {{interval: 7us, links: [[h1, nvswitch0]], flows: all}}\n",
            seed, pick("{}", "{rate: 333Gbps, delay: 0s}", "{rate: 800Gbps, delay: {uniform: [1ns, 9us]}}"), traffic(),
            traffic(), pick("", "", "duration: 25us"),
            pick("", "events: [{at: 3us, set_link: {between: [h1, nvswitch0], rate: 90Gbps, delay: 2ns}}]",
                 "events: [{at: 4us, link_down: [h8, leaf5]}, {at: 60us, link_up: [h8, leaf5]}]"));
        INFO(text);
        const NetworkSpec spec = load(text).spec;
        REQUIRE(fault_in(spec, seed, run_alone(spec)).empty());
    }
}

}  // namespace
}  // namespace fmsim::test
