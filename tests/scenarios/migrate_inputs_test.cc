// Scenarios that 0.1.1 stored, whose inputs would be refused in a new one.
#include "tests/scenarios/load_support.h"

namespace fmsim::test {
namespace {

using namespace std::chrono_literals;

/// What 0.1.1 writes above a scenario's topology.
const std::string stored = R"(version: 1
name: s
seed: 1
defaults:
  link: {rate: 10Gbps, delay: 1us, overhead: 0B, loss: 0, weight: 1, queue: {kind: droptail, limit: 1000p, ecn_threshold: 0p}}
  switch: {buffer: 0B, pfc: false}
  protocol: tcp
  tcp: {cc: cubic, mss: 1460B, initial_cwnd: 10, min_rto: 200ms, sack: true, delayed_ack: false, handshake: true, window: 0B, max_timeouts: 15}
  rdma: {cc: dcqcn, mtu: 1000B, window: 0B, timeout: 4ms, max_timeouts: 15}
routing: {metric: hops, multipath: ecmp, convergence: 0s}
)";

struct Stored : Loader {
    /// Once it has seen a new scenario with the same `text` and `input` refused.
    models::NetworkSpec migrated(const std::string& text, const std::string& input) const {
        write("inputs/x", input);
        REQUIRE(refusal(text) != "not refused");
        return load(stored + text).spec;
    }
};

const std::string on_map = "topology: {file: inputs/x}\n";

TEST_CASE_METHOD(Stored, "a stored map keeps the rates and delays that it had") {
    const auto [attributes, delay] = GENERATE(table<std::string, sim::Time>({
        {"latency 0.5", 500ms},
        {"delay 2 bandwidth 100", 2ms},
        {"LinkDelay 20 speed \"2x10G\"", 1us},
        {"delay 3 queue_delay \"1ms\"", 3ms},
        {"queue_delay 1 latency 2", 2s},
    }));
    const auto spec =
        migrated(on_map, "graph [ node [ id 0 ] node [ id 1 ] edge [ source 0 target 1 " + attributes + " ] ]");
    CHECK(spec.profile_of(0).delay == delay);
    CHECK(spec.profile_of(0).rate == models::BitRate{10'000'000'000});
}

TEST_CASE_METHOD(Stored, "a stored GraphML latency counts milliseconds") {
    CHECK(migrated(on_map,
                   "<graphml><graph><node id='a'/><node id='b'/><edge source='a' target='b'>"
                   "<data key='latency'>5</data></edge></graph></graphml>")
              .profile_of(0)
              .delay == 5ms);
}

TEST_CASE_METHOD(Stored, "a stored map keeps the links that it had, where they are in doubt or in use") {
    CHECK(migrated(on_map, "5 2\n0 1\n1 2\n").links.size() == 3);
    CHECK(migrated(on_map, "3 0 4\n\n0 1 1Gbps 1us 0\n1 0 1Gbps 1us 0\n1 2 1Gbps 1us 0\n2 1 1Gbps 1us 0\n")
              .links.size() == 4);
    CHECK(migrated(on_map + "traffic: [{kind: tcp, from: 0, to: 4, size: 1}]", "4 3\n0 1\n1 2\n2 3\n").links.size() ==
          4);
    CHECK(load(stored + on_map).spec.links.size() == 3);
}

TEST_CASE_METHOD(Stored, "a stored NVSwitch stays an ordinary switch only where it cannot make a server") {
    const std::string links = "2 3\n0 2 1Gbps 1us 0\n1 2 1Gbps 1us 0\n0 3 1Gbps 1us 0\n1 3 1Gbps 1us 0\n";
    for (const char* use : {"events: [{at: 1us, link_down: [0, 2]}]", "events: [{at: 1us, node_down: 0}]",
                            "record: {pcap: [[0, 2]]}", "overrides: [{between: [0, 2], loss: 1%}]"})
        CHECK(!migrated(on_map + use, "4 2 1 1 4 A100\n" + links).has_servers());
    CHECK(load(stored + on_map + "record: {pcap: all}").spec.has_servers());
    CHECK(!migrated(on_map, "4 2 1 1 5 A100\n" + links + "2 3 1Gbps 1us 0\n").has_servers());
}

TEST_CASE_METHOD(Stored, "stored traffic keeps its load and its sizes") {
    const std::string flows = chain + "traffic: [{kind: flows, sizes: inputs/x, stop: 1us, load: ";
    const auto spec = migrated(flows + "5.125}]", "70\n100 1 1\n");
    CHECK(spec.flows.at(0).bytes == 100);
    CHECK_THAT(load(stored + flows + "5.125}]").resolved.text, ContainsSubstring("load: 512.5%"));
    CHECK_THAT(load(stored + flows + "3e1}]").resolved.text, ContainsSubstring("load: 3000%"));
    CHECK_THAT(refusal(stored + flows + "1}]", {"traffic.0.load=30"}), ContainsSubstring("write 30%"));
    for (const models::FlowSpec& flow : migrated(flows + "1}]", "70\n100 0\n102 1\n").flows)
        CHECK(flow.bytes - 100 <= 2);
}

TEST_CASE_METHOD(Stored, "a stored trace keeps the unit of its starts' column") {
    const auto spec = migrated(chain + "traffic: [{kind: trace, file: inputs/x, time_unit: 1ms}]",
                               "from,to,size,start_us\na,b,1,2\n");
    CHECK(spec.flows.at(0).start == 2us);
}

TEST_CASE_METHOD(Stored, "flows behind a stored cycle of triggers still never start") {
    const auto spec = migrated(chain + "traffic: [{kind: trace, file: inputs/x}]",
                               "Nodes 2\nConnections 3\n0->1 trigger 1 size 1 send_done_trigger 1\n"
                               "0->1 start 0 size 1 send_done_trigger 2\n0->1 trigger 2 size 1\n"
                               "trigger id 1 oneshot\ntrigger id 2 oneshot\n");
    REQUIRE(spec.dependencies.size() == 1);
    CHECK(spec.dependencies[0].trigger == spec.flows.at(2).trigger);
    CHECK(spec.flows[0].trigger != models::none);
}

}  // namespace
}  // namespace fmsim::test
