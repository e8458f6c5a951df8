#include <fmt/format.h>

#include <map>
#include <set>

#include "tests/scenarios/load_support.h"

namespace fmsim::test {
namespace {

using namespace std::chrono_literals;
using models::FlowSpec;
using models::NodeId;
using scenarios::Scenario;

/// Sixteen hosts of 10 Gbit/s.
std::string on_fabric(const std::string& entries) {
    return "topology: {generator: fat-tree, k: 4}\ntraffic: [" + entries + "]\n";
}

/// a, b and m are on s, and m, c and d on t. Only m reaches them all, and z reaches nothing.
std::string on_islands(const std::string& entries) {
    return "topology:\n  hosts: [a, b, m, c, d, z]\n  switches: [s, t]\n  links: [{between: [a, s]}, {between: [b, "
           "s]}, "
           "{between: [m, s]}, {between: [m, t]}, {between: [c, t]}, {between: [d, t]}, {between: [a, b]}]\n"
           "traffic: [" +
           entries + "]\n";
}

using Arrival = std::tuple<NodeId, NodeId, std::uint64_t, std::int64_t>;

std::vector<Arrival> arrivals_of(const Scenario& scenario, std::size_t entry) {
    std::vector<Arrival> arrivals;
    const scenarios::TrafficEntry& range = scenario.entries.at(entry);
    for (const FlowSpec& flow : scenario.spec.flows.range(range.first_flow, range.flows)) {
        arrivals.emplace_back(flow.from, flow.to, flow.bytes, flow.start.count());
    }
    return arrivals;
}

std::set<NodeId> ends_of(const auto& flows, NodeId FlowSpec::*end) {
    std::set<NodeId> nodes;
    for (const FlowSpec& flow : flows) nodes.insert(flow.*end);
    return nodes;
}

double total_bytes(const Scenario& scenario) {
    double bytes = 0;
    for (const FlowSpec& flow : scenario.spec.flows) bytes += static_cast<double>(flow.bytes);
    return bytes;
}

/// When the last flow ends, if each takes a second. Also checks that the triggers are where their flows can see them.
sim::Time makespan(const models::NetworkSpec& spec) {
    std::vector<std::uint32_t> dependencies(spec.triggers.size());
    std::multimap<sim::Time, models::FlowId> finishing;
    const auto release = [&](std::uint32_t trigger, sim::Time now) {
        for (models::FlowId id = 0; id < spec.flows.size(); ++id) {
            if (spec.flows[id].trigger != trigger) continue;
            if (trigger != models::none) REQUIRE(spec.triggers[trigger].node == spec.flows[id].from);
            finishing.emplace(std::max(now, spec.flows[id].start) + 1s, id);
        }
    };
    release(models::none, {});
    for (const auto& [now, flow] : finishing) {
        for (const models::Dependency& dependency : spec.dependencies) {
            if (dependency.flow != flow) continue;
            const models::Trigger& trigger = spec.triggers[dependency.trigger];
            REQUIRE((trigger.node == spec.flows[flow].to && dependency.when == models::Completion::received));
            if (++dependencies[dependency.trigger] == trigger.needs) release(dependency.trigger, now + trigger.gap);
        }
    }
    REQUIRE(finishing.size() == spec.flows.size());
    REQUIRE(std::ranges::equal(dependencies, spec.triggers, {}, {}, &models::Trigger::needs));
    return finishing.rbegin()->first;
}

TEST_CASE_METHOD(Loader, "cbr sends the packets that leave before its stop") {
    const std::string text =
        on_fabric("{kind: cbr, from: h0, to: h1, rate: 8Mbps, size: 1000B, start: 1ms, stop: 11ms}");
    CHECK(load(text).spec.flows.at(0).bytes == 10'000);
    CHECK(load(text, {"traffic.0.stop=11.000000001ms"}).spec.flows.at(0).bytes == 11'000);
    CHECK(load(text, {"traffic.0.stop=null", "duration=5ms"}).spec.flows.at(0).bytes == 4'000);
    CHECK_THAT(refusal(text, {"traffic.0.stop=null"}), ContainsSubstring("would never end"));
    CHECK_THAT(refusal(text, {"traffic.0.stop=1ms"}), ContainsSubstring("after the start"));
}

TEST_CASE_METHOD(Loader, "traffic that cannot run is refused") {
    const std::pair<const char*, const char*> mistakes[] = {
        {"{kind: tcp, from: a, to: c, size: 1}", "no path joins"},
        {"{kind: tcp, from: s, to: t, size: 1}", "no path joins"},
        {"{kind: tcp, from: a, to: a, size: 1}", "to itself"},
        {"{kind: tcp, from: a, to: b}", "would never end"},
        {"{kind: tcp, from: a, to: b, size: 0}", "at least 1B"},
        {"{knid: tcp}", "did you mean \"kind\""},
        {"{kind: rdma, from: a, to: b, size: 1, mss: 1}", "unknown key \"mss\""},
        {"{kind: flows, sizes: 1KB, load: 0.5}", "would never end"},
        {"{kind: flows, sizes: 1KB, load: 0.5, count: 1, stop: 1s}", "both load and count"},
        {"{kind: flows, sizes: 1Mb, count: 1, stop: 1s}", "MB"},
        {"{kind: flows, sizes: 1KB, count: 1, stop: 1s, hosts: [a, c]}", "no two hosts"},
        {"{kind: flows, sizes: 1KB, count: 1, stop: 1s, hosts: [a, b, a]}", "in the list already"},
        {"{kind: flows, sizes: 1KB, count: 1, stop: 1s, hosts: 6}", "more than the 5"},
        {"{kind: incast, to: a, senders: 3, size: 1}", "more than the 2"},
        {"{kind: incast, to: a, senders: [b, c], size: 1}", "no path joins"},
        {"{kind: allreduce, size: 1MB}", "no path joins"},
        {"{kind: allreduce, size: 1MB, hosts: 3, algorithm: halving-doubling}", "power of two"},
        {"{kind: alltoall, size: 1MB, hosts: 3, name: x, after: x}", "cycle"},
        {"{kind: alltoall, size: 1MB, hosts: 3, after: x}", "not the name of a collective"},
        {"{kind: alltoall, size: 9, hosts: [a, b], name: x}, {kind: alltoall, size: 9, hosts: [c, d], after: x}",
         "none of"},
        {"{kind: permutation, size: 1, name: x}, {kind: permutation, size: 1, name: x}", "names another entry"},
    };
    for (const auto& [entries, cause] : mistakes) {
        CHECK_THAT(refusal(on_islands(entries)), ContainsSubstring(cause) && ContainsSubstring("s.yaml:5:"));
    }
    CHECK_THAT(refusal("topology: {hosts: [a, b, c], links: [{between: [a, b]}, {between: [b, c]}]}\n"
                       "traffic: [{kind: tcp, from: a, to: b, size: 1}, {kind: tcp, from: a, to: c, size: 1}]"),
               ContainsSubstring(R"(traffic[1] sends from "a" to "c", which no path joins: hosts never forward)"));
}

TEST_CASE_METHOD(Loader, "in a permutation every host sends to one other and receives from one other") {
    std::set<NodeId> targets_of_first;
    for (int seed = 0; seed < 20; ++seed) {
        const auto flows = load(on_fabric("{kind: permutation, size: 1MB}"), {fmt::format("seed={}", seed)}).spec.flows;
        CHECK(flows.size() == 16);
        CHECK(ends_of(flows, &FlowSpec::from).size() == 16);
        CHECK(ends_of(flows, &FlowSpec::to).size() == 16);
        CHECK(std::ranges::none_of(flows, [](const FlowSpec& flow) { return flow.from == flow.to; }));
        targets_of_first.insert(flows[0].to);
    }
    CHECK(targets_of_first.size() > 6);

    const Scenario split = load(on_islands("{kind: permutation, size: 1MB}"));
    CHECK(ends_of(split.spec.flows, &FlowSpec::to) == std::set<NodeId>{0, 1, 2, 3, 4});
    CHECK_THAT(split.warnings.at(0), ContainsSubstring("leaves out 1 of 6 hosts"));
}

TEST_CASE_METHOD(Loader, "long entries are not stored, and begin as short ones of their name do") {
    const std::string entry = GENERATE("kind: flows, sizes: 9KB", "kind: incast, to: random, senders: 3, size: 3KB",
                                       "kind: incast, to: h1, senders: 2, size: 250B");
    const std::string text = on_fabric("{name: e, load: 0.5, stop: 500ms, " + entry + "}");
    models::FlowList many = load(text).spec.flows, few = load(text, {"traffic.e.stop=200us"}).spec.flows;
    REQUIRE(few.size() > 50);
    CHECK_NOTHROW(few.stored(0));
    CHECK_THROWS_AS(many.stored(0), std::out_of_range);
    CHECK(std::ranges::equal(few, many.range(0, few.size())));
    FlowSpec last{};
    for (const FlowSpec& flow : many) last = flow;
    CHECK(many[many.size() - 1] == last);
}

TEST_CASE_METHOD(Loader, "a long trace keeps its rows' order, and stays packed if that is the order of time") {
    const bool sorted = GENERATE(true, false);
    std::string text = "from,to,size,start_ns\n";
    std::vector<Arrival> expected;
    for (std::uint32_t row = 0; row < 3000; ++row) {
        const std::int64_t start = sorted ? row / 2 * 700 : row * 7919 % 3001;
        const auto [from, to, bytes, at] =
            expected.emplace_back(row % 16, (row + 1 + row % 7) % 16, 1 + row * row, 1000 * (5 + start));
        text += fmt::format("h{},h{},{},{}\n", from, to, bytes, start);
    }
    write("t.csv", text);
    Scenario scenario = load(on_fabric("{kind: trace, file: t.csv, start: 5ns}"));
    CHECK(arrivals_of(scenario, 0) == expected);
    if (sorted) CHECK_THROWS_AS(scenario.spec.flows.stored(0), std::out_of_range);
}

TEST_CASE_METHOD(Loader, "incasts") {
    const auto once = load(on_fabric("{kind: incast, to: h3, senders: 15, size: 1KB, start: 1ms}")).spec.flows;
    CHECK(ends_of(once, &FlowSpec::to) == std::set<NodeId>{3});
    CHECK(ends_of(once, &FlowSpec::from) == std::set<NodeId>{0, 1, 2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
    CHECK(once[once.size() - 1].start == 1ms);

    const Scenario recurring =
        load(on_fabric("{kind: incast, to: random, senders: 5, size: 100KB, load: 0.1, stop: 1s}"));
    CHECK(total_bytes(recurring) == Approx(0.1 * 16 * 10e9 / 8).epsilon(0.06));
    const models::FlowList& flows = recurring.spec.flows;
    CHECK(ends_of(flows, &FlowSpec::to).size() == 16);
    std::size_t wrong = 0;
    for (models::FlowId i = 0; i < flows.size(); i += 5) {
        const std::set<NodeId> senders = ends_of(flows.range(i, 5), &FlowSpec::from);
        wrong += senders.size() != 5 || senders.contains(flows[i].to) || flows[i].start != flows[i + 4].start;
    }
    CHECK(wrong == 0);
}

TEST_CASE_METHOD(Loader, "random flows offer their load, as a Poisson process") {
    write("5.cdf", "10 0\n20 50\n100 100\n");
    const Scenario scenario =
        load(on_fabric("{kind: flows, sizes: 5.cdf, size_unit: 1KB, load: 30%, start: 1s, stop: 1.2s}"));
    CHECK(total_bytes(scenario) == Approx(0.3 * 16 * 10e9 / 8 * 0.2).epsilon(0.03));

    for (const Scenario& each :
         {scenario, load(on_fabric("{kind: flows, sizes: 1KB, count: 32000, start: 1s, stop: 1.2s}"))}) {
        std::vector<FlowSpec> flows;
        std::ranges::copy(each.spec.flows, std::back_inserter(flows));
        CHECK(std::ranges::is_sorted(flows, {}, &FlowSpec::start));
        CHECK((flows.front().start >= 1s && flows.back().start < 1200ms && flows.back().start > 1199ms));
        // A share of 1/e of exponential gaps is above the mean.
        double long_gaps = 0;
        for (std::size_t i = 1; i < flows.size(); ++i) long_gaps += flows[i].start - flows[i - 1].start > 6250ns;
        CHECK(long_gaps / 32000 == Approx(0.368).margin(0.015));
    }
    const auto sampled = load(on_fabric("{kind: flows, sizes: 1KB, count: 500, stop: 1s, hosts: 3}")).spec.flows;
    CHECK(sampled.size() == 500);
    CHECK(ends_of(sampled, &FlowSpec::from).size() == 3);
    CHECK(ends_of(sampled, &FlowSpec::to) == ends_of(sampled, &FlowSpec::from));
}

TEST_CASE_METHOD(Loader, "random flows choose evenly among the hosts that a path joins") {
    const Scenario scenario = load(on_islands("{kind: flows, sizes: 1KB, count: 40000, stop: 1s}"));
    std::map<std::string, int> counts;
    for (const FlowSpec& flow : scenario.spec.flows) {
        ++counts[fmt::format("{}{}", scenario.node_names[flow.from], scenario.node_names[flow.to])];
    }
    CHECK(counts.size() == 12);
    for (const char* pair : {"ab", "am", "ba", "bm", "cd", "cm", "dc", "dm"})
        CHECK(counts[pair] == Approx(4000).epsilon(0.07));
    for (const char* pair : {"ma", "mb", "mc", "md"}) CHECK(counts[pair] == Approx(2000).epsilon(0.1));
}

TEST_CASE_METHOD(Loader, "an entry's arrivals depend on nothing but the entry, the hosts and the seed") {
    for (const std::string entry :
         {"{kind: flows, sizes: 10KB, load: 0.1, stop: 1ms, hosts: 8}", "{kind: permutation, size: 1MB}",
          "{kind: incast, to: random, senders: 3, size: 1KB, count: 9, stop: 1s}"}) {
        INFO(entry);
        const std::vector<Arrival> alone = arrivals_of(load(on_fabric(entry)), 0);
        CHECK(alone != arrivals_of(load(on_fabric(entry), {"seed=2"}), 0));
        CHECK(alone == arrivals_of(load(on_fabric(entry), {"defaults.protocol=rdma", "defaults.link.queue.kind=red",
                                                           "traffic.0.cc=hpcc", "duration=5s"}),
                                   0));
        const std::string twice = on_fabric(entry + ", " + entry);
        CHECK(alone != arrivals_of(load(twice), 1));
        CHECK(alone == arrivals_of(load(twice, {"traffic.0.start=1us"}), 1));
        CHECK(alone == arrivals_of(load(twice, {"traffic.0.name=first"}), 1));
    }
    // A named entry keeps its flows when its load changes, so that a sweep compares like with like.
    const std::string named = on_fabric("{name: web, kind: flows, sizes: 10KB, load: 0.1, stop: 1ms}");
    const FlowSpec light = load(named).spec.flows.at(50);
    const FlowSpec heavy = load(named, {"traffic.web.load=0.2"}).spec.flows.at(50);
    CHECK(std::tuple(light.from, light.to, light.start / 2) == std::tuple(heavy.from, heavy.to, heavy.start));
}

TEST_CASE_METHOD(Loader, "traces") {
    write("t.csv", "from,to,size,start\nh1,h0,2KB,5us\n");
    write("t.cm",
          "Nodes 16\nConnections 2\nTriggers 1\n0->9 id 1 start 0 size 10 recv_done_trigger 1\n"
          "9->3 id 2 trigger 1 size 20\ntrigger id 1 oneshot\n");
    const Scenario scenario =
        load(on_fabric("{kind: permutation, hosts: 3, size: 3}, {kind: trace, file: t.csv, start: 1ms}, {kind: trace, "
                       "file: t.cm, start: 5s}"));
    CHECK(arrivals_of(scenario, 1) == std::vector<Arrival>{{1, 0, 2000, 1'005'000'000}});
    CHECK(scenario.spec.flows[scenario.spec.flows.size() - 1].from == 9);
    CHECK(makespan(scenario.spec) == 7s);

    write("t.csv", "from,to,size,start\na,b,1,0\na,c,1,0\n");
    CHECK(refusal(on_islands("{kind: trace, file: t.csv}")) ==
          R"(t.csv:3: this flow sends from "a" to "c", which no path joins)");
    CHECK_THAT(refusal(on_fabric("{kind: trace, file: t.csv}")), ContainsSubstring("t.csv:2: \"a\" is not a node"));
    CHECK_THAT(refusal(on_islands("{kind: trace, file: t.cm}")), ContainsSubstring("t.cm:4: there is no host 9"));
}

}  // namespace
}  // namespace fmsim::test
