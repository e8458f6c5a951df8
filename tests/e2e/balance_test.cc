// Nodes that move between real processes. Each run has so much reason to move them that a quiet machine is not needed.
#include <fmt/format.h>
#include <sched.h>

#include "tests/e2e/sandbox.h"
#include "tests/support/catch.h"

namespace fmsim::test {
namespace {

const std::string fat_tree = R"(
defaults:
  link: {rate: 100Gbps, delay: 1us, queue: {limit: 200p, ecn_threshold: 65p}}
  tcp: {cc: dctcp, min_rto: 1ms}
topology: {generator: fat-tree, k: 8}
record: {interval: 500us, flows: all}
traffic:
)";

void keep_to_one_cpu() {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(::sched_getcpu(), &one);
    ::sched_setaffinity(0, sizeof one, &one);
}

TEST_CASE("nodes follow traffic that goes from pod to pod, unless they are told not to") {
    const Sandbox box;
    std::string text = fat_tree;
    for (int pod = 0; pod < 4; ++pod) {
        std::string hosts;
        for (int host = 0; host < 16; ++host) hosts += fmt::format("h{}, ", 16 * pod + host);
        text += fmt::format("  - {{kind: permutation, size: 40MB, start: {}ms, hosts: [{}]}}\n", 20 * pod, hosts);
    }
    box.write("s.yaml", text);
    box.succeed({"run", "s.yaml", "-n", "2", "--balance", "off", "--out", "fixed"});
    CHECK(box.summary("fixed").at("/run/nodes_moved") == "0");
    for (const std::string transport : {"shm", "tcp"}) {
        box.succeed({"run", "s.yaml", "-n", "2", "--transport", transport, "--out", transport});
        CHECK(box.summary(transport).at("/run/nodes_moved") != "0");
        CHECK(box.differences("fixed", transport) == no_files);
    }
}

TEST_CASE("ranks that share one CPU leave the work to fewer") {
    const Sandbox box;
    box.write("s.yaml", fat_tree + "  - {kind: permutation, size: 20MB}\n");
    box.succeed({"run", "s.yaml", "-n", "1", "--out", "one"});
    for (const std::string sync : {"window", "null-message"}) {
        REQUIRE(box.fmsim({"run", "s.yaml", "-n", "6", "--sync", sync, "--out", sync}, keep_to_one_cpu).status == 0);
        // Of 208. They need not stay gathered: beside another program, six ranks get more of the CPU than one.
        CHECK(std::stoi(box.summary(sync).at("/run/nodes_moved")) > 100);
        CHECK(box.differences("one", sync) == no_files);
    }
}

}  // namespace
}  // namespace fmsim::test
