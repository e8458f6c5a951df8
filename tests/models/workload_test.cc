// The estimate of a run's work, and the number of ranks that follows from it.
#include "models/run/workload.h"

#include "models/partitioning.h"
#include "tests/models/runs.h"
#include "tests/support/catch.h"

using namespace fmsim::models;
using namespace fmsim::test;
using namespace std::chrono_literals;

namespace {

Workload workload_of(const NetworkSpec& spec) {
    const Topology topology(spec);
    return {topology, Routes(topology, destinations_of(spec))};
}

}  // namespace

TEST_CASE("a sample of many flows is small, stands for them all, and has every large one") {
    const std::uint32_t flows = GENERATE(100, 50'000, 600'000);
    Builder star = Builder::star(4);
    star.flow(0, 1, 1000, tcp());
    for (std::uint32_t flow = 1; flow < flows; ++flow)
        star.flows.push_back({flow % 4, (flow + 1) % 4, std::uint64_t{1000} << flow % 4, {}, 0});
    const bool has_large_flow = flows < 100'000;
    if (has_large_flow) star.flows.stored(77).bytes = 50'000'000;

    std::vector<double> packets(4), sampled(4);
    const BitRate rate = star.profiles.front().rate;
    for (const FlowSpec& flow : star.flows) packets[flow.from] += expected_packets(star, flow, rate);
    int samples = 0;
    double weight_of_large_flow = 0;
    TrafficSample(star).for_each([&](const NumberedFlow& flow, double weight) {
        ++samples;
        sampled[flow.spec.from] += weight * expected_packets(star, flow.spec, rate);
        if (flow.id == 77) weight_of_large_flow = weight;
    });
    CAPTURE(flows);
    CHECK(samples <= 12'000);
    for (NodeId host = 0; host < 4; ++host) CHECK(sampled[host] == Approx(packets[host]).epsilon(0.1));
    if (has_large_flow) CHECK(weight_of_large_flow == 1);
}

TEST_CASE("a full link holds back its own flows' load, and no other") {
    Builder star = Builder::star(12);
    star.duration = 10ms;
    for (NodeId host = 1; host < 10; ++host) star.flow(host, 0, 0, tcp());
    star.flow(10, 11, 0, tcp());
    const Workload workload = workload_of(star);
    CHECK(workload.load[0] == Approx(workload.load[11]).epsilon(0.01));
    CHECK(workload.load[1] == Approx(workload.load[10] / 9).epsilon(0.01));
    CHECK(workload.seconds == Approx(0.01));
}

TEST_CASE("the partition that comes with the chosen ranks is that of a run on as many") {
    Builder tree = Builder::fat_tree(16, {gbps(100)});
    for (NodeId host = 0; host < 1024; ++host) tree.flow(host, (host * 37 + 101) % 1024, 20'000'000, tcp());
    const Partition chosen = choose_partition(tree, 6);
    CHECK(chosen.ranks == 6);
    CHECK(chosen.owners == partition_for(tree, 6).owners);
    const int of_many = choose_partition(tree, 1024).ranks;
    CHECK(of_many >= 8);
    CHECK(of_many <= 64);
}
