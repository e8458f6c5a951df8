// Sweeps: which runs they make, and what their table then says.
#include <csignal>

#include "tests/e2e/long_runs.h"
#include "tests/support/catch.h"

namespace fmsim::test {
namespace {

namespace fs = std::filesystem;

const Words small_sweep = {"sweep", scenario("two-hosts"), "--out", "out"};

Words column(const std::vector<Row>& rows, const std::string& name) {
    Words cells;
    for (const Row& row : rows) cells.push_back(row.at(name));
    return cells;
}

TEST_CASE("a sweep runs every combination once") {
    const Sandbox box;
    const Words sweep = {"sweep", scenario("incast"), "--vary", "defaults.tcp.cc=cubic, newreno", "--jobs", "3"};
    const std::string folder = "results/incast-sweep/";
    box.succeed(sweep + Words{"--seeds", "1..2"});
    const std::vector<Row> rows = box.table(folder + "sweep.csv");
    REQUIRE(rows.size() == 4);
    CHECK(rows[3].at("defaults.tcp.cc") == "newreno");
    CHECK(rows[3].at("seed") == "2");
    CHECK(rows[3].at("status") == "done");
    box.succeed({"run", scenario("incast"), "--set", "defaults.tcp.cc=newreno", "--seed", "2", "--out", "alone"});
    CHECK(rows[3].at("digest") == box.summary("alone").at("/digest"));
    CHECK(rows[3].at("p99_fct_ns") == box.summary("alone").at("/p99_fct_ns"));

    box.succeed(sweep + Words{"--seeds", "1..2,7"});
    const std::vector<Row> more = box.table(folder + "sweep.csv");
    REQUIRE(more.size() == 6);
    CHECK(more[4] == rows[3]);  // Even wall_seconds, since it did not run again.

    const Words changed = sweep + Words{"--seeds", "1", "--set", "defaults.link.delay=2us"};
    box.fail(2, changed, {"different scenario", "--force"});
    box.succeed(changed + Words{"--force"});
    const std::vector<Row> mixed = box.table(folder + "sweep.csv");
    CHECK(column(mixed, "status") == Words{"done", "outdated", "outdated", "done", "outdated", "outdated"});
    CHECK(mixed.at(0).at("digest") != rows[0].at("digest"));
    CHECK(mixed.at(1).at("digest").empty());
    CHECK_THAT(box.succeed({"report", folder}).err, ContainsSubstring("left out 4 runs"));
}

TEST_CASE("a sweep varies variants and lists, and a failed run loses no other") {
    const Sandbox box;
    box.write("variants.yaml",
              box.read(scenario("two-hosts")) +
                  "variants:\n  ../fast: {traffic.bulk.size: 1KB}\n  slow: {traffic.bulk.size: 1MB}\n");
    const Words sweep = {"sweep", "variants.yaml", "--vary", "variant"};
    box.fail(1, sweep + Words{"--vary", "defaults.tcp.cc=nonsense,cubic", "--out", "out"}, {"nonsense", "failed"});
    CHECK(column(box.table("out/sweep.csv"), "status") == Words{"failed", "done", "failed", "done"});

    box.succeed({"sweep", "variants.yaml", "--vary", "defaults.link.queue={limit: 5p, ecn_threshold: 2p},{limit: 9p}",
                 "--out", "lists"});
    CHECK_THAT(box.read("lists/sweep.csv"), ContainsSubstring("\n\"{limit: 5p, ecn_threshold: 2p}\",1,done,"));

    box.fail(2, sweep + Words{"--out", "."}, {"other than a sweep"});
    box.fail(2, sweep + Words{"--vary", "seed"}, {"KEY=A,B,C"});
    box.fail(2, sweep + Words{"--vary", "name=a,a"}, {"twice"});
    box.fail(2, sweep + Words{"--seeds", "5..1"}, {"--seeds"});
    box.fail(2, sweep + Words{"--seeds", "1..1e15"}, {"limit"});
    box.fail(2, sweep + Words{"--seeds", "3"}, {"1..3", "3..3"});
}

TEST_CASE("a signal stops a sweep, with a checkpoint of each run that had begun") {
    const Sandbox box;
    Words sweep = endless_run + Words{"--seeds", "1..3", "--jobs", "2"};
    sweep[0] = "sweep";
    Process process = box.start_fmsim(sweep);
    REQUIRE(process.runs_until([&] { return box.has("out/seed=2"); }));
    ::kill(process.pid(), SIGTERM);
    CHECK(process.wait().status == 75);
    CHECK(box.has("out/seed=1/checkpoint.fmsim"));
    CHECK(box.table("out/sweep.csv").at(1).at("status") == "stopped");
    CHECK(box.table("out/sweep.csv").at(2).at("status") == "pending");
}

TEST_CASE("a sweep's table keeps the runs of earlier commands, and a refused command leaves it alone") {
    const Sandbox box;
    box.succeed(small_sweep);
    box.succeed(small_sweep + Words{"--seeds", "1..3"});
    box.succeed(small_sweep + Words{"--seeds", "9..10"});
    box.succeed(small_sweep + Words{"--seeds", "2..2"});
    CHECK(column(box.table("out/sweep.csv"), "seed") == Words{"1", "2", "3", "9", "10"});
    CHECK(column(box.table("out/sweep.csv"), "status") == Words(5, "done"));

    const Files before = box.files("out");
    box.fail(2, small_sweep + Words{"--vary", "defaults.tpc.cc=cubic,dctcp"}, {"tpc"});
    box.fail(2, small_sweep + Words{"--seeds", "1..2", "--set", "traffic.bulk.size=1KB"}, {"different scenario"});
    CHECK((box.files("out") == before));

    fs::remove_all(box / "out/seed=9");
    box.succeed(small_sweep + Words{"--vary", "traffic.bulk.size=1KB,2KB"});
    CHECK(column(box.table("out/sweep.csv"), "traffic.bulk.size") == Words{"", "", "", "", "1KB", "2KB"});
    CHECK(box.succeed({"report", "out"}).err.empty());
}

TEST_CASE("a sweep uses its scenario and inputs as they were when it began") {
    const Sandbox box;
    box.write("edited.yaml",
              "topology: {hosts: [a, b], links: [{between: [a, b], rate: 10Gbps}]}\n"
              "traffic: [{name: t, kind: trace, file: first.csv}]\n");
    for (const char* trace : {"first.csv", "second.csv"}) box.write(trace, "from,to,size,start\na,b,500MB,0s\n");
    Process sweep = box.start_fmsim({"sweep", "edited.yaml", "--vary", "traffic.t.file=first.csv,second.csv", "--seeds",
                                     "1..2", "-j", "1", "--out", "out"});
    REQUIRE(sweep.runs_until([&] { return box.has("out/sweep.csv"); }));
    sweep.suspend();
    REQUIRE_FALSE(box.has("out/traffic.t.file=second.csv+seed=2"));
    box.edit("edited.yaml", "10Gbps", "40Gbps");
    box.edit("first.csv", "500MB", "1MB");
    fs::remove(box / "second.csv");
    ::kill(-sweep.pid(), SIGCONT);
    REQUIRE(sweep.wait().status == 0);
    const Words times = column(box.table("out/sweep.csv"), "median_fct_ns");
    CHECK(times == Words(4, times.at(0)));
    CHECK(std::stod(times.at(0)) > 500e6 * 8 / 10);
}

TEST_CASE("a quote or a bracket groups values only where one begins with it") {
    const Sandbox box;
    const auto [list, names] =
        GENERATE(table<std::string, Words>({{"it's,b,c", {"it's", "b", "c"}},
                                            {"5\",a[,b]", {"5\"", "a[", "b]"}},
                                            {R"('it''s, a', "b\",c", d)", {"it's, a", "b\",c", "d"}}}));
    box.succeed(small_sweep + Words{"--vary", "name=" + list});
    Words found;
    for (const fs::directory_entry& entry : fs::directory_iterator(box / "out")) {
        if (entry.is_directory()) found.push_back(box.summary(entry.path()).at("/name"));
    }
    CHECK_THAT(found, Catch::Matchers::UnorderedEquals(names));
    box.fail(2, small_sweep + Words{"--vary", "name='tis,b"}, {"quote", "never closed"});
    box.fail(2, small_sweep + Words{"--vary", "record={links: [a,b}"}, {"bracket", "never closed"});
}

TEST_CASE("a sweep does a damaged run again, and no other") {
    const Sandbox box;
    const Words sweep = small_sweep + Words{"--seeds", "1..2"};
    box.succeed(sweep);
    const std::vector<Row> rows = box.table("out/sweep.csv");
    box.write(GENERATE("out/seed=1/summary.json", "out/seed=1/flows.csv", "out/seed=1/scenario.yaml"), "");
    box.write("out/sweep.csv", "");
    CHECK_THAT(box.succeed(sweep).err, ContainsSubstring("damaged"));
    CHECK(box.table("out/sweep.csv").at(0).at("digest") == rows[0].at("digest"));
    CHECK(box.table("out/sweep.csv").at(1) == rows[1]);
    box.succeed({"replay", "out/seed=1"});
}

TEST_CASE("a run that fails in the model shows in a sweep with its message, and is not done again") {
    const Sandbox box;
    const Words sweep = {"sweep", scenario("deadlock"), "--vary", "traffic.0.size=1KB,20MB", "--out", "out"};
    box.fail(1, sweep, {"pause deadlock", "out/traffic.0.size=20MB/partial"});
    const Files before = box.files("out");
    box.fail(1, sweep, {"pause deadlock", "the run traffic.0.size=20MB failed"});
    CHECK((box.files("out") == before));
    const std::vector<Row> rows = box.table("out/sweep.csv");
    CHECK(column(rows, "status") == Words{"done", "failed"});
    CHECK_THAT(rows.at(1).at("error"), ContainsSubstring("pause deadlock"));
    CHECK(rows.at(1).at("flows_completed").empty());
    CHECK_THAT(box.succeed({"report", "out"}).err, ContainsSubstring("left out 1 run"));
}

}  // namespace
}  // namespace fmsim::test
