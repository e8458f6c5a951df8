#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "scenarios/text/files.h"
#include "tests/scenarios/load_support.h"

namespace fmsim::test {
namespace {

using namespace std::chrono_literals;
using models::QueueSize;
using scenarios::Scenario;

const std::string one_flow = chain + "traffic:\n  - {name: web, kind: tcp, from: a, to: b, size: 1MB}\n";

const models::QueueSpec& queue_of(const Scenario& scenario, models::LinkId link) {
    return scenario.spec.queues.at(profile_of(scenario, link).queue);
}

template <class Type>
double value_of(const std::vector<Type>& family, const models::ModelChoice& model, std::string_view key) {
    return models::Settings(models::Registry::find(family, model.name)->keys, model.values).number(key);
}

std::string ends_of(const Scenario& scenario, models::LinkId link) {
    const models::LinkSpec& ends = scenario.spec.links.at(link);
    return fmt::format("{}-{}", scenario.node_names[ends.a], scenario.node_names[ends.b]);
}

/// The numbers of links that the switches have.
std::set<int> switch_degrees(const Scenario& scenario) {
    std::vector<int> degrees(scenario.spec.nodes.size());
    for (const models::LinkSpec& link : scenario.spec.links) ++degrees[link.a], ++degrees[link.b];
    return {degrees.begin() + std::ranges::count(scenario.spec.nodes, models::Role::host), degrees.end()};
}

struct Gentle : models::CongestionControl {
    static constexpr const char* name = "gentle";
    static std::vector<models::Key> keys() { return {{"patience", models::Unit::time, {2e6}, 1e3, 1e12}}; }
};

struct Picky : models::Queue {
    static constexpr const char* name = "picky";
    static std::vector<models::Key> keys() { return {{"every", models::Unit::integer, {10}, 2}}; }
};

struct Sticky : models::PathChooser {
    static constexpr const char* name = "sticky";
    static std::vector<models::Key> keys() { return {{"burst", models::Unit::size, {64000}}}; }
};

TEST_CASE_METHOD(Loader, "what a scenario leaves out takes the built-in defaults") {
    const Scenario scenario = load(one_flow);
    const models::NetworkSpec& spec = scenario.spec;
    CHECK(scenario.name == "s");
    CHECK(spec.seed == 1);
    CHECK(spec.duration == sim::never);
    CHECK(spec.nodes ==
          std::vector{models::Role::host, models::Role::host, models::Role::forwarder, models::Role::forwarder});
    CHECK(profile_of(scenario, 0) == models::LinkProfile{{10'000'000'000}, 1us, 0, 0, 0, 1});
    CHECK(queue_of(scenario, 0).limit == QueueSize{1000, true});
    CHECK(profile_of(scenario, 1).rate.bits_per_second == 100'000'000);
    CHECK(profile_of(scenario, 1).delay == 5ms);
    CHECK(queue_of(scenario, 1).limit == QueueSize{100, true});
    CHECK(scenario.link_names.at(1) == "middle");

    const models::TransportSpec& tcp = spec.transports.at(spec.flows.at(0).transport);
    CHECK(std::tuple(tcp.model.name, tcp.cc.name, tcp.traits.payload_bytes) == std::tuple("tcp", "cubic", 1460));
    CHECK_THAT(scenario.resolved.text, ContainsSubstring("version: 2\nname: s\nseed: 1\n"));
    CHECK_THAT(scenario.resolved.text, ContainsSubstring("min_rto: 200ms"));
    CHECK_THAT(scenario.resolved.text, ContainsSubstring("beta: 0.7"));
}

TEST_CASE_METHOD(Loader, "an entry overrides its protocol's defaults and its algorithm's parameters") {
    const Scenario scenario = load(chain + R"(
defaults:
  tcp: {mss: 1000B, dctcp: {g: 0.5}}
  rdma: {mtu: 4KiB, timeout: 1ms, dcqcn: {g: 0.25}}
  switch: {buffer: 32MB, pfc: true, ecn: {kmin: 100KB}}
traffic:
  - {kind: tcp, from: a, to: b, size: 1, cc: dctcp, sack: no, window: 64KB, dctcp: {initial_alpha: 0}}
  - {kind: permutation, size: 1, protocol: rdma, max_timeouts: 3}
)");
    const models::NetworkSpec& spec = scenario.spec;
    const models::TransportSpec& tcp = spec.transports.at(spec.flows.at(0).transport);
    CHECK(std::tuple(tcp.traits.payload_bytes, tcp.traits.window_bytes) == std::tuple(1000, 64'000));
    CHECK(value_of(registry.transports(), tcp.model, "sack") == 0);
    CHECK(value_of(registry.congestion_controls(), tcp.cc, "g") == 0.5);
    CHECK(value_of(registry.congestion_controls(), tcp.cc, "initial_alpha") == 0);
    const models::TransportSpec& rdma = spec.transports.at(spec.flows.at(1).transport);
    CHECK(std::tuple(rdma.traits.payload_bytes, rdma.traits.max_timeouts) == std::tuple(4096, 3));
    CHECK(value_of(registry.transports(), rdma.model, "timeout") == 1e9);
    CHECK(value_of(registry.congestion_controls(), rdma.cc, "g") == 0.25);
    CHECK(spec.switches[0].ramp.kmin_bytes == 100'000);
    CHECK(spec.switches[0].ramp.kmax_bytes == 1'600'000);
}

TEST_CASE_METHOD(Loader, "a queue of another kind inherits the keys that it has too") {
    const std::string text = chain + "defaults: {link: {queue: {kind: codel, target: 1ms, limit: 1MB}}}\n";
    const Scenario fair = load(text, {"topology.links.0.queue.kind=fq-codel", "topology.links.2.queue.kind=droptail"});
    CHECK(value_of(registry.queues(), queue_of(fair, 0).model, "target") == 1e9);
    CHECK(queue_of(fair, 2).model.name == "droptail");
    CHECK(queue_of(fair, 2).limit == QueueSize{1'000'000, false});

    CHECK(queue_of(load(text, {"defaults.link.queue.kind=red"}), 1).model.name == "red");
    CHECK_THAT(refusal(text, {"defaults.link.queue={kind: red, target: 1ms}"}),
               ContainsSubstring("a key of codel queues"));
}

TEST_CASE_METHOD(Loader, "a plugin's keys are read and checked like built-in ones") {
    const std::string text = one_flow +
                             "defaults: {tcp: {cc: gentle, gentle: {patience: 5us}}, link: {queue: {kind: picky}}}\n"
                             "routing: {multipath: sticky, sticky: {burst: 1KB}}\n";
    CHECK_THAT(refusal(text), ContainsSubstring("\"picky\", which is unknown"));
    registry.add<Gentle>();
    registry.add<Picky>();
    registry.add<Sticky>();
    const Scenario scenario = load(text);
    CHECK(scenario.spec.transports.at(0).cc == models::ModelChoice{"gentle", {{5e6}}, true});
    CHECK(queue_of(scenario, 0).model == models::ModelChoice{"picky", {{10}}, true});
    CHECK(scenario.spec.routing.multipath == models::ModelChoice{"sticky", {{1000}}, true});
    CHECK_THAT(refusal(text, {"defaults.tcp.gentle.patience=2s"}), ContainsSubstring("above the limit of 1s"));
    CHECK_THAT(refusal(text, {"defaults.link.queue.every=1"}), ContainsSubstring("should be at least 2"));
    // Or else a run with an idle plugin could not be replayed without it.
    CHECK_THAT(load(one_flow).resolved.text, !ContainsSubstring("gentle"));
}

TEST_CASE_METHOD(Loader, "overrides and variants") {
    const std::string text = one_flow + R"(
variants:
  fast: {defaults.link.rate: 40Gbps, seed: 5}
  nested: {defaults: {tcp: {cc: dctcp}}, traffic.web: {size: 7B}}
  other: {topology: {generator: dumbbell}, traffic: []}
)";
    CHECK(scenarios::variant_names(write("v.yaml", text)) == std::vector<std::string>{"fast", "nested", "other"});
    const Scenario fast = load(text, {"seed=9", "variant=fast"});
    CHECK(fast.spec.seed == 9);
    CHECK(profile_of(fast, 0).rate.bits_per_second == 40'000'000'000);
    const Scenario nested = load(text + "variant: nested\n");
    CHECK(nested.spec.transports.at(0).cc.name == "dctcp");
    CHECK(nested.spec.flows.at(0).bytes == 7);
    CHECK(load(text, {"variant=other"}).spec.nodes.size() == 6);

    for (const char* key : {"traffic.web.size", "traffic.0.size", "traffic[0].size"}) {
        CHECK(load(text, {key + std::string("=2KB")}).spec.flows.at(0).bytes == 2000);
    }
    CHECK(load(text, {"traffic.web.name=v1.2", "traffic.v1.2.size=3"}).spec.flows.at(0).bytes == 3);
    CHECK(load(text, {"traffic.web.size=null", "duration=1s"}).spec.flows.at(0).bytes == 0);
    CHECK(profile_of(load(text, {"topology.links.middle.loss=1%"}), 1).loss == 0.01);

    CHECK(refusal(text, {"traffic.wbe.size=1"}) ==
          R"(--set traffic.wbe.size: traffic has no entry "wbe"; did you mean "web"?)");
    CHECK(refusal(text, {"defaults.tpc.cc=dctcp"}) ==
          R"(--set defaults.tpc.cc: defaults has the unknown key "tpc"; did you mean "tcp"?)");
    CHECK_THAT(refusal(text, {"variant=fats"}), ContainsSubstring("did you mean \"fast\""));
    CHECK_THAT(refusal(text, {"seed"}), ContainsSubstring("KEY=VALUE"));
    CHECK_THAT(refusal(text, {"duration="}), ContainsSubstring("the value is missing"));
}

TEST_CASE_METHOD(Loader, "a mistake is reported with its place, its cause and the nearest word") {
    CHECK(refusal(chain + "    - {between: [a, b], delay: 5}\n") ==
          R"(s.yaml:8:32: topology.links[3].delay is "5", which has no unit; write 5us or 5ms)");
    CHECK(refusal(chain + "trafic: []\n") ==
          R"(s.yaml:8:1: the scenario has the unknown key "trafic"; did you mean "traffic"?)");
    CHECK(refusal("seed: 1\n" + chain + "seed: 2\n") ==
          R"(s.yaml:9:1: the key "seed" is repeated; it first stands on line 1)");
    CHECK(refusal(chain + "duration:\n\nseed: 2\n") == "s.yaml:8:1: duration has no value");

    const std::pair<const char*, const char*> mistakes[] = {
        {"version: 3\nlater_key: 1", "needs a later fmsim"},
        {"seed: [1", "a comma is missing, or a ] for the bracket on line 8"},
        {"    - {between: [a, b] rate: 1Gbps}", "a comma is missing, or a }"},
        {"seed:5\nname: x", "that each key has \": \" after it"},
        {" seed: 5", "check the indentation"},
        {"traffic: {kind: tcp}", "\"- \" before each item"},
        {"    - [a, b]", "a map, with keys among between, name"},
        {"    - {between: [a, b], rate: 2,5Gbps}", "a comma ends a value"},
        {"    - {between: [a, b], delay: [1ms, 2ms]}", "{uniform: [1ms, 20ms]}"},
        {"    - {between: [a, x]}", "choose from a, b, r1, r2"},
        {"\t- {between: [a, b]}", "line 8 is indented with a tab"},
        {"seed:\xc2\xa0"
         "1\nname: x",
         "line 8 has a no-break space"},
        {"---\nseed: 1", "second YAML document"},
        {"    - {between: [a, a]}", "to itself"},
        {"    - {between: [a, r1, b]}", "two nodes"},
        {"    - {between: [a, R1]}", "did you mean \"r1\""},
        {"    - {between: [a, b], name: middle}", "names another link"},
        {"    - {between: [a, b], rate:1Gbps}", "space after the colon"},
        {"    - {between: [a, b], rate: 0}", "above 0"},
        {"    - {between: [a, b], loss: 2}", "from 0 to 1"},
        {"    - {between: [a, b], delay: {uniform: [2ms, 1ms]}}", "shorter time first"},
        {"    - {between: [a, b], queue: {kind: red, min_threshold: 20p}}", "min_threshold is above"},
        {"    - {between: [a, b], queue: red}", "should be a map, as in {kind: droptail"},
        {"  overrides: [{between: [a, b], loss: 0}]", "no link joins"},
        {"defaults: {tcp: {cc: dcqcn}}", "is not for tcp"},
        {"defaults: {tcp: {cc: qubic}}", "did you mean \"cubic\""},
        {"defaults: {tcp: {window: 100B}}", "does not hold one packet"},
        {"defaults: {rdma: {hpcc: {etta: 1}}}", "did you mean \"eta\""},
        {"defaults: {switch: {pfc: true}}", "needs a shared buffer"},
        {"defaults: {switch: {pfc: true, buffer: 1KB}}", "need at least"},
        {"defaults: {switch: {ecn: {kmin: 2MB}}}", "below kmin"},
        {"events: [{at: 1s}]", "needs one of"},
        {"events: [{at: 1s, link_down: midle}]", "did you mean \"middle\""},
        {"record: {flows: [0]}", "is not a flow"},
        {"record: {links: all, start: 2ms, stop: 2ms}", "should be after the start, which is 2ms"},
        {"record: {links: all, start: 1100us, stop: 1900us}", "would take no sample"},
        {"record: {pcap_flows: [0]}", "needs links to capture"},
        {"record: {pcap: all, pcap_flows: [0]}", "is not a flow"},
        {"record: {pcap: all, pcap_flows: []}", "nothing would be captured"},
        {"record: {pcap: all, pcap_flows: web}", "should be all, or a list"},
        {"record: {links: [r1, r2]}", "a link's name"},
    };
    for (const auto& [text, cause] : mistakes) {
        const std::string message = refusal(chain + text + '\n');
        CHECK_THAT(message, ContainsSubstring(cause));
        CHECK_THAT(message, ContainsSubstring("s.yaml:8:") || ContainsSubstring("s.yaml:9:"));
    }
    CHECK_THAT(refusal(""), ContainsSubstring("needs the key \"topology\""));
    CHECK_THAT(refusal(","), ContainsSubstring("s.yaml"));
    CHECK_THAT(refusal("topology: {hosts: [a], switches: [a]}"), ContainsSubstring("names another node"));
    CHECK_THAT(refusal("topology: {file: absent.gml}"), ContainsSubstring("s.yaml:1:18"));
}

TEST_CASE_METHOD(Loader, "a quote that is never closed does not swallow the rest of the file") {
    for (const char* end : {"", "\n", "\r\n\r\n", "\n  "}) {
        CHECK(refusal(chain + "name: \"my run\nseed: 2" + end) ==
              "s.yaml:8:1: this is not valid YAML: a quote that opens after this is never closed");
    }
    CHECK(load(chain + "# a note\rseed: 2\n").spec.seed == 2);
}

TEST_CASE_METHOD(Loader, "a bare number that was likely meant otherwise is refused") {
    const auto warnings = [&](const std::string& text) {
        return fmt::to_string(fmt::join(load(chain + text).warnings, "\n"));
    };
    CHECK(warnings("defaults: {link: {queue: {limit: 150000, ecn_threshold: 65B}}}").empty());
    const std::string flows = "traffic: [{kind: flows, sizes: 1000 bytes, stop: 1us, load: ";
    CHECK_THAT(refusal(chain + flows + "30}]"), ContainsSubstring("write 30% for a percentage, or 3000% for"));
    CHECK(warnings(flows + "3000%}]").empty());
    CHECK(warnings(flows + "1.2}]").empty());
}

TEST_CASE_METHOD(Loader, "a whole row behind a # is a comment, unless a node is named so") {
    write("t.csv", "from,to,size,start\n#a,b,1,0\na,b,2,0\n");
    const std::string text = chain + "traffic: [{kind: trace, file: t.csv}]";
    const Scenario plain = load(text);
    CHECK(plain.spec.flows.size() == 1);
    CHECK_THAT(plain.warnings.at(0), ContainsSubstring("t.csv:2: left out 1 flow behind a #"));
    CHECK(load(text, {"topology.switches.0='#a'", "topology.links=[{between: [a, '#a']}, {between: ['#a', b]}]"})
              .spec.flows.size() == 2);
}

TEST_CASE_METHOD(Loader, "a resolved scenario that was spelt otherwise gets today's text") {
    const std::string text = load(one_flow).resolved.text;
    CHECK(scenarios::load_scenario({"name: s\n" + one_flow, {}}, registry).resolved.text == text);
    CHECK_THAT(text, ContainsSubstring(
                         "topology:\n  hosts: [a, b]\n  switches: [r1, r2]\n  links:\n    - {between: [a, r1]}\n"));
}

TEST_CASE_METHOD(Loader, "files as people save them read like clean ones") {
    std::string windows = "\xef\xbb\xbf# A title\r\n---\r\n";
    for (const char c : one_flow) windows += c == '\n' ? " \r\n\r\n" : std::string(1, c);
    CHECK(same_network(load(windows).spec, load(one_flow).spec));
    std::string old_mac = one_flow;
    std::ranges::replace(old_mac, '\n', '\r');
    CHECK(same_network(load(old_mac).spec, load(one_flow).spec));

    const Scenario merged = load(R"(
x-slow: &slow {rate: 1 Mb/s, delay: 1.5e-3 s}
x-lossy: &lossy {loss: 0.5, rate: 2Mbps}
topology:
  hosts: &ends [a, b]
  links:
    - {<<: [*slow, *lossy], between: *ends, queue: {kind: CoDel}}
    - {delay: 2µs, <<: *slow, between: *ends}
)");
    CHECK(profile_of(merged, 0) == models::LinkProfile{{1'000'000}, 1500us, 0, 1, 0.5, 1});
    CHECK(profile_of(merged, 1) == models::LinkProfile{{1'000'000}, 2us, 0, 0, 0, 1});
}

TEST_CASE_METHOD(Loader, "any name survives the resolved text") {
    const Scenario scenario = load(R"(
name: "a: b # c"
topology:
  hosts: [Zürich, 東京, "null", "~", "a, b", " x ", "-", "- y", "z:", "?", "*s", "&t", "q\"\\", "l\nm", "=1+1", 007, "[", "%", "'", "\t", "<<", "..."]
)");
    CHECK(scenario.node_names[1] == "東京");
    CHECK(scenario.node_names[15] == "007");
    CHECK_THAT(refusal("topology: {hosts: [Z\xfcrich]}"), ContainsSubstring("UTF-8"));
}

TEST_CASE_METHOD(Loader, "copies of inputs get plain, distinct names") {
    const std::vector<std::string> paths{"x/t.csv", "y/T.csv", "2-T.csv", "z/../.h $(id).csv", "x/t.csv"};
    std::string text = chain + "traffic:\n";
    for (const std::string& path : paths) {
        write(path, fmt::format("from,to,size,start\na,b,{},0\n", static_cast<int>(path[0])));
        text += fmt::format("  - {{kind: trace, file: '{}'}}\n", path);
    }
    const Scenario scenario = load(text);
    std::vector<std::string> names;
    for (const auto& input : scenario.resolved.inputs) names.push_back(input.name);
    CHECK(names == std::vector<std::string>{"t.csv", "2-T.csv", "3-2-T.csv", "_.h___id_.csv"});
    for (models::FlowId i = 0; i < paths.size(); ++i)
        CHECK(scenario.spec.flows.at(i).bytes == std::uint64_t(paths[i][0]));

    const std::string outside =
        fmt::format("topology: {{file: '{}'}}", write("g.gml", "graph [ node [ id 0 ] ]").string());
    CHECK(load(outside).spec.nodes.size() == 1);
    CHECK_THROWS_WITH(scenarios::load_scenario({outside, {}}, registry), ContainsSubstring("not among"));
}

TEST_CASE_METHOD(Loader, "generators") {
    const auto generate = [&](const std::string& keys, std::size_t nodes, std::size_t links,
                              const std::set<int>& degrees) {
        INFO(keys);
        Scenario scenario = load("topology: {generator: " + keys + "}");
        CHECK(scenario.spec.nodes.size() == nodes);
        CHECK(scenario.spec.links.size() == links);
        CHECK(scenario.components == 1);
        CHECK(switch_degrees(scenario) == degrees);
        return scenario;
    };
    const Scenario tree = generate("fat-tree, k: 4, host_link: {rate: 1Gbps}, core_link: {delay: 2us}", 36, 48, {4});
    CHECK(ends_of(tree, 15) == "h15-edge7");
    CHECK(ends_of(tree, 16 + 3 * 4 + 1) == "edge3-agg3");
    CHECK(ends_of(tree, 16 + 3 * 4 + 2) == "agg3-core2");
    CHECK(profile_of(tree, 15).rate.bits_per_second == 1'000'000'000);
    CHECK(std::pair(profile_of(tree, 16).delay, profile_of(tree, 18).delay) ==
          std::pair<sim::Time, sim::Time>(1us, 2us));

    CHECK(ends_of(generate("leaf-spine, leaves: 3, spines: 2, hosts_per_leaf: 4", 17, 18, {3, 6}), 15) ==
          "leaf1-spine1");
    CHECK(ends_of(generate("dumbbell, pairs: 3", 8, 7, {4}), 3) == "h3-right");
    CHECK(ends_of(generate("torus, dimensions: [4, 3]", 24, 36, {5}), 12 + 6) == "s3-s0");
    generate("torus, dimensions: [2, 2, 2], hosts_per_switch: 2", 24, 28, {5});
    generate("dragonfly, routers_per_group: 4, global_links_per_router: 2, hosts_per_router: 2", 108, 72 + 54 + 36,
             {7});
    generate("dragonfly, routers_per_group: 4, groups: 3", 24, 12 + 18 + 6, {5});
    CHECK_THAT(refusal("topology: {generator: fat-tree, k: 5}"), ContainsSubstring("even"));
    CHECK_THAT(refusal("topology: {generator: dragonfly, routers_per_group: 2, groups: 4}"),
               ContainsSubstring("more than the 3"));
}

TEST_CASE_METHOD(Loader, "each link draws a uniform delay of its own") {
    const std::string text =
        "defaults: {link: {delay: {uniform: [1ms, 3ms]}}}\n"
        "topology: {generator: fat-tree, k: 8, overrides: [{between: [edge0, h1], rate: 1Mbps}]}\n";
    const Scenario scenario = load(text);
    std::set<sim::Time> delays;
    for (models::LinkId link = 0; link < 384; ++link) delays.insert(profile_of(scenario, link).delay);
    CHECK(delays.size() == 384);
    CHECK((*delays.begin() >= 1ms && *delays.begin() < 1100us && *delays.rbegin() > 2900us && *delays.rbegin() <= 3ms));
    CHECK(profile_of(scenario, 1).rate.bits_per_second == 1'000'000);
    CHECK(profile_of(scenario, 1).delay == profile_of(load(text, {"topology.overrides=null"}), 1).delay);
    CHECK(profile_of(scenario, 1).delay != profile_of(load(text, {"seed=2"}), 1).delay);
}

TEST_CASE_METHOD(Loader, "an imported graph falls back on the defaults, with one warning") {
    write("net.gml", R"(graph [ node [ id 4 label "Oslo" ] node [ id 9 label "Bergen" ] node [ id 2 label "Svalbard" ]
                               edge [ source 4 target 9 LinkSpeedRaw 1e9 ] edge [ source 9 target 4 ] ])");
    const Scenario scenario = load("topology: {file: net.gml}\noverrides: [{between: [Oslo, Bergen], loss: 0.1}]");
    CHECK(scenario.components == 2);
    CHECK(profile_of(scenario, 0) == models::LinkProfile{{1'000'000'000}, 1us, 0, 0, 0.1, 1});
    CHECK(profile_of(scenario, 1) == models::LinkProfile{{1'000'000'000}, 1us, 0, 0, 0.1, 1});
    REQUIRE(scenario.warnings.size() == 1);
    CHECK_THAT(scenario.warnings[0], ContainsSubstring("2 of 2 links fall back on defaults.link: 1 have no rate"));

    write("1.latencies.intra", "x y 3\ny x 3\n");
    CHECK(profile_of(load("topology: {file: 1.latencies.intra, format: rocketfuel-weights}"), 0).delay == 3ms);
}

TEST_CASE_METHOD(Loader, "events become changes of single links, in time order") {
    const Scenario scenario = load(chain + R"(
events:
  - {at: 9s, set_link: {between: [r2, r1], loss: 0.5}}
  - {at: 8s, set_link: {name: middle, rate: 1Mbps}}
  - {at: 1s, node_down: [r1, r2]}
  - {at: 2s, node_up: r1}
  - {at: 3s, link_up: middle}
)");
    std::string changes;
    for (const models::LinkChange& change : scenario.spec.changes) {
        changes += fmt::format("{}s{}{} ", change.at / 1s, "-+="[static_cast<int>(change.kind)], change.link);
    }
    CHECK(changes == "1s-0 1s-1 1s-1 1s-2 2s+0 3s+1 8s=1 9s=1 ");
    CHECK(scenario.spec.profiles.at(scenario.spec.changes.back().profiles[0]) ==
          models::LinkProfile{{1'000'000}, 5ms, 0, profile_of(scenario, 1).queue, 0.5, 1});
}

TEST_CASE_METHOD(Loader, "record takes links by name or ends, and flows by number or entry") {
    const std::string text = one_flow + "  - {name: both, kind: permutation, size: 1}\n";
    const Scenario scenario = load(text + "record: {links: [[b, r2], middle, [r1, r2]], flows: [both, 1], pcap: all}");
    CHECK(scenario.spec.record.interval == 1ms);
    CHECK(scenario.spec.record.ports == std::vector<models::PortId>{2, 3, 4, 5});
    CHECK(scenario.spec.record.flows == std::vector<models::FlowId>{1, 2});
    CHECK(scenario.spec.record.captures == std::vector<models::LinkId>{0, 1, 2});
    CHECK(load(text + "record: {pcap: [middle]}").spec.record.interval == 0s);
}

TEST_CASE_METHOD(Loader, "the manual names every built-in model and its keys") {
    const std::string manual = scenarios::read_file(FMSIM_SOURCE_DIR "/docs/scenario.md");
    const auto check = [&](const models::ModelType& type) {
        std::vector<std::string_view> words{type.name};
        for (const models::Key& key : type.keys) words.push_back(key.name);
        for (const std::string_view word : words) {
            INFO(type.name << ": " << word);
            CHECK(manual.find(fmt::format("`{}`", word)) != std::string::npos);
        }
    };
    std::ranges::for_each(registry.congestion_controls(), check);
    std::ranges::for_each(registry.queues(), check);
    std::ranges::for_each(registry.path_choosers(), check);
}

void load_every_scenario(const Loader& loader, const std::filesystem::path& folder) {
    int loaded = 0;
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
        if (file.path().extension() != ".yaml") continue;
        INFO(file.path().string());
        const Scenario scenario = loader.load_file(file.path());
        CHECK((!scenario.spec.flows.empty() || scenario.spec.programs.at(0).job->messages() > 0));
        CHECK(scenario.warnings.empty());
        for (const std::string& variant : scenarios::variant_names(file.path())) {
            loader.load_file(file.path(), {"variant=" + variant});
        }
        ++loaded;
    }
    CHECK(loaded >= 6);
}

TEST_CASE_METHOD(Loader, "the examples and the reference cases load, in every variant") {
    load_every_scenario(*this, FMSIM_SOURCE_DIR "/scenarios/examples");
    load_every_scenario(*this, FMSIM_SOURCE_DIR "/tests/reference/cases");
}

}  // namespace
}  // namespace fmsim::test
