// kind: schedule, as a user runs it.
#include <fmt/format.h>

#include "tests/e2e/long_runs.h"
#include "tests/support/shared_files.h"
#ifdef FMSIM_HAS_CHAKRA
#include "tests/scenarios/chakra_writer.h"
#endif

using namespace fmsim::test;

namespace {

const Words run = {"run", "s.yaml", "--out", "out", "-n", "1"};

/// A byte takes 1 ns on a link, and a message 10 us from host to host.
void write_scenario(const Sandbox& box, const std::string& keys, int hosts = 2, const std::string& rate = "8Gbps") {
    box.write("s.yaml",
              fmt::format("defaults: {{protocol: rdma, link: {{rate: {}, delay: 5us}}, switch: {{buffer: 64MB}}}}\n"
                          "topology: {{generator: leaf-spine, leaves: 1, spines: 1, hosts_per_leaf: {}}}\n"
                          "traffic: [{{kind: schedule, {}}}]\n",
                          rate, hosts, keys));
}

void write_goal(const Sandbox& box, const Words& ranks, const std::string& keys = "") {
    std::string text = fmt::format("num_ranks {}\n", ranks.size());
    for (std::size_t rank = 0; rank < ranks.size(); ++rank)
        text += fmt::format("rank {} {{\n{}\n}}\n", rank, ranks[rank]);
    box.write("f.goal", text);
    write_scenario(box, "file: f.goal, " + keys, std::max(2, static_cast<int>(ranks.size())));
}

double microseconds(const Row& row, const std::string& column) { return std::stod(row.at(column)) / 1000; }

Row iteration_of(const Words& ranks, const std::string& keys = "") {
    const Sandbox box;
    write_goal(box, ranks, keys);
    box.succeed(run);
    return box.table("out/iterations.csv").at(0);
}

double time_of(const Words& ranks, const std::string& keys = "") {
    return microseconds(iteration_of(ranks, keys), "time_ns");
}

/// Eight ranks exchange eager and rendezvous messages, which wildcards take.
Words busy_ranks() {
    Words ranks;
    for (int rank = 0; rank < 8; ++rank) {
        ranks.push_back(
            fmt::format("c: calc {}\nbig: send 70000b to {} tag 1\nsmall: send 10b to {} tag 2 cpu 1\n"
                        "r: recv 1b from -1 tag -1\nq: recv 1b from -1 tag -1\nd: calc 9000 cpu 1\n"
                        "big requires c\nq requires r\nd irequires q",
                        1000 + 7000 * rank, (rank + 1) % 8, (rank + 3) % 8));
    }
    return ranks;
}

}  // namespace

TEST_CASE("a schedule's calcs take turns on a cpu, and overlap on several") {
    CHECK(time_of({"calc 100000\ncalc 200000"}) == 300);
    const Row overlapping = iteration_of({"calc 100000\ncalc 200000 cpu 1"});
    CHECK(microseconds(overlapping, "time_ns") == 200);
    CHECK(microseconds(overlapping, "compute_ns") == 200);
    const std::string chain = "a: calc 100000\nb: calc 50000 cpu 1\nc: calc 10000 cpu 2\nb requires a\n";
    CHECK(time_of({chain + "c requires b"}) == 160);
    CHECK(time_of({chain + "c irequires b"}) == 150);
    CHECK(time_of({"s: send 99999b to 0\nr: recv 1b from 0\nc: calc 7000\nr requires c"}) == 7);
}

TEST_CASE("a schedule's eager send ends at once, and a rendezvous when the match is reported") {
    const Words ranks{"s: send 100b to 1\nc: calc 1000000\nc requires s",
                      "c: calc 500000\nr: recv 100b from 0\nr requires c"};
    CHECK(time_of(ranks) == 1000);
    CHECK(time_of(ranks, "eager_limit: 99B") == Approx(500 + 10 + 1000).margin(0.5));
    CHECK(time_of({ranks[0], "recv 100b from 0"}, "eager_limit: 99B") == Approx(10 + 10 + 1000).margin(1));
}

TEST_CASE("a schedule's receives match by source and tag, and the oldest first") {
    const std::string sender = "send 1b to 1 tag 1\nc: calc 100000\ns: send 1b to 1 tag 2\ns requires c";
    const auto receiver = [](const std::string& first, const std::string& second) {
        return fmt::format("a: recv 1b from {}\nb: recv 1b from {}\nb irequires a\nc: calc 1000000\nc requires a",
                           first, second);
    };
    CHECK(time_of({sender, receiver("0 tag 2", "0 tag 1")}) == Approx(1110).margin(0.5));
    CHECK(time_of({sender, receiver("-1 tag -1", "0 tag -1")}) == Approx(1010).margin(0.5));
}

TEST_CASE("a schedule's wildcard leaves the message that a later receive names") {
    CHECK(time_of({"any: recv 1b from -1 tag -1\nc: calc 100000\nlast: recv 1b from 1\nc requires any\nlast requires c",
                   "send 1b to 0", "c: calc 50000\ns: send 1b to 0\ns requires c"}) == Approx(160).margin(0.5));
}

TEST_CASE("a schedule that hangs by its timing names the operations that wait") {
    const Sandbox box;
    write_goal(box, {"a: recv 1b from -1\nb: recv 1b from -1\nlast: recv 1b from 1\nlast requires a\nlast requires b",
                     "send 1b to 0\nc: calc 1000\ns: send 1b to 0\ns requires c",
                     "c: calc 50000\ns: send 1b to 0\ns requires c"});
    box.fail(1, run, {"h0 waits for h1 in rank 0's receive from rank 1 with tag 0 (last, line 5)"});
    box.edit("f.goal", "calc 1000", "calc 90000");
    box.succeed({"run", "s.yaml", "--out", "mended"});
}

TEST_CASE("a schedule repeats on the hosts that it is given, with a row for each send") {
    const Sandbox box;
    write_goal(box, {"send 100000b to 1", "r: recv 1b from 0\nc: calc 1000\nc requires r"});
    write_scenario(box, "file: f.goal, hosts: [h3, h1], repeat: 3", 4);
    const Row checked = flat_json(box.succeed({"check", "s.yaml", "--json"}).out);
    CHECK(checked.at("/messages") == "3");
    CHECK(checked.at("/message_bytes") == "300000");
    box.succeed(run);
    CHECK(box.table("out/iterations.csv").size() == 3);
    const std::vector<Row> flows = box.table("out/flows.csv");
    REQUIRE(flows.size() == 3);
    CHECK((flows[2].at("from") == "h3" && flows[2].at("to") == "h1"));
    box.fail(2, {"check", "s.yaml", "--set", "traffic.0.hosts=3"}, {"one for each of the schedule's 2 ranks"});
}

TEST_CASE("a schedule has one answer on any ranks and across a checkpoint") {
    const Sandbox box;
    write_goal(box, busy_ranks(), "repeat: 2000, rows: false");
    box.succeed({"run", "s.yaml", "--out", "whole", "-n", "1"});
    stop_midway(box, {"run", "s.yaml"});
    std::filesystem::remove(box / "f.goal");
    box.succeed({"resume", "out", "-n", "2"});
    CHECK(box.differences("whole", "out") == no_files);
}

TEST_CASE("an AICB workload runs in its groups, with weight gradients in the background") {
    const Sandbox box;
    box.write("w.txt",
              "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 2 ep: 2\n2\n"
              "a -1 1000 ALLGATHER 2000 5000000 ALLTOALL_EP 4000 0 ALLREDUCE_DP_EP 6000 0\n"
              "b -1 1000 NONE 0 1000 NONE 0 0 REDUCESCATTER 1000000 0\n");
    write_scenario(box, "file: w.txt", 8);
    box.succeed(run);
    std::map<std::string, Words> peers_of_h0;
    std::map<std::string, int> runs;
    for (const Row& row : box.table("out/collectives.csv"))
        ++runs[row.at("kind") + ' ' + row.at("group") + ' ' + row.at("hosts")];
    CHECK(runs == std::map<std::string, int>{{"allgather tensor 2", 4},
                                             {"reducescatter data 4", 2},
                                             {"alltoall expert 2", 4},
                                             {"allreduce data 2", 4}});
    for (const Row& row : box.table("out/flows.csv")) {
        if (row.at("from") == "h0") peers_of_h0[row.at("bytes")].push_back(row.at("to"));
    }
    CHECK(peers_of_h0 ==
          std::map<std::string, Words>{
              {"1000", {"h1"}}, {"250000", {"h2", "h2", "h2"}}, {"2000", {"h2"}}, {"3000", {"h4", "h4"}}});
    const Row iteration = box.table("out/iterations.csv").at(0);
    CHECK(microseconds(iteration, "compute_ns") == 5003);
    // The reduce-scatter alone takes 750 us.
    CHECK(microseconds(iteration, "exposed_ns") < 100);
    box.fail(2, {"check", "s.yaml", "--set", "traffic.0.hosts=6"}, {"does not count its GPUs", "a multiple of 4"});
}

#ifdef FMSIM_HAS_CHAKRA
TEST_CASE("all files of a Chakra trace are kept with the results") {
    const Sandbox box;
    // Two traces of one name, of which only the first has groups.
    for (const std::string folder : {"a", "b"}) {
        std::filesystem::create_directory(box / folder);
        const std::string file = chakra_file(
            {{1, TraceNode::compute, {}, {}, {}, 20}, collective_node(2, 2, 100000, folder == "a" ? "7" : "0", {1})});
        for (int rank = 0; rank < (folder == "a" ? 2 : 3); ++rank)
            box.write(fmt::format("{}/t.{}.et", folder, rank), file);
    }
    box.write("a/t.json", R"({"7": [0, 1], "0": [0]})");
    write_scenario(box, "name: a, file: a/t, repeat: 3000}, {kind: schedule, file: b/t, after: a", 3);
    box.succeed({"run", "s.yaml", "--out", "whole", "-n", "1"});
    const Row last = box.table("whole/collectives.csv").back();
    CHECK((last.at("hosts") == "3" && last.at("bytes") == "300000"));

    stop_midway(box, {"run", "s.yaml"});
    box.fail(2, {"check", "s.yaml", "--set", "traffic.a.file=a/t.0.et"}, {"give the PREFIX"});
    std::filesystem::remove(box / "b/t.1.et");
    box.fail(2, {"check", "s.yaml"}, {"has a file for rank 2, but none that ends in .1.et"});
    for (const char* folder : {"a", "b"}) std::filesystem::remove_all(box / folder);
    box.succeed({"resume", "out", "-n", "2"});
    CHECK(box.differences("whole", "out") == no_files);
    CHECK(box.files("out/inputs").size() == 6);
    box.succeed({"replay", "out"});
}
#endif

TEST_CASE("published schedules load with their counts, and the small ones run to their end") {
    const auto data = shared_path("data");
    if (!data) return;
    const Sandbox box;
    std::filesystem::copy_file(*data / "expected-workloads.csv", box / "expected.csv");
    for (const Row& sample : box.table("expected.csv")) {
#ifndef FMSIM_HAS_CHAKRA
        if (sample.at("format") == "chakra") continue;
#endif
        const std::string& file = sample.at("file");
        INFO(file);
        const int hosts = sample.at("ranks").empty() ? 16 : std::stoi(sample.at("ranks"));
        write_scenario(box, fmt::format("file: '{}', rows: false", (*data / file).string()), hosts, "400Gbps");
        const Row checked = flat_json(box.succeed({"check", "s.yaml", "--json"}).out);
        CHECK(checked.at("/messages") == sample.at("messages"));
        CHECK(checked.at("/message_bytes") == sample.at("bytes"));
        if (std::stod(sample.at("bytes")) > 8e7) continue;
        std::filesystem::remove_all(box / "out");
        box.succeed(run);
        CHECK_FALSE(box.table("out/iterations.csv").at(0).at("finish_ns").empty());
    }
}
