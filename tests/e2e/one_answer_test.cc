// The same files, however a scenario is run; and the right figures in them.
#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>

#include "tests/e2e/sandbox.h"
#include "tests/support/catch.h"

namespace fmsim::test {
namespace {

std::uint64_t number(const Row& row, const std::string& key) { return std::stoull(row.at(key)); }

std::uint64_t column_sum(const std::vector<Row>& rows, const std::string& column) {
    std::uint64_t sum = 0;
    for (const Row& row : rows) sum += number(row, column);
    return sum;
}

TEST_CASE("result files are identical on any ranks, transport and protocol") {
    const Sandbox box;
    const Words run = {"run", scenario(GENERATE("lossy-wan", "incast", "roce")), "--force"};
    box.succeed(run + Words{"-n", "1", "--out", "one"});
    const auto compare = [&](const std::string& ranks, const std::string& transport, const std::string& sync) {
        CAPTURE(run, ranks, transport, sync);
        // On a busy machine the nodes would gather on one rank, and little would cross.
        box.succeed(run +
                    Words{"-n", ranks, "--transport", transport, "--sync", sync, "--balance", "off", "--out", "many"});
        CHECK(box.differences("one", "many") == no_files);
        const Row summary = box.summary("many");
        CHECK(summary.at("/run/ranks") == ranks);
        CHECK(summary.at("/run/transport") == transport);
        CHECK(summary.at("/run/sync") == sync);
        CHECK(number(summary, "/run/per_rank/1/transports/" + transport + "/messages_sent") > 0);
        CHECK(number(summary, "/run/cut_links") > 0);
    };
    for (const char* transport : {"shm", "tcp"}) {
        for (const char* ranks : {"2", "3", "7"}) compare(ranks, transport, "window");
        compare("3", transport, "null-message");
    }
#ifdef FMSIM_HAS_GM
    compare("2", "gm", "window");
#endif
}

#ifdef FMSIM_HAS_MPI
TEST_CASE("mpirun starts one job, with the same files") {
    if (!installed("mpirun")) return;
    const Sandbox box;
    const Words run = {"run", scenario(GENERATE("lossy-wan", "incast"))};
    box.succeed(run + Words{"-n", "1", "--out", "one"});
    const Outcome outcome =
        box.start(mpirun(2) + Words{FMSIM_COMMAND} + run + Words{"--transport", "mpi", "--out", "many"}).wait();
    CAPTURE(outcome.err);
    REQUIRE(outcome.status == 0);
    CHECK(box.differences("one", "many") == no_files);
    CHECK(box.summary("many").at("/run/ranks") == "2");
    CHECK(box.summary("many").at("/run/transport") == "mpi");
}
#endif

TEST_CASE("another seed changes the digest") {
    const Sandbox box;
    const Words run = {"run", scenario(GENERATE("lossy-wan", "incast"))};
    box.succeed(run + Words{"--out", "first"});
    box.succeed(run + Words{"--out", "second", "--seed", "2"});
    CHECK(box.summary("second").at("/seed") == "2");
    CHECK(box.summary("first").at("/digest") != box.summary("second").at("/digest"));
}

TEST_CASE("every packet is delivered, dropped or in flight") {
    const Sandbox box;
    const std::string name = GENERATE("lossy-wan", "incast", "roce");
    CAPTURE(name);
    box.succeed({"run", scenario(name), "-n", "3", "--out", "out"});
    const Row summary = box.summary("out");
    const std::uint64_t dropped = number(summary, "/packets_dropped");
    const std::uint64_t in_flight = number(summary, "/packets_in_flight");
    CHECK(dropped > 0);
    CHECK((in_flight > 0) == (name == "lossy-wan"));
    CHECK(number(summary, "/packets_sent") == number(summary, "/packets_delivered") + dropped + in_flight);
    CHECK(number(summary, "/packet_hops") == column_sum(box.table("out/links.csv"), "packets"));
    CHECK(column_sum(box.table("out/flows.csv"), "dropped_packets") <= dropped);
}

TEST_CASE("the tables hold what a calculation by hand gives") {
    const Sandbox box;
    box.succeed({"run", scenario("two-hosts"), "--out", "out"});
    CHECK(box.read("out/flows.csv")
              .starts_with(
                  "flow,kind,from,to,bytes,start_ns,finish_ns,fct_ns,slowdown,sent_packets,delivered_packets,"
                  "delivered_bytes,dropped_packets,retransmits,mean_delay_ns,max_delay_ns,entry,ideal_fct_ns,"
                  "acked_ns,base_rtt_ns,ideal_send_ns,gave_up_ns,connection,class,timeouts\n0,cbr,a,b,10000,0,"));
    CHECK(box.read("out/links.csv")
              .starts_with("from,to,packets,bytes,drops,marks,max_queue_bytes,utilization,link,pauses,paused_ns,"
                           "loaded_utilization,trims\na,r,"));

    // 1028 bytes take 8224 ns on each of two links, and the tenth packet leaves at 9 ms.
    const std::vector<Row> flows = box.table("out/flows.csv");
    CHECK(flows.at(0).at("max_delay_ns") == "46448.5");
    CHECK(flows.at(0).at("finish_ns") == "9046448.5");
    CHECK(flows.at(0).at("entry") == "steady");
    const Row& bulk = flows.at(1);
    CHECK(bulk.at("sent_packets") == "69");
    CHECK(std::stod(bulk.at("fct_ns")) == Approx(std::stod(bulk.at("finish_ns")) - 20e6));
    CHECK(std::stod(bulk.at("slowdown")) == Approx(std::stod(bulk.at("fct_ns")) / std::stod(bulk.at("ideal_fct_ns"))));

    const Row summary = box.summary("out");
    CHECK(summary.at("/flows_completed") == "2");
    CHECK(summary.at("/p99_fct_ns") == bulk.at("fct_ns"));  // The stream lasts longer, but is no transfer.
    CHECK(summary.at("/run/resumed_from_ns") == "0");
    CHECK(number(summary, "/run/peak_rss_bytes") > 1'000'000);
}

TEST_CASE("series have a row for each interval, up to the end of the run") {
    const Sandbox box;
    box.succeed({"run", scenario("two-hosts"), "-n", "2", "--out", "out", "--set",
                 "record={interval: 2ms, links: [[a, r]], flows: [0]}"});
    std::vector<Row> samples = box.table("out/link_series.csv");
    std::erase_if(samples, [](const Row& row) { return row.at("from") != "a"; });
    REQUIRE(samples.size() == 10);
    CHECK(samples[1].at("time_ns") == "4000000");
    CHECK(samples[1].at("bytes") == "4112");
    CHECK(samples[1].at("throughput_bps") == "8224000");
    CHECK(samples[8].at("throughput_bps") == "0");
    CHECK(box.table("out/flow_series.csv").at(1).at("rate_bps") == "8000000");
}

double reference_value(const Sandbox& box, const Row& expected, const std::string& check) {
    const std::string column = expected.at(check + "/column");
    if (expected.contains(check + "/link/0")) {
        for (const Row& row : box.table("out/links.csv")) {
            if (row.at("from") == expected.at(check + "/link/0") && row.at("to") == expected.at(check + "/link/1")) {
                return std::stod(row.at(column));
            }
        }
        FAIL("no such link");
    }
    const std::vector<Row> flows = box.table("out/flows.csv");
    const std::string which = expected.at(check + "/flow");
    if (std::isdigit(which[0])) return std::stod(flows.at(std::stoul(which)).at(column));
    std::vector<double> values;
    for (const Row& row : flows) values.push_back(std::stod(row.at(column)));
    if (which == "max") return std::ranges::max(values);
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    return which == "sum" ? sum : sum / static_cast<double>(values.size());
}

TEST_CASE("every reference case is within its tolerance of ns-3") {
    const Sandbox box;
    int checks = 0;
    for (std::filesystem::path file : std::filesystem::directory_iterator(FMSIM_SOURCE_DIR "/tests/reference/cases")) {
        if (file.extension() != ".yaml") continue;
        box.succeed({"run", file, "--out", "out", "--force"});
        const Row expected = flat_json(box.read(file.replace_extension(".expected.json")));
        for (int index = 0; expected.contains("/checks/" + std::to_string(index) + "/value"); ++index, ++checks) {
            const std::string check = "/checks/" + std::to_string(index);
            const double wanted = std::stod(expected.at(check + "/value"));
            const double got = reference_value(box, expected, check);
            INFO(file.filename() << check << ", " << expected.at(check + "/column") << ": " << got << " for "
                                 << wanted);
            CHECK(std::abs(got - wanted) <= std::stod(expected.at(check + "/tolerance")) * std::abs(wanted));
        }
    }
    CHECK(checks > 0);
}

/// A row for each packet, with the fields that tshark finds in it.
std::vector<Row> dissect(const Sandbox& box, const std::string& file, const Words& fields) {
    Words command = {"tshark", "-n",       "-r", file,          "-T", "fields",
                     "-E",     "header=y", "-E", "separator=,", "-E", "aggregator=+"};
    for (const char* protocol : {"ip", "tcp", "udp"})
        command = command + Words{"-o", protocol + std::string(".check_checksum:TRUE")};
    for (const std::string& field : fields + Words{"_ws.malformed", "ip.checksum.status", "frame.len"}) {
        command = command + Words{"-e", field};
    }
    const Outcome outcome = box.start(command).wait();
    CAPTURE(outcome.err);
    REQUIRE(outcome.status == 0);
    box.write("packets.csv", outcome.out);
    std::vector<Row> packets = box.table("packets.csv");
    CHECK(std::ranges::all_of(packets, [](const Row& packet) {
        return packet.at("_ws.malformed").empty() && packet.at("ip.checksum.status") == "1";
    }));
    return packets;
}

std::size_t count(const std::vector<Row>& rows, const std::string& column, const std::string& value) {
    return std::ranges::count_if(rows, [&](const Row& row) { return row.at(column) == value; });
}

std::vector<Row> both_directions(const Sandbox& box, const std::string& link) {
    std::vector<Row> rows = box.table("out/links.csv");
    std::erase_if(rows, [&](const Row& row) { return row.at("link") != link; });
    return rows;
}

TEST_CASE("tshark dissects captures as well-formed TCP and UDP") {
    if (!installed("tshark")) return;
    const Sandbox box;
    box.succeed({"run", scenario("lossy-wan"), "-n", "2", "--out", "out"});
    const std::vector<Row> packets =
        dissect(box, "out/r1-r2.pcap", {"tcp.checksum.status", "udp.checksum.status", "tcp.flags", "udp.length"});
    CHECK(packets.size() == column_sum(both_directions(box, "4"), "packets"));
    CHECK(column_sum(packets, "frame.len") == column_sum(both_directions(box, "4"), "bytes"));
    CHECK(count(packets, "tcp.checksum.status", "1") + count(packets, "udp.checksum.status", "1") == packets.size());
    CHECK(count(packets, "udp.length", "509") > 0);
    for (const char* flags : {"0x0002", "0x0012", "0x0010"}) CHECK(count(packets, "tcp.flags", flags) > 0);
}

TEST_CASE("tshark dissects captures as well-formed RoCEv2") {
    if (!installed("tshark")) return;
    const Sandbox box;
    box.succeed({"run", scenario("roce"), "--out", "out"});
    const std::vector<Row> packets =
        dissect(box, "out/s1-s2.pcap", {"infiniband.bth.opcode", "infiniband.aeth.syndrome"});
    CHECK(packets.size() == column_sum(both_directions(box, "2"), "packets"));
    CHECK(count(packets, "infiniband.bth.opcode", "") == 0);
    // WRITE first, middle, last and only, ACK, and CNP.
    for (const char* opcode : {"6", "7", "8", "10", "17", "129"}) {
        CAPTURE(opcode);
        CHECK(count(packets, "infiniband.bth.opcode", opcode) > 0);
    }
    CHECK(count(packets, "infiniband.aeth.syndrome", "96") > 0);
}

TEST_CASE("tshark takes no short payload for a broken packet of another protocol") {
    if (!installed("tshark")) return;
    const Sandbox box;
    std::string text = "topology: {hosts: [a, b], links: [{between: [a, b]}]}\nrecord: {pcap: [[a, b]]}\ntraffic:\n";
    for (int bytes = 1; bytes <= 100; ++bytes) {
        for (const char* kind : {"tcp", "rdma", "cbr, rate: 1Mbps, stop: 1us"}) {
            text += "  - {from: a, to: b, size: " + std::to_string(bytes) + ", kind: " + kind + "}\n";
        }
    }
    box.write("short.yaml", text);
    box.succeed({"run", "short.yaml", "--out", "out"});
    CHECK(dissect(box, "out/a-b.pcap", {}).size() == column_sum(both_directions(box, "0"), "packets"));
}

}  // namespace
}  // namespace fmsim::test
