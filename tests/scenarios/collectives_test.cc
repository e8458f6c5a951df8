// Collectives from their scenario to their messages' rows.
#include <fmsim/models/wire_time.h>
#include <fmt/format.h>

#include <set>

#include "tests/models/runs.h"
#include "tests/scenarios/load_support.h"

using namespace std::chrono_literals;

namespace fmsim::test {
namespace {

using scenarios::Scenario;

std::string on_rack(const std::string& entries, const std::string& link = "{rate: 400Gbps}", int hosts = 8) {
    return fmt::format(
        "defaults: {{protocol: rdma, rdma: {{mtu: 4000B}}, link: {}}}\n"
        "topology: {{generator: leaf-spine, leaves: 1, spines: 1, hosts_per_leaf: {}}}\n"
        "traffic: [{}]\n",
        link, hosts, entries);
}

/// Links so fast and long that a step takes a millisecond, whatever it sends.
const std::string by_delay = "{rate: 100Tbps, delay: 500us}";

double seconds_to_finish(const Outcome& outcome) {
    REQUIRE(std::ranges::count(outcome.flows, sim::never, &FlowResult::finish) == 0);
    return in_seconds(std::ranges::max(outcome.flows, {}, &FlowResult::finish).finish);
}

double total_bytes(const Scenario& scenario) {
    double bytes = 0;
    for (const FlowSpec& flow : scenario.spec.flows) bytes += static_cast<double>(flow.bytes);
    REQUIRE(bytes == scenario.spec.programs.at(0).job->volume().bytes);
    return bytes;
}

/// Of so much payload at 400 Gbps, with RoCE's headers.
double seconds_for(double bytes) { return bytes * 4044 / 4000 / 50e9; }

TEST_CASE_METHOD(Loader, "a collective moves the bytes and takes the steps of its algorithm") {
    struct Case {
        const char* keys;
        std::size_t flows;
        int times_size;
        int steps;
    };
    for (const Case& each : {Case{"allreduce", 112, 14, 14},
                             {"allreduce, channels: 3", 336, 14, 14},
                             {"allreduce, algorithm: direct", 112, 14, 2},
                             {"allreduce, algorithm: halving-doubling", 48, 14, 6},
                             {"allreduce, algorithm: tree", 28, 14, 6},
                             {"allgather", 56, 7, 7},
                             {"allgather, algorithm: halving-doubling", 24, 7, 3},
                             {"reducescatter", 56, 7, 7},
                             {"alltoall", 56, 7, 1},
                             {"alltoall, algorithm: pairwise", 56, 7, 7},
                             {"broadcast, root: h3", 7, 7, 7},
                             {"reduce, root: h3", 7, 7, 7},
                             {"sendrecv", 8, 8, 1}}) {
        INFO(each.keys);
        const std::string text = on_rack(fmt::format("{{kind: {}, size: 8000B, start: 1s}}", each.keys), by_delay);
        const Scenario once = load(text);
        CHECK(once.spec.flows.size() == each.flows);
        CHECK(total_bytes(once) == each.times_size * 8000);
        CHECK(total_bytes(load(text, {"traffic.0.size=8003B"})) == each.times_size * 8003);
        CHECK(seconds_to_finish(run_alone(once.spec)) == Approx(1 + each.steps * 1e-3).margin(1e-6));
    }
    const Scenario thrice = load(on_rack("{kind: allreduce, size: 8000B, repeat: 3, gap: 10ms}", by_delay));
    CHECK(seconds_to_finish(run_alone(thrice.spec)) == Approx(3 * (10e-3 + 14e-3)).margin(1e-6));
}

TEST_CASE_METHOD(Loader, "a broadcast leaves from its root, and a reduction ends there") {
    const FlowList out = load(on_rack("{kind: broadcast, size: 1KB, root: h3}")).spec.flows;
    const FlowList in = load(on_rack("{kind: reduce, size: 1KB, root: h3}")).spec.flows;
    CHECK(std::pair(out[0].from, out[6].to) == std::pair(3U, 2U));
    CHECK(std::pair(in[0].from, in[6].to) == std::pair(4U, 3U));
    CHECK_THAT(refusal(on_rack("{kind: broadcast, size: 1KB, hosts: 2, root: h3}")), ContainsSubstring("not one of"));
}

TEST_CASE_METHOD(Loader, "a collective waits for each host's own part of another") {
    const Scenario scenario =
        load(on_rack("{kind: alltoall, hosts: [h2, h3, h4], size: 3KB, after: sum, gap: 10ms}, "
                     "{kind: allreduce, name: sum, hosts: 4, size: 4KB, repeat: 2}",
                     by_delay));
    const Outcome outcome = run_alone(scenario.spec);
    CHECK(seconds_to_finish(outcome) == Approx(12e-3 + 10e-3 + 1e-3).margin(1e-6));
    CHECK(std::pair(scenario.spec.flows.at(5).from, outcome.flows[5].start) == std::pair<NodeId, Time>(4, 10ms));
    CHECK(scenario.entries.at(0).name == "0");
    CHECK(scenario.entries.at(1).first_flow == 6);
}

TEST_CASE_METHOD(Loader, "an undisturbed ring keeps its links full, and a host that is late delays it by as much") {
    const int hosts = GENERATE(2, 5, 16);
    const std::string entries = fmt::format(
        "{{name: late, kind: allgather, hosts: [h0, h16], size: 2B}}, "
        "{{name: ring, kind: allreduce, hosts: {}, size: 16MB, after: late}}",
        hosts);
    const std::string text = on_rack(entries, "{rate: 400Gbps}", 17);
    const Outcome undisturbed = run_alone(load(text).spec);
    // Each host's link also carries the acknowledgements of what it receives.
    const double with_acks = (4044.0 + 48) / 4044;
    const double latency = 2 * 2e-6;  // Of `late`, and of the last packet.
    CHECK(seconds_to_finish(undisturbed) - latency ==
          Approx(with_acks * seconds_for(2 * (hosts - 1) * 16e6 / hosts)).epsilon(0.002));
    // A message's turn comes when the last packet before it begins to leave.
    for (const FlowResult& flow : std::span(undisturbed.flows).subspan(2))
        CHECK(in_seconds(flow.finish - flow.start) < with_acks * (in_seconds(flow.ideal_fct) + seconds_for(4000)));
    const double late = seconds_to_finish(run_alone(load(text, {"traffic.late.start=500us"}).spec));
    CHECK(late - seconds_to_finish(undisturbed) == Approx(500e-6).epsilon(0.01));
}

TEST_CASE_METHOD(Loader, "a broadcast and a tree pass on each chunk as it arrives") {
    CHECK(seconds_to_finish(run_alone(load(on_rack("{kind: broadcast, size: 40MB}")).spec)) ==
          Approx(1.09 * seconds_for(40e6)).epsilon(0.03));
    const Scenario whole = load(on_rack("{kind: broadcast, size: 4MB, chunk: 4MB}"));
    CHECK(seconds_to_finish(run_alone(whole.spec)) == Approx(7 * (seconds_for(4e6) + 2e-6)).epsilon(0.01));
    // Without pipelining it would take six times half the buffer.
    const Scenario tree = load(on_rack("{kind: allreduce, algorithm: tree, size: 40MB, cc: none}"),
                               {"defaults.switch.buffer=64MB", "defaults.switch.pfc=true"});
    CHECK(seconds_to_finish(run_alone(tree.spec)) == Approx(2.15 * seconds_for(40e6)).epsilon(0.1));
}

TEST_CASE_METHOD(Loader, "in the two trees no host sends more than twice the buffer, and every host is reached") {
    for (int hosts = 2; hosts <= 33; ++hosts) {
        INFO(hosts);
        const Scenario scenario = load(on_rack("{kind: allreduce, algorithm: tree, size: 2000B}", by_delay, hosts));
        std::vector<std::uint64_t> sent(hosts), received(hosts);
        for (const FlowSpec& flow : scenario.spec.flows) {
            sent.at(flow.from) += flow.bytes;
            received.at(flow.to) += flow.bytes;
        }
        CHECK(sent == received);
        CHECK(std::ranges::min(sent) >= 2000);
        CHECK(std::ranges::max(sent) <= 4000);
        CHECK(seconds_to_finish(run_alone(scenario.spec)) < 2 * std::bit_width(hosts - 1U) * 1e-3 + 1e-6);
    }
}

TEST_CASE_METHOD(Loader, "a ring keeps its paths, so a collision lasts and its absence does too") {
    const std::string text =
        "defaults: {protocol: rdma, link: {rate: 100Gbps}, switch: {buffer: 32MB, pfc: true}}\n"
        "topology: {generator: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 2}\n"
        "traffic: [{kind: allreduce, hosts: [h0, h2], size: 800KB, repeat: 12},\n"
        "          {kind: allreduce, hosts: [h1, h3], size: 800KB, repeat: 12}]\n";
    const double free = seconds_to_finish(run_alone(load(text, {"topology.fabric_link.rate=400Gbps"}).spec));
    std::set<bool> collides;
    for (int seed = 1; seed <= 16; ++seed) {
        const double time = seconds_to_finish(run_alone(load(text, {fmt::format("seed={}", seed)}).spec));
        CHECK((time < 1.05 * free || time > 1.7 * free));
        collides.insert(time > 1.5 * free);
    }
    CHECK(collides.size() == 2);
}

TEST_CASE_METHOD(Loader, "a TCP connection shakes hands once, and keeps its window between iterations") {
    const Outcome outcome = run_alone(
        load(on_rack("{kind: sendrecv, hosts: 2, size: 1MB, protocol: tcp, repeat: 8, gap: 10ms}", by_delay)).spec);
    const auto fct = [&](FlowId flow) { return in_seconds(outcome.flows[flow].finish - outcome.flows[flow].start); };
    CHECK(fct(0) > 12e-3);
    CHECK(fct(14) < 3.1e-3);
    CHECK(in_seconds(outcome.flows[0].ideal_fct) == Approx(3e-3).epsilon(0.01));
    CHECK(in_seconds(outcome.flows[14].ideal_fct) == Approx(1e-3).epsilon(0.01));
}

TEST_CASE_METHOD(Loader, "nothing is unrolled, and the limit on flows is only for rows") {
    const std::string text =
        "topology: {generator: leaf-spine, leaves: 128, spines: 1, hosts_per_leaf: 128}\n"
        "traffic: [{kind: allreduce, size: 1GB}, {kind: alltoall, size: 1GB, rows: false}]\n";
    CHECK_THAT(refusal(text), ContainsSubstring("limit") && ContainsSubstring("rows: false"));
    const Scenario scenario = load(text, {"traffic.0.rows=false"});
    CHECK(scenario.spec.flows.empty());
    CHECK(scenario.spec.programs.at(0).job->messages() == 2ULL * 16383 * 16384);
    CHECK_THAT(refusal(text, {"traffic.0.repeat=100000000000000"}), ContainsSubstring("limit"));
    CHECK_THAT(refusal(text + "record: {interval: 1ms, flows: [a]}", {"traffic.0.rows=false", "traffic.0.name=a"}),
               ContainsSubstring("rows"));
}

TEST_CASE_METHOD(Loader, "across servers a ring and a tree keep to their rails, and use every NIC alike") {
    const int servers = GENERATE(2, 3, 5), gpus = GENERATE(3, 8);
    const std::string algorithm = GENERATE("ring", "tree");
    const double bytes = 960'000.0 * servers * gpus, hosts = servers * gpus;
    // Without a spine, a message that changed rails would be refused.
    const Scenario scenario = load(fmt::format(
        "defaults: {{protocol: rdma, rdma: {{mtu: 4000B, cc: none}}, switch: {{buffer: 64MB, pfc: true}}}}\n"
        "topology: {{generator: rail, servers: {0}, gpus_per_server: {1}, servers_per_leaf: {0}, spines: 0,\n"
        "           host_link: {{rate: 400Gbps, delay: 100ns}}, scale_up_link: {{rate: 40Tbps, delay: 10ns}}}}\n"
        "traffic: [{{kind: allreduce, size: {2:.0f}B, algorithm: {3}}}]\n",
        servers, gpus, bytes, algorithm));
    std::map<NodeId, double> by_nic;
    for (const FlowSpec& flow : scenario.spec.flows) {
        if (!scenario.spec.share_server(flow.from, flow.to)) by_nic[flow.from] += static_cast<double>(flow.bytes);
    }
    REQUIRE(by_nic.size() == scenario.spec.programs[0].hosts.size());
    const double time = seconds_to_finish(run_alone(scenario.spec));
    if (algorithm == "tree") {
        for (const auto& [host, sent] : by_nic) CHECK((sent == by_nic[host - host % gpus] && sent <= 2 * bytes / gpus));
        CHECK(time < 1.5 * seconds_for(2 * bytes / gpus));
        return;
    }
    for (const auto& [host, sent] : by_nic) CHECK(sent == 2 * (hosts - 1) * bytes / hosts / gpus);
    CHECK(time == Approx(seconds_for(by_nic[0])).epsilon(0.03));
}

TEST_CASE_METHOD(Loader, "each direction of each connection is a flow of its own to a queue") {
    const Scenario scenario = load(on_rack("{kind: alltoall, size: 8KB}") + "record: {pcap: all}\n");
    std::set<std::uint64_t> keys;
    for (const CapturedPacket& captured : run_alone(scenario.spec).observed.packets)
        keys.insert(captured.packet.flow_key());
    CHECK(keys.size() == 2 * 8 * 7);
}

TEST_CASE_METHOD(Loader, "a hold of a message lasts until the next on its connection") {
    Scenario scenario = load(on_rack("{kind: sendrecv, hosts: 2, size: 400KB, repeat: 4, gap: 1ms, cc: none}"));
    NetworkSpec& spec = scenario.spec;
    spec.drive = {.driver = Driver::steering, .listed = spec.extent()};
    // Before the first message, before a later one, and at the start of another.
    spec.drive.holds = {
        {0s, 0, {.rate = gbps(100)}}, {0s, 4, {.rate = gbps(200)}}, {1ms + 1ns, 1, {.rate = gbps(100)}}};
    const Outcome outcome = run_alone(spec);
    const auto sending = [&](FlowId flow) {
        return (in_seconds(outcome.flows[flow].finish - outcome.flows[flow].start) - 2e-6) / seconds_for(400e3);
    };
    for (FlowId flow = 0; const double times : {4, 4, 1, 1, 2, 1, 1, 1})
        CHECK(sending(flow++) == Approx(times).epsilon(0.03));
}

TEST_CASE_METHOD(Loader, "a connection that has been idle for long starts slowly again, if its keys say so") {
    const auto second_message = [&](const std::string& keys, const std::string& gap) {
        const std::string entry = "{kind: sendrecv, hosts: 2, protocol: tcp, size: 219000B, repeat: 2, gap: " + gap;
        const Outcome outcome = run_alone(load(on_rack(entry + ", " + keys + "}", by_delay)).spec);
        const FlowResult& last = outcome.flows.back();
        return std::lround(in_seconds(last.finish - last.start) * 1000);
    };
    // 150 packets take one trip of 1 ms in an open window, and three more round trips from a window of 10.
    CHECK(second_message("restart_after_idle: true", "5s") == 7);
    CHECK(second_message("preset: linux", "5s") == 7);
    CHECK(second_message("preset: linux", "100ms") == 1);
    CHECK(second_message("preset: linux, restart_after_idle: false", "5s") == 1);
}

constexpr std::uint64_t seeds_of_collectives = 90, seeds_of_applications = 50;

std::string random_scenario(std::uint64_t seed) {
    sim::Random random(seed, 0);
    const auto one_of = [&](std::initializer_list<const char*> choices) {
        return choices.begin()[random.below(choices.size())];
    };
    const auto carrier = [&] {
        return one_of({"protocol: tcp", "protocol: tcp, preset: linux", "protocol: tcp, preset: linux, cc: bbr",
                       "protocol: tcp, delayed_ack: true, cc: dctcp", "protocol: tcp, sack: false", "protocol: rdma",
                       "protocol: rdma, cc: hpcc", "protocol: rdma, max_timeouts: 1", "protocol: ndp, mtu: 1400B"});
    };
    const bool has_applications = seed > seeds_of_collectives;
    const auto job = [&]() -> std::string {
        if (has_applications) {
            return one_of({"kind: rpc, from: h0, to: h5, request: 1B, response: 9001B, count: 5",
                           "kind: rpc, from: [h0, h6], to: h1..h5, request: 3KB, response: 20KB, count: 3, "
                           "service: 2us, think: 9us, distribution: pareto",
                           "kind: onoff, from: h0, to: h7, rate: 9Gbps, on_time: 20us, off_time: 9us, stop: 200us",
                           "kind: onoff, from: h1, to: h0, rate: 30Gbps, on_time: 5us, off_time: 5us, stop: 90us, "
                           "distribution: exponential"});
        }
        if (random.chance(0.25)) {
            return fmt::format(
                "kind: training, hosts: 8, model: {{layers: 3, hidden: 16, sequence: 64}}, parallel: {{{}}}, "
                "global_batch: 8, flops: 1e11, iterations: 2, rows: true",
                one_of({"tensor: 2, pipeline: 2, data: 2", "pipeline: 2, data: 4, expert: 2", "tensor: 4, data: 2"}));
        }
        const char* const kind =
            one_of({"allreduce", "allreduce, algorithm: tree", "allreduce, algorithm: direct", "alltoall", "broadcast",
                    "allgather, algorithm: halving-doubling", "alltoall, algorithm: pairwise", "reduce", "sendrecv"});
        const char* const hosts = one_of({"8", "4", "[h7, h0, h5, h2]"});
        const char* const size = one_of({"3B", "9001B", "70KB"});
        return fmt::format("kind: {}, hosts: {}, size: {}, repeat: 2, gap: {}", kind, hosts, size,
                           one_of({"0s", "9us"}));
    };
    std::string text = fmt::format("seed: {}\n", seed);
    text += one_of({"topology: {generator: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 4}\n",
                    "topology: {generator: rail, servers: 4, gpus_per_server: 2, servers_per_leaf: 2, spines: 2}\n",
                    "topology: {generator: rail, servers: 2, gpus_per_server: 4, spines: 2}\n"});
    text += one_of({"", "", "duration: 150us\n"});
    text += one_of({"", "defaults: {link: {loss: 0.01}}\n", "defaults: {link: {queue: {limit: 8p}}}\n",
                    "defaults: {switch: {buffer: 1MB, pfc: true}}\n", "defaults: {switch: {trim: true}}\n"});
    text += one_of({"", "", "routing: {multipath: spray}\n", "events: [{at: 40us, link_down: [leaf0, spine0]}]\n",
                    "events: [{at: 60us, link_down: [leaf0, h0]}]\n"});
    text += "traffic:\n";
    for (const char* const name : {"a", "b"}) {
        text += fmt::format("  - {{name: {}, {}, ", name, job());
        text += fmt::format("{}, ", carrier());
        if (!has_applications) text += one_of({"channels: 2, ", "chunk: 2KB, ", ""});
        text += *name == 'b' && random.chance(0.4) ? "after: a}\n" : "start: 1us}\n";
        text += "  - {kind: permutation, size: 20KB}\n";
    }
    return text;
}

TEST_CASE_METHOD(Loader, "jobs have one answer, which neither rows nor recording change") {
    load_plugin(registry, FMSIM_NDP);
    for (std::uint64_t seed = 1; seed <= seeds_of_collectives + seeds_of_applications; ++seed) {
        const std::string text = random_scenario(seed);
        INFO(text);
        const Scenario scenario =
            load(text + fmt::format("record: {{flows: all, pcap: [[leaf0, spine1]], {}}}\n",
                                    seed % 2 ? "interval: 100ms" : "interval: 5us, start: 30us, stop: 90us"));
        const Outcome alone = run_alone(scenario.spec, registry);
        REQUIRE_THAT(fault_in(scenario.spec, seed, alone, registry), Catch::Equals(""));
        for (FlowId id = 0; const FlowResult& flow : alone.flows) {
            INFO("flow " << id);
            const FlowSpec spec = scenario.spec.flows[id++];
            if (flow.finish != sim::never) REQUIRE(flow.delivered_bytes == spec.bytes);
            if (scenario.spec.duration == sim::never)
                REQUIRE(flow.sent_packets == flow.delivered_packets + flow.dropped_packets);
        }
        const Scenario bare = load(text, {"traffic.a.rows=false", "traffic.b.rows=false"});
        const Outcome without = run_alone(bare.spec, registry);
        REQUIRE(without.flows.size() == 16);
        REQUIRE(without.totals.digest == alone.totals.digest);
        REQUIRE_THAT(fault_in(bare.spec, seed, without, registry), Catch::Equals(""));
    }
}

}  // namespace
}  // namespace fmsim::test
