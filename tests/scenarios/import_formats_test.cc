// DOT, node-link JSON, SNDlib, REPETITA and htsim's fat trees.
#include "tests/scenarios/import_support.h"

namespace fmsim::test {
namespace {

using namespace scenarios;
using namespace std::chrono_literals;
using Kind = ImportedNode::Kind;

TEST_CASE("DOT's statements") {
    const auto [text, links] = GENERATE(table<std::string, std::string>({
        {"graph backbone {\n  a -- b;\n  b -- c;\n}\n", "a-b b-c"},
        {"/* graph [ */ // x\n# 1 \"cpp\"\nGRAPH \"n\" { rankdir=LR a:p1:n--\"b\":p2--c }", "a-b b-c"},
        {"graph { a -- { b c b } -- d }", "a-b a-c b-d c-d"},
        {"graph { subgraph s { a } subgraph s { b } -- c; d, e -- a }", "a-c b-c d-a e-a"},
        {"graph { a -- b; a -- b }", "a-b a-b"},
        {"strict graph { a -- b; b -- a; a -- b }", "a-b"},
        {"digraph { a -> b -> a; b -> c }", "a-b b-c"},
        {"graph { -1.5 -- \"x\" + \"\\\"y\\\nz\" -- <<b>h</b>> -- é }", "-1.5-x\"yz x\"yz-<b>h</b> <b>h</b>-é"},
        {"graph { 1 [label=Oslo, id=7]; 2 [label=\"\\N\"]; 1 -- 2 }", "Oslo-2"},
    }));
    CHECK(links_in(graph_of(text)) == links);
}

TEST_CASE("DOT's defaults hold for what follows in their subgraph") {
    const ImportedGraph graph = graph_of(R"(strict graph {
        a -- b
        edge [capacity="1Gbps", delay=2ms] node [type=host]
        subgraph cluster { edge [capacity=10Gbps]; b -- c [delay="1ms"][cost=3] }
        c -- d
        b -- c [delay=5e-3s]
        a [type=switch] b [type=switch] })");
    REQUIRE(graph.links.size() == 3);
    CHECK(!graph.links[0].rate);
    CHECK(graph.links[1].rate == BitRate{10'000'000'000});
    CHECK(graph.links[1].delay == 5ms);
    CHECK(graph.links[1].weight == 3);
    CHECK(graph.links[2].rate == BitRate{1'000'000'000});
    CHECK(graph.nodes[1].kind == Kind::forwarder);
    CHECK(graph.nodes[2].kind == Kind::host);
}

TEST_CASE("DOT files are read by their programs' conventions") {
    const ImportedGraph fs = graph_of("graph { a [ipdests=\"10.1.0.0/16\"] a -- b [capacity=100000000, delay=0.043] }");
    CHECK(fs.links[0].rate == BitRate{100'000'000});
    CHECK(fs.links[0].delay == 43ms);
    const ImportedGraph loggopsim = graph_of("digraph { H1 -> S3 -> H2 }");
    CHECK(loggopsim.nodes[0].kind == Kind::host);
    CHECK(loggopsim.nodes[1].kind == Kind::forwarder);
}

TEST_CASE("node-link JSON names ends by id or by position") {
    const auto [text, links] = GENERATE(table<std::string, std::string>({
        {R"({"nodes": [{"id": 2}, {"id": 0}, {"id": 1}], "links": [{"source": 0, "target": 1}]})", "0-1"},
        {R"({"graph": [], "nodes": [{"id": 2}, {"id": 0}], "links": [{"source": 0, "target": 1}]})", "2-0"},
        {R"({"nodes": [{"id": 1}, {"id": 2}], "links": [{"source": 0, "target": 1}]})", "1-2"},
        {R"({"edges": [{"source": 1, "target": 0}], "nodes": [{"id": "a"}, {"id": "b"}]})", "b-a"},
        {R"({"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 0, "target": 1}]})", "a-b"},
        {R"({"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": "b", "target": "a"}]})", "b-a"},
        {R"({"nodes": [{"id": [0, 0]}, {"id": [0, 1]}], "links": [{"source": [0, 0], "target": [0, 1]}]})", "0,0-0,1"},
        {R"({"multigraph": false, "nodes": [{"id": "NaN"}, {"id": "\u00e9", "x": {"id": 5, "y": [{}]}}],
             "links": [{"source": "NaN", "target": "é", "delay": NaN}, {"source": "é", "target": "NaN"}]})",
         "é-NaN"},
    }));
    CHECK(links_in(graph_of(text)) == links);
}

TEST_CASE("node-link JSON gives each direction's values, and only TopoHub's positions are places") {
    const ImportedGraph graph = graph_of(R"({"directed": true, "graph": {"capacity_unit": "Mbps"},
        "nodes": [{"id": 0, "pos": [8, 50]}, {"id": 1, "pos": [8, 51]}],
        "links": [{"source": 0, "target": 1, "capacity": 2.5}, {"source": 1, "target": 0, "capacity": 1e3}]})");
    REQUIRE(graph.links.size() == 1);
    CHECK(graph.links[0].rate == BitRate{2'500'000});
    CHECK(graph.links[0].reverse().rate == BitRate{1'000'000'000});
    CHECK(!graph.links[0].delay);
    const ImportedGraph topohub = graph_of(R"({"nodes": [{"id": 0, "pos": [8, 50]}, {"id": 1}],
        "edges": [{"source": 0, "target": 1, "dist": 200}]})");
    CHECK(topohub.links[0].delay == 1ms);
    CHECK(topohub.nodes[0].place.value().latitude_degrees == 50);
}

TEST_CASE("node-link JSON may group a link's attributes") {
    const auto with = [](const std::string& keys) {
        return graph_of(R"({"nodes": [{"id": "a"}, {"id": "b"}], "links": [{)" + keys +
                        R"(, "source": "a", "target": "b"}]})");
    };
    const ImportedGraph graph =
        with(R"("properties": {"source": "survey", "via": [{"x": 1}], "delay": "2ms"}, "bw": "1G")");
    CHECK(graph.links.at(0).delay == 2ms);
    CHECK(graph.links.at(0).rate == BitRate{1'000'000'000});
    for (const char* keys : {R"("delay": {"ms": 2})", R"("data": {"delay": {"ms": 2}})", R"("delay": Infinity)"})
        CHECK_THROWS_WITH(with(keys), ContainsSubstring("g:1: delay"));
}

std::string sndlib(const std::string& meta, const std::string& place) {
    return "?SNDlib native format; type: network; version: 1.0\n" + meta + "NODES (\n a ( 0 0 )\n b(" + place +
           ")\n c\n)\nLINKS (\n L1 ( a b ) 155.00 0 0 0 ( 622 1 )\n L2 ( b a ) 34 0 0 0 ()\n L3 ( b c ) 0.00 0 0 0 ( "
           "622 1 )\n)\n"
           "ADMISSIBLE_PATHS ( D ( P ( L1 ) ) )";
}

TEST_CASE("SNDlib gives installed capacities, and delays by degrees but not by pixels") {
    const std::string meta = "META (\n origin = a map :) from somewhere\n unit = MBITPERSEC\n)\n";
    const std::string xml =
        "<?xml version='1.0' encoding='ISO-8859-1'?><network><meta><unit>MBITPERSEC</unit></meta>"
        "<networkStructure><nodes><node id='a'><coordinates><x>0</x><y>0</y></coordinates></node>"
        "<node id='b'><coordinates><x>90</x><y>0</y></coordinates></node><node id='c'/><node id='\xe9'/></nodes><links>"
        "<link><source>a</source><target>b</target><preInstalledModule><capacity>155</capacity></preInstalledModule></"
        "link>"
        "<link><source>b</source><target>a</target><preInstalledModule><capacity>34</capacity></preInstalledModule></"
        "link>"
        "<link><source>b</source><target>c</target></link></links></networkStructure></network>";
    for (const std::string& text : {sndlib(meta, "90 0"), xml}) {
        const ImportedGraph graph = graph_of(text);
        REQUIRE(links_in(graph) == "a-b b-c");
        CHECK(graph.links[0].rate == BitRate{155'000'000});
        CHECK(graph.links[0].reverse().rate == BitRate{34'000'000});
        CHECK(graph.links[0].delay == Time(50'037'716'990));  // A quarter of the equator.
        CHECK(!graph.links[1].rate);
    }
    CHECK(graph_of(xml).nodes.back().name == "é");
    CHECK(!graph_of(sndlib(meta, "90 400")).nodes[0].place);
    CHECK_THROWS_WITH(graph_of(sndlib("", "90 0")),
                      ContainsSubstring("g:8: the capacity") && ContainsSubstring("rate_unit"));
    CHECK(graph_of(sndlib("", "90 0"), {.rate_unit = {1000}}).links[0].rate == BitRate{155'000});
}

TEST_CASE("REPETITA counts kbit/s, and microseconds but in DEFO's graphs") {
    const auto text = [](const std::string& label) {
        return "NODES 2\nlabel x y\nOslo 10.7 59.9\nRome 0.0 0.0\n\nEDGES 2\nlabel src dest weight bw delay\n" + label +
               "0 0 1 10 2400000 29\n" + label + "1 1 0 3 1000 29\n";
    };
    const ImportedGraph graph = graph_of(text("edge_"));
    REQUIRE(links_in(graph) == "Oslo-Rome");
    CHECK(graph.links[0].rate == BitRate{2'400'000'000});
    CHECK(graph.links[0].delay == 29us);
    CHECK(graph.links[0].reverse().rate == BitRate{1'000'000});
    CHECK(graph.links[0].reverse().weight == 3);
    CHECK(graph_of(text("Link_")).links[0].delay == 29ms);
    CHECK(graph_of(text("Link_"), {.delay_unit = 1us}).links[0].delay == 29us);
}

std::string tier(int number, const std::string& keys) {
    return "Tier " + std::to_string(number) + "\nDownlink_speed_Gbps 100\ndownlink_latency_ns 1000\n" + keys + '\n';
}

TEST_CASE("htsim's fat tree is wired as in htsim") {
    const ImportedGraph graph = graph_of("# two pods\nNodes 4\nTiers 3\nPodsize 2\n" +
                                         tier(0, "Radix_Down 2\nRadix_Up 2\nSwitch_Latency_ns 300") +
                                         tier(1, "Radix_Down 1\nRadix_Up 2") + tier(2, "Radix_Down 2"));
    CHECK(links_in(graph) ==
          "h0-edge0 h1-edge0 h2-edge1 h3-edge1 edge0-agg0 edge0-agg1 edge1-agg2 edge1-agg3 "
          "agg0-core0 agg0-core2 agg1-core1 agg1-core3 agg2-core0 agg2-core2 agg3-core1 agg3-core3");
    CHECK(graph.nodes[3].kind == Kind::host);
    CHECK(graph.links[0].rate == BitRate{100'000'000'000});
    CHECK((graph.links[0].delay == 1300ns && graph.links[0].reverse().delay == 1us));
    CHECK((graph.links[4].delay == 1us && graph.links[4].reverse().delay == 1300ns));
    CHECK(links_in(graph_of("Nodes 2\nTiers 2\nPodsize 2\n" + tier(0, "Radix_Down 2\nRadix_Up 2") +
                            tier(1, "Radix_Down 2\nBundle 2"))) == "h0-leaf0 h1-leaf0 leaf0-spine0 leaf0-spine0");
}

TEST_CASE("htsim's queues are not left out in silence") {
    const std::string text =
        "Nodes 2\nTiers 2\nPodsize 2\n" + tier(0, "Radix_Down 2\nRadix_Up 1") + tier(1, "Radix_Down 1");
    CHECK(graph_of(text).warnings.empty());
    CHECK_THAT(graph_of(text + "Queue_Down 100000").warnings.at(0), ContainsSubstring("defaults.link.queue"));
}

TEST_CASE("these formats are refused with the line and the cause") {
    const std::string tree = "Nodes 8\nTiers 2\nPodsize 8\n";
    const std::vector<std::pair<std::string, std::string>> cases{
        {"graph {\na -> b }", "g:2: the edges of a graph are written --"},
        {"graph my-net {}", "g:1: expected \"{\", but found \"-\""},
        {"digraph {\na -> }", "g:2: expected a node"},
        {"graph {\na -- b", "but the file ends"},
        {"graph {\na [x=\"y] }", "g:2: a string is never closed"},
        {"graph { a }\ngraph { b }", "g:2: the file goes on after its graph"},
        {"graph " + std::string(1000, '{'), "nested subgraphs than the limit of 64"},
        {"{\"nodes\": [\n{\"id\": 1},\n]}", "g:3: the JSON is malformed"},
        {"{\"nodes\": []}", "found no list \"links\""},
        {"{\"nodes\": [\n1], \"links\": []}", "g:2: each of the nodes should be an object"},
        {"{\"nodes\": [{\"id\": \"a\"}],\n\"links\": [{\"source\": \"a\", \"target\": \"b\"}]}",
         "g:2: a link names the node \"b\""},
        {"NODES (\na\n)\nLINKS (\nL ( a b ) 0 0 0 0 ( )\n)", "g:5: a link names the node \"b\""},
        {"NODES (\na ( 1 )\n)", "g:2: expected a latitude"},
        {"NODES 1\nlabel x y\na 0 0\nEDGES 2\nlabel src dest weight bw delay\n", "declares 2 edges but ends after 0"},
        {"DEMANDS 1\nlabel src dest bw\nd 0 1 5\n", "name the .graph file"},
        {tree + tier(0, "Radix_Down 4\nRadix_Up 2"), "declares 2 tiers but has 1"},
        {tree + tier(0, "Radix_Dwon 4"), "g:7: tier 0 has the unknown key \"Radix_Dwon\"; did you mean"},
        {tree + tier(0, "Radix_Down 4\nRadix_Up 2") + tier(1, "Radix_Down 3"),
         "g:12: Radix_Down is \"3\", which should be 2"},
        {tree + tier(0, "Radix_Down 4\nRadix_Up 2\nOversubscribed 4") + tier(1, "Radix_Down 2"), "g:9: Oversubscribed"},
        {"Nodes 2000000\nTiers 2\nPodsize 2000000\n" + tier(0, "Radix_Down 2\nRadix_Up 100") +
             tier(1, "Radix_Down 1000000"),
         "more links than the limit"},
    };
    for (const auto& [text, message] : cases) CHECK_THROWS_WITH(graph_of(text), ContainsSubstring(message));
}

}  // namespace
}  // namespace fmsim::test
