#include <cmath>
#include <random>

#include "scenarios/import/geography.h"
#include "scenarios/import/graph.h"
#include "scenarios/import/limits.h"
#include "scenarios/import/quick_count.h"
#include "scenarios/text/csv.h"
#include "scenarios/text/files.h"
#include "scenarios/text/strings.h"
#include "sim/disjoint_sets.h"
#include "tests/scenarios/import_support.h"
#include "tests/support/shared_files.h"

using namespace fmsim::scenarios;
using namespace std::chrono_literals;
using fmsim::test::graph_of;
using Kind = ImportedNode::Kind;

namespace {

std::size_t components(const ImportedGraph& graph) {
    fmsim::sim::DisjointSets joined(graph.nodes.size());
    std::size_t count = graph.nodes.size();
    for (const ImportedLink& link : graph.links) {
        count -= joined.find(link.a) != joined.find(link.b);
        joined.join(link.a, link.b);
    }
    return count;
}

}  // namespace

TEST_CASE("published topologies load with their counts, and are refused when cut short") {
    const auto data = fmsim::test::shared_path("data");
    if (!data) return;
    const std::string expected = read_file(*data / GENERATE("expected.csv", "expected-more.csv"));
    CsvReader rows("expected.csv", expected, {{"file"}, {"format"}, {"nodes"}, {"links"}, {"components"}});
    while (rows.next_row()) {
        const std::string file(rows.cell(0));
        const std::string_view format = rows.cell(1);
        const std::string text = read_file(*data / file);
        INFO(file);
        // These files state no unit for their rates.
        const BitRate rate_unit{contains(file, "teal-") || contains(file, "nested-") ? 1'000'000U : 0};
        for (const std::string_view named : {std::string_view(), format}) {
            const ImportedGraph graph = import_graph(file, text, {std::string(named), rate_unit});
            CHECK(graph.nodes.size() == parse_count(rows.cell(2)));
            CHECK(graph.links.size() == parse_count(rows.cell(3)));
            CHECK(components(graph) == parse_count(rows.cell(4)));
        }
        // A bare list of links has nothing that shows where it should end.
        if (format == "caida" || format == "orbis" || format == "rocketfuel-weights") continue;
        CHECK_THROWS_AS(import_graph(file, text.substr(0, text.size() / 5), {.rate_unit = rate_unit}), InputError);
    }
}

TEST_CASE("distances agree with libm's") {
    std::mt19937_64 random(1);
    const auto degrees = [&](double most) { return (static_cast<double>(random() % 2'000'001) / 1e6 - 1) * most; };
    for (int i = 0; i < 1000; ++i) {
        const Place a{degrees(90), degrees(360)}, b{degrees(90), degrees(360)};
        const double r = M_PI / 180;
        const double cosine = std::sin(a.latitude_degrees * r) * std::sin(b.latitude_degrees * r) +
                              std::cos(a.latitude_degrees * r) * std::cos(b.latitude_degrees * r) *
                                  std::cos((a.longitude_degrees - b.longitude_degrees) * r);
        REQUIRE(distance_meters(a, b) == Approx(6'371'000 * std::acos(cosine)).epsilon(1e-9));
    }
    CHECK(distance_meters({48.1, 11.6}, {48.1, 11.6}) == 0);
}

TEST_CASE("GML gives names, rates and delays") {
    const ImportedGraph graph = graph_of(R"(Creator "x [" graph [ # a comment ]
        edge [ source 7 target 9 LinkSpeedRaw 2500000000.0 graphics [ Line [ point [ x 1 ] ] ] ]
        node [ id 7 label "Z&#252;rich &amp; co" Latitude 0 Longitude 0 ]
        node [ id 9 label "B#1" lat 0 lon 90 ]
        edge [ source 9 target 7 LinkSpeed "155" LinkSpeedUnits "M" dist 100 ]
        edge [ source 7 target 9 bandwidth 10 bandwidthUnits "Mpbs" delay "2.5ms" weight 3 ]
        edge [ source 7 target 9 bandwidth "fast" latency "7 us" packet_loss 0.25 ]
        edge [ source 7 target 7 ] ])");
    CHECK(graph.nodes[0].name == "Zürich & co");
    REQUIRE(graph.links.size() == 4);
    CHECK(graph.links[0].rate == BitRate{2'500'000'000});
    CHECK(graph.links[0].delay == Time(50'037'716'990));  // A quarter of the equator.
    CHECK(graph.links[1].rate == BitRate{155'000'000});
    CHECK(graph.links[1].delay == 500us);
    CHECK(graph.links[2].rate == BitRate{10'000'000});
    CHECK(graph.links[2].delay == 2500us);
    CHECK(graph.links[2].weight == 3);
    CHECK(!graph.links[3].rate);
    CHECK(graph.links[3].delay == 7us);
    CHECK(graph.links[3].loss == 0.25);
    CHECK(graph.warnings ==
          std::vector<std::string>{
              "g:7: ignored the speed of 1 link where it has no known unit; rate_unit gives one to numbers",
              "g:8: left out 1 link from a node to itself"});
}

TEST_CASE("a label names its node if no other has it as label or id") {
    const ImportedGraph graph = graph_of(R"(graph [ node [ id 0 label "Paris" ] node [ id 1 label "x" ]
        node [ id 2 label "x" ] node [ id 3 ] node [ id 4 label "0" ] ])");
    CHECK(fmsim::test::names_in(graph) == "Paris 1 2 3 4");
    CHECK(graph.ids == std::vector<std::pair<std::string, std::uint32_t>>{{"0", 0}});
    const ImportedGraph shifted = graph_of(R"(graph [ node [ id 0 label "1" ] node [ id 1 label "2" ] ])");
    CHECK(fmsim::test::names_in(shifted) == "1 2");
    CHECK(shifted.ids.empty());
}

TEST_CASE("types tell hosts from switches") {
    const ImportedGraph graph =
        graph_of(R"(graph [ node [ id 4 label "x" type "host" ] node [ id 2 label "x" type "leaf" ] ])");
    CHECK(graph.nodes[0].name == "4");
    CHECK(graph.nodes[0].kind == Kind::host);
    CHECK(graph.nodes[1].kind == Kind::forwarder);
}

TEST_CASE("directions pair up into links") {
    const ImportedGraph graph = import_graph("x.latencies.intra", "a b 1\nb a 2\na b 3\nc a 4\n");
    REQUIRE(graph.links.size() == 3);
    CHECK(graph.links[0].delay == 1ms);
    CHECK(graph.links[1].delay == 3ms);
    CHECK(graph.links[0].reverse().delay == 2ms);
    CHECK(graph.links[1].reverse().delay == 3ms);
    CHECK(graph.warnings.empty());
    CHECK(import_graph("x.weights.intra", "a b 1.5\n").links[0].weight == 1.5);
}

TEST_CASE("GraphML keys are found by name, with their defaults") {
    const ImportedGraph graph = graph_of(R"(<graphml>
        <key id="d0" for="edge" attr.name="latency"><default>20</default></key>
        <key id="d1" for="node" attr.name="bandwidthup"/><key id="d2" for="node" yfiles.type="nodegraphics"/>
        <graph edgedefault="undirected">
        <node id="a"><data key="d1">1000</data><data key="d2"><y:S><y:NodeLabel>A&amp;amp;B</y:NodeLabel></y:S></data></node>
        <node id="b"><data key="d2"><y:NodeLabel><![CDATA[C]]></y:NodeLabel></data></node>
        <edge source="a" target="b"/><edge source="a" target="b"><data key="d0">0.5</data></edge></graph></graphml>)");
    CHECK(graph.nodes[0].name == "A&B");
    CHECK(graph.nodes[1].name == "C");
    CHECK(graph.links[0].rate == BitRate{8'192'000});
    CHECK(graph.links[0].delay == 20ms);
    CHECK(graph.links[1].delay == 500us);
}

TEST_CASE("a nested GraphML graph has its own edgedefault") {
    CHECK(graph_of(R"(<graphml><graph edgedefault="directed"><node id="g"><graph edgedefault="undirected">
        <node id="a"/><node id="b"/><edge source="a" target="b"/><edge source="b" target="a"/>
        </graph></node></graph></graphml>)")
              .links.size() == 2);
}

TEST_CASE("names that are not UTF-8 get a warning") {
    CHECK_THAT(graph_of("graph [ node [ id 0 label \"Z\xfcrich\" ] ]").warnings.at(0), ContainsSubstring("not UTF-8"));
}

TEST_CASE("BRITE and the RDMA simulators' topologies give rates and delays") {
    const ImportedGraph brite = graph_of(
        "Topology: ( 2 Nodes, 1 Edges )\nModel (1)\nNodes: (2)\n5 0 0 1 1 -1 RT_NODE\n6 0 1 1 1 -1 RT_NODE\n"
        "Edges: (1):\n0 5 6 1 1.70 907.04 -1 -1 E_RT U\n");
    CHECK(brite.links[0].rate == BitRate{907'040'000});
    CHECK(brite.links[0].delay == 1700us);
    const ImportedGraph rdma =
        graph_of("3 1 2\r\n2\r\n0 2 100Gbps 0.001ms 0\r\n1 2 25000000000.0 1us 0.5\r\nsome prose\r\n");
    CHECK(rdma.nodes[0].kind == Kind::host);
    CHECK(rdma.nodes[2].kind == Kind::forwarder);
    CHECK(rdma.links[1].rate == BitRate{25'000'000'000});
    CHECK(rdma.links[1].loss == 0.5);
    CHECK(rdma.warnings == std::vector<std::string>{"g:5: ignored 1 line after the 2 links that the file declares"});
    CHECK(graph_of("2 0 1\n\n0 1 1Gbps 1us 0\n").nodes[0].kind == Kind::both);
}

TEST_CASE("a malformed topology is refused with its line and cause") {
    const auto [text, message] = GENERATE(table<std::string, std::string>({
        {"", "g:1: the file has no nodes"},
        {"what is this text", "g:1: cannot tell the format"},
        {"graph [\nnode [ id 1 ]\nnode [ id 1 ] ]", "g:3: the node \"1\" is declared twice"},
        {"graph [\nnode [ id 1 ]\nedge [ source 1\ntarget 2 ] ]", "g:4: a link names the node \"2\""},
        {"graph [\nnode [ id 1\nnode [ id 2 ] ]", "g:3: the node of line 2 lacks"},
        {"graph [\nnode [ id 1 ]\n", "g:2: the file ends inside"},
        {"graph [\nnode [ id 1 lat \"north\" ] ]", "g:2: lat is \"north\", which is not a number"},
        {"<graphml>\n<graph>\n<node id='a'>", "g:3: the XML ends too early"},
        {"<graphml>\n<graph>\n<edge source='a'/></graph></graphml>", "g:3: the edge has no target"},
        {"3 1 2\n2\n0 2 1Gbps 1us 0\n", "g:3: the file declares 2 links but ends after 1"},
        {"3 1 1\n2\n0 2 1Gbps 1 0\n", "g:3: the delay is \"1\", which has no unit"},
        {"4000000000 1 1\n2\n", "g:1: the number of nodes is \"4000000000\", which is above the limit"},
        {"2 1\n0 5 5\n1 6 6\n", "g:3: the file declares 1 link but ends after 0"},
        {"1 2\n3 4\n5\n", "g:3: expected \"a b\""},
        {"1|2|0\n1|3|", "g:2: expected \"as1|as2|relation\""},
        {"1 @A (1) -> <2> =a r0\n", "g:1: a link names the node \"2\""},
        {"1 @A (1) -> <1> =a r0\n2 @A (1) -> <1", "g:2: expected"},
    }));
    CHECK_THROWS_WITH(graph_of(text), ContainsSubstring(message));
}

TEST_CASE("a long list of links is counted with each node once") {
    std::string star, pairs;
    for (std::uint32_t link = 0; link <= max_imported_nodes / 2; ++link) {
        star += "0|" + std::to_string(link + 1) + "|-1\n";
        pairs += std::to_string(2 * link) + ' ' + std::to_string(2 * link + 1) + '\n';
    }
    CHECK(count_link_list(star).nodes == max_imported_nodes / 2 + 2);
    CHECK(count_link_list(pairs).nodes == max_imported_nodes + 2);
    CHECK_THROWS_WITH(import_graph("f", pairs), "f: there are more nodes than the limit of 4000000");
}
