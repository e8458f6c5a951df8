// The window of `record`, and its choice of flows for captures.
#include <algorithm>
#include <cstring>

#include "tests/e2e/long_runs.h"

namespace fmsim::test {
namespace {

struct Window {
    std::uint64_t start_ns, stop_ns;

    bool has(std::uint64_t time_ns) const { return start_ns <= time_ns && time_ns <= stop_ns; }
    Words options() const {
        return {"--set", "record.start=" + std::to_string(start_ns) + "ns", "--set",
                "record.stop=" + std::to_string(stop_ns) + "ns"};
    }
};

struct Captured {
    std::uint64_t time_ns;
    std::string bytes;

    bool operator==(const Captured&) const = default;
    std::size_t big_endian_16(std::size_t at) const {
        return 256U * static_cast<std::uint8_t>(bytes.at(at)) + static_cast<std::uint8_t>(bytes.at(at + 1));
    }
    /// These hold for TCP and UDP, in the first 4,000 flows.
    bool is_from_sender_of(std::size_t flow) const { return big_endian_16(20) == 61000 + flow; }
    bool is_to_sender_of(std::size_t flow) const { return big_endian_16(22) == 61000 + flow; }
};

std::vector<Captured> packets_of(const std::string& pcap) {
    std::vector<Captured> packets;
    for (std::size_t at = 24; at < pcap.size(); at += 16 + packets.back().bytes.size()) {
        std::uint32_t head[3];
        std::memcpy(head, pcap.data() + at, sizeof head);
        packets.push_back({std::uint64_t{head[0]} * 1'000'000'000 + head[1], pcap.substr(at + 16, head[2])});
    }
    return packets;
}

void check_series(const Sandbox& box, const std::string& whole, const std::string& part, Window window) {
    for (const char* const name : {"/link_series.csv", "/flow_series.csv"}) {
        CAPTURE(name);
        std::vector<Row> rows = box.table(whole + name);
        REQUIRE(std::erase_if(rows, [&](const Row& row) { return !window.has(std::stoull(row.at("time_ns"))); }) > 0);
        REQUIRE(!rows.empty());
        CHECK((rows == box.table(part + name)));
    }
}

TEST_CASE("a window has the rows and packets that the whole run has in it, on any ranks") {
    const auto [name, capture, window] = GENERATE(table<std::string, std::string, Window>({
        {"lossy-wan", "r1-r2.pcap", {0, 205'000'000}},
        {"lossy-wan", "r1-r2.pcap", {20'000'000, 300'000'000}},
        {"lossy-wan", "r1-r2.pcap", {455'000'000, 900'000'000}},
        {"lossy-wan", "r1-r2.pcap", {1'200'000'000, 9'000'000'000}},
        {"roce", "s1-s2.pcap", {210'000, 610'000}},
    }));
    CAPTURE(name, window.start_ns);
    const Sandbox box;
    const Words run{"run", scenario(name), "--set", "record.flows=all", "--set", "record.links=all"};
    box.succeed(run + Words{"-n", "1", "--out", "whole"});
    box.succeed(run + window.options() + Words{"-n", "1", "--out", "part"});
    box.succeed(run + window.options() + Words{"-n", "3", "--out", "parallel"});
    CHECK(box.differences("part", "parallel") == no_files);
    CHECK(box.summary("part").at("/digest") == box.summary("whole").at("/digest"));
    CHECK((box.read("part/flows.csv") == box.read("whole/flows.csv")));
    check_series(box, "whole", "part", window);

    std::vector<Captured> packets = packets_of(box.read("whole/" + capture));
    std::erase_if(packets, [kept = window](const Captured& packet) { return !kept.has(packet.time_ns); });
    REQUIRE(!packets.empty());
    CHECK((packets == packets_of(box.read("part/" + capture))));
}

TEST_CASE("a run that is stopped before, in or after its window ends with the same files") {
    const Window window = GENERATE(Window{190'050'000'000, 195'000'000'000}, Window{150'000'000, 195'000'000'000},
                                   Window{150'000'000, 300'000'000});
    CAPTURE(window.start_ns, window.stop_ns);
    const Sandbox box;
    const Words run =
        long_run() + window.options() + Words{"--set", "record.flows=all", "--set", "record.pcap_flows=[3, web]"};
    box.succeed(run + Words{"-n", "1", "--out", "straight"});
    stop_midway(box, run);
    box.succeed({"resume", "out", "-n", "2"});
    CHECK(box.differences("straight", "out") == no_files);
}

TEST_CASE("a narrow window can have an interval at which the whole run would pass the limit of samples") {
    const Sandbox box;
    box.succeed(long_run() + Window{1'000'000'000, 1'000'000'099}.options() +
                Words{"--set", "record.interval=1ns", "--out", "out"});
    CHECK(box.table("out/link_series.csv").size() == 4 * 100);
}

TEST_CASE("a run that ends before its window says so") {
    const Sandbox box;
    const Outcome outcome = box.succeed({"run", scenario("roce"), "--set", "record.start=1s", "--out", "out"});
    CHECK_THAT(outcome.err, ContainsSubstring("nothing was recorded"));
    CHECK(box.table("out/link_series.csv").empty());
}

TEST_CASE("a capture of some flows has all their packets in both directions, and no others") {
    const Sandbox box;
    box.write("three.yaml",
              "topology: {hosts: [a, b], links: [{between: [a, b], loss: 1%}]}\n"
              "traffic:\n"
              "  - {kind: tcp, from: a, to: b, size: 200KB}\n"
              "  - {kind: tcp, from: a, to: b, size: 200KB}\n"
              "  - {name: back, kind: tcp, from: b, to: a, size: 200KB}\n"
              "record: {pcap: all}\n");
    box.succeed({"run", "three.yaml", "--out", "whole"});
    box.succeed({"run", "three.yaml", "--set", "record.pcap_flows=[back, 0]", "-n", "2", "--out", "some"});

    std::vector<Captured> packets = packets_of(box.read("whole/a-b.pcap"));
    REQUIRE(std::erase_if(packets, [](const auto& p) { return p.is_from_sender_of(1) || p.is_to_sender_of(1); }) > 0);
    CHECK((packets == packets_of(box.read("some/a-b.pcap"))));
    for (const std::size_t flow : {0U, 2U}) {
        CHECK(std::ranges::any_of(packets, [&](const Captured& packet) { return packet.is_from_sender_of(flow); }));
        CHECK(std::ranges::any_of(packets, [&](const Captured& packet) { return packet.is_to_sender_of(flow); }));
    }
}

}  // namespace
}  // namespace fmsim::test
