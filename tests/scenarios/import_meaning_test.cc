// Maps are read as they are meant, or refused where they can mean two things.
#include "tests/scenarios/import_support.h"

namespace fmsim::test {
namespace {

using namespace scenarios;
using namespace std::chrono_literals;

/// Two nodes 556 us apart.
std::string gml(const std::string& of_edge, const std::string& of_graph = "", const std::string& of_node = "") {
    return "graph [ " + of_graph + " node [ id 0 lat 50 lon 8 " + of_node + " ] node [ id 1 lat 51 lon 8 ]\n" +
           "edge [ source 0 target 1 " + of_edge + " ] ]";
}

TEST_CASE("any attribute that says delay gives it, in the unit that the file states") {
    const auto [of_edge, of_graph] = GENERATE(table<std::string, std::string>({
        {"LinkDelay \"20ms\"", ""},
        {"propagation_latency \"0.02 s\"", ""},
        {"delay_ms 20", ""},
        {"latencyUs 20000", ""},
        {"delayms 20", ""},
        {"latency 20 latencyUnits \"milliseconds\"", ""},
        {"delay 20000", "delay_unit \"us\""},
        {"rtt_ms 40", ""},
        {"variable_delay \"20ms\" low_latency \"true\" queue_delay \"n/a\"", ""},
        {"latency \"20ms\" delay \"7ms\"", ""},
        {"delay \"20ms\" LinkDelay \"20000us\" delay_variance 3 delay_model \"constant\"", ""},
        {"length_km 4000", ""},
        {"distance 4000", "distance_unit \"km\""},
    }));
    CHECK(graph_of(gml(of_edge, of_graph)).links.at(0).delay == 20ms);
}

TEST_CASE("a rate is read in the unit that the file states") {
    const auto [of_edge, of_graph] = GENERATE(table<std::string, std::string>({
        {"capacity_gbps 2", ""},
        {"LinkBandwidthMbps 2000", ""},
        {"bandwidth_Mb_s 2000", ""},
        {"bandwidth_MB_s 250", ""},
        {"maxLinkBandwidth \"2Gbps\"", ""},
        {"max_rate \"3Gbps\" EdgeCapacity \"2Gbps\"", ""},
        {"bw \"2G\"", ""},
        {"capacity 2000", "capacity_unit \"Mbps\""},
        {"rate 0.3 speed \"2Gb\" bandwidth_used 7", ""},
    }));
    CHECK(graph_of(gml(of_edge, of_graph)).links.at(0).rate == BitRate{2'000'000'000});
}

TEST_CASE("a bare number needs a key, unless the file's origin settles its unit") {
    for (const std::string name : {"latency", "delay", "LinkDelay", "latency_min"}) {
        CHECK_THROWS_WITH(graph_of(gml(name + " 0.5")),
                          ContainsSubstring("g:2: " + name) && ContainsSubstring("delay_unit"));
        CHECK(graph_of(gml(name + " 0.5"), {.delay_unit = 1ms}).links[0].delay == 500us);
    }
    CHECK(graph_of(gml("latency 0")).links[0].delay == 0s);
    CHECK(graph_of(gml("latency 2", "", "host_bandwidth_up \"1 Gbit\"")).links[0].delay == 2s);
    CHECK(graph_of(gml("latency 2", "", "bandwidthup 100")).links[0].delay == 2ms);
    CHECK(graph_of(gml("latency \"3us\""), {.delay_unit = 1ms}).links[0].delay == 3us);

    CHECK_THROWS_WITH(graph_of(gml("capacity 40")), ContainsSubstring("capacity") && ContainsSubstring("rate_unit"));
    CHECK_THROWS_WITH(graph_of(gml("speed \"2x10G\"")), ContainsSubstring("defaults.link.rate"));
    CHECK(graph_of(gml("capacity 40"), {.rate_unit = {1000}}).links[0].rate == BitRate{40'000});
    CHECK(!graph_of(gml("capacity 40"), {.ignore_unclear_rates = true}).links[0].rate);
    CHECK(graph_of("a b 3\n", {.delay_unit = 1us}).links[0].delay == 3us);
}

TEST_CASE("of two delays that differ the user chooses one") {
    const std::string text = gml("delay \"20ms\" queue_delay \"1ms\"");
    CHECK_THROWS_WITH(graph_of(text), ContainsSubstring("delay_attribute: delay or delay_attribute: queue_delay"));
    CHECK(graph_of(text, {.delay_attribute = "queue_delay"}).links[0].delay == 1ms);
    CHECK(graph_of(text, {.delay_attribute = "none"}).links[0].delay == graph_of(gml("")).links[0].delay);
    CHECK_THROWS_WITH(graph_of(text, {.delay_attribute = "dealy"}), ContainsSubstring("no link has"));
}

TEST_CASE("a delay that is no time is not passed over") {
    const std::string text = gml(GENERATE("LinkDelay \"about 20\"", "LinkDelay \"high\"", "LinkDelay [ value 20 ]"));
    CHECK_THROWS_WITH(graph_of(text), ContainsSubstring("g:2: LinkDelay") && ContainsSubstring("delay_attribute"));
    CHECK(graph_of(text, {.delay_attribute = "none"}).links[0].delay == graph_of(gml("")).links[0].delay);
}

TEST_CASE("a Shadow link runs at its sender's upload or its receiver's download rate") {
    const std::string edges = GENERATE("edge [ source 0 target 1 ]", "directed 1 edge [ source 0 target 1 ]",
                                       "directed 1 edge [ source 0 target 1 ] edge [ source 1 target 0 ]");
    const ImportedGraph graph = graph_of(R"(graph [
        node [ id 0 host_bandwidth_up "1 Gbit" host_bandwidth_down "1 Gbit" ]
        node [ id 1 host_bandwidth_up "10 Mbit" host_bandwidth_down "100 Mbit" ] )" +
                                         edges + " ]");
    REQUIRE(graph.links.size() == 1);
    CHECK(graph.links[0].rate == BitRate{100'000'000});
    CHECK(graph.links[0].reverse().rate == BitRate{10'000'000});
}

TEST_CASE("a list's counts are no link, and a link listed both ways is one") {
    const std::string text =
        GENERATE("4 3\n0 1\n1 2\n2 3\n", "0 1\n1 0\n1 2\n2 1\n2 3\n3 2\n", "0 1\n1 2\n2 1\n2 3\n",
                 "4 3\n0 1\n1 0\n1 2\n2 1\n2 3\n3 2\n", "4 6\n0 1\n1 0\n1 2\n2 1\n2 3\n3 2\n", "4\n3\n0 1\n1 2\n2 3\n",
                 "3\n0 1\n1 2\n2 3\n", "4 3\n0 1 5\n1 2 5\n2 3 5\n", "0|1|-1\n1|0|1\n1|2|0\n2|3|0\n");
    const ImportedGraph graph = graph_of(text);
    CHECK(names_in(graph) == "0 1 2 3");
    CHECK(links_in(graph) == "0-1 1-2 2-3");
}

TEST_CASE("a first line that could be counts or a link needs a format") {
    const auto [text, nodes] = GENERATE(table<std::string, std::string>({
        {"4 3\n1 2\n1 3\n1 4\n", "1 2 3 4"},
        {"5 2\n0 1\n1 2\n", "0 1 2 3 4"},
        {"3 2\n2 1\n1 0\n", "2 1 0"},
        {"2 3\n0 1\n1 2\n", "0 1 2"},
    }));
    CHECK_THROWS_WITH(graph_of(text), ContainsSubstring("format: orbis for a link, or format: counted-list"));
    CHECK(names_in(graph_of(text, {"counted-list"})) == nodes);
    CHECK(graph_of(text, {"orbis"}).links.size() == graph_of(text, {"counted-list"}).links.size() + 1);
}

TEST_CASE("the counts of a ring are no link from a node to itself") {
    CHECK(links_in(graph_of("3 3\n1 2\n2 3\n3 1\n")) == "1-2 2-3 3-1");
}

TEST_CASE("plain lists of links are not taken for counted ones") {
    CHECK(links_in(graph_of("1 2\n2 3\n")) == "1-2 2-3");
    CHECK(links_in(graph_of("1 2\n2 3\n3 1\n")) == "1-2 2-3 3-1");
    CHECK(links_in(graph_of("0 1\n0 1\n")) == "0-1 0-1");
    CHECK_THROWS_WITH(graph_of("6 9\n0 1\n1 2\n"), ContainsSubstring("could count"));
    CHECK_THROWS_WITH(graph_of("6 9\n0 1\n1 2\n", {"counted-list"}), ContainsSubstring("g:1: the counts do not fit"));
}

TEST_CASE("an undirected graph that lists every link both ways needs the key directed") {
    const std::string text = "graph { a -- b -- c -- b -- a }";
    CHECK_THROWS_WITH(graph_of(text), ContainsSubstring("directed: true for 2 links, or directed: false for 4"));
    CHECK(links_in(graph_of(text, {.directed = true})) == "a-b b-c");
    CHECK(links_in(graph_of(text, {.directed = false})) == "a-b b-c c-b b-a");
    CHECK(links_in(graph_of("graph { a -- b -- c -- b }")) == "a-b b-c c-b");
}

}  // namespace
}  // namespace fmsim::test
