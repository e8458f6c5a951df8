// The report, on results that are made up so that every figure is known.
#include "scenarios/report/report.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <map>

#include "scenarios/results/summary.h"
#include "scenarios/results/tables.h"
#include "scenarios/text/csv.h"
#include "scenarios/text/files.h"
#include "tests/scenarios/browser.h"
#include "tests/support/catch.h"

using namespace fmsim;
using namespace fmsim::scenarios;
using namespace std::chrono_literals;
using test::shown_text;
namespace fs = std::filesystem;

namespace {

const std::string hostile_name = "=</script><img src=x onerror=alert(1)>,\"\n<!--\x01";

struct Workspace {
    fs::path path = fs::temp_directory_path() / fmt::format("fmsim-report-test-{}", ::getpid());
    Workspace() { fs::create_directories(path); }
    ~Workspace() { fs::remove_all(path); }
};

struct MadeRun {
    std::uint64_t seed = 1;
    std::string variant = "a";
    std::uint32_t hosts = 4;
    std::uint32_t short_flows = 100;
    std::uint32_t samples = 3;
    std::optional<Place> place_of_h1;
    std::uint32_t recorded_links = 1;
    std::string more_yaml;
};

/// A star, whose second link has a name. Of the recorded links, a later one sends more, and the third is paused for
/// a quarter of the time. Short flow i starts at i us with a slowdown of seed * (i + 1), and one long flow never
/// finishes.
void make_run(const fs::path& folder, const MadeRun& run) {
    Scenario scenario{hostile_name};
    models::NetworkSpec& spec = scenario.spec;
    models::Results results;
    spec.seed = run.seed;
    spec.nodes.resize(run.hosts + 1);
    scenario.node_names.push_back(hostile_name);
    for (std::uint32_t host = 1; host <= run.hosts; ++host) {
        scenario.node_names.push_back(fmt::format("h{}", host));
        spec.links.push_back({0, host});
        results.ports.push_back({.bytes = 9, .drops = host % 2, .loaded_utilization = 1.0 / host});
        results.ports.emplace_back();
    }
    scenario.link_names[1] = "uplink";
    spec.transports = {{{"tcp"}}};
    for (std::uint32_t i = 0; i < run.short_flows; ++i) {
        const sim::Time start = i * 1us;
        const sim::Time finish = start + static_cast<std::int64_t>(run.seed * (i + 1)) * 10us;
        spec.flows.push_back({1, 2, 1500});
        results.flows.push_back({.start = start,
                                 .finish = finish,
                                 .acked = finish + 10us,
                                 .ideal_fct = 10us,
                                 .ideal_send = 1us,
                                 .base_rtt = 19us});
    }
    spec.flows.push_back({1, 2, 1'000'000});
    results.flows.push_back({.start = 0us});
    scenario.entries = {{"short", 0, run.short_flows}, {hostile_name, run.short_flows, 1}};
    spec.record = {1us, {0}, {0}};

    fs::create_directories(folder);
    std::ofstream(folder / "scenario.yaml") << "version: 1\nseed: " << run.seed << "\nname: " << run.variant << '\n'
                                            << run.more_yaml;
    const FlowSelection everything;
    FlowsTable flows(folder / "flows.csv", scenario);
    FlowCounter flow_figures(everything, run.samples * 1us);
    for (models::FlowId id = 0; id < spec.flows.size(); ++id) {
        const std::string& entry = scenario.entries[id == run.short_flows].name;
        flows.add({id, spec.flows[id]}, entry, results.flows[id]);
        flow_figures.add(entry, spec.flows[id].bytes, results.flows[id]);
    }
    flows.close();
    LinksTable links(folder / "links.csv", scenario);
    links.add(0, results.ports);
    links.close();
    SeriesFiles series(folder, scenario);
    for (std::uint32_t i = 1; i <= run.samples; ++i) {
        series.add(models::PortSample{i * 1us, 0, 1, i == 2 ? 9000U : 100U, i * 100});
        for (std::uint64_t link = 1; link < run.recorded_links; ++link) {
            series.add(models::PortSample{.time = i * 1us,
                                          .port = 2 * link,
                                          .sent_bytes = i * (100 + link),
                                          .paused = link == 2 ? i * 250ns : 0ns});
        }
        series.add(models::FlowSample{i * 1us, 0, 1460, {}, sim::never, i * 100});
    }
    series.close();
    results.totals.simulated = run.samples * 1us;
    Summary summary{.totals = results.totals, .warnings = {hostile_name + " was warned of"}};
    summary.run = {.wall = 2s, .ranks = {{}, {}}, .reports = {{{1900ms}}, {{100ms, {1800ms}}}}};
    summary.run.owners.resize(spec.nodes.size());
    summary.run.owners.back() = 1;
    if (run.place_of_h1) {
        scenario.places[1] = *run.place_of_h1;
        summary.files = {"inputs/map.gml"};
    }
    write_summary(folder / "summary.json", scenario, summary);
    LinkCounter link_figures(spec.links, scenario.node_names, scenario.link_names, scenario.places);
    link_figures.add(results.ports);
    RunReport(scenario.name, flow_figures.finish(), link_figures.finish()).write(folder);
}

using Row = std::map<std::string, std::string>;

std::vector<Row> table_of(const ReportRequest& request) {
    const std::string text = read_file(write_report(request).table);
    std::vector<Row> table;
    for (CsvReader rows("fct.csv", text, {{"run"}}); rows.next_row();) {
        Row& row = table.emplace_back();
        for (std::size_t column = 0; column < rows.header().size(); ++column)
            row[rows.header()[column]] = rows.cell(column);
    }
    return table;
}

}  // namespace

TEST_CASE("fct.csv has percentiles by size, and counts unfinished flows") {
    const Workspace scratch;
    make_run(scratch.path, {});
    std::vector<Row> table = table_of({{scratch.path}});
    REQUIRE(table.size() == 3);
    CHECK(table[0]["min_bytes"] == "1001");
    CHECK(table[0]["max_bytes"] == "2000");
    CHECK(table[0]["mean_slowdown"] == "50.5");
    CHECK(table[0]["p50_slowdown"] == "50");
    CHECK(table[0]["p99_slowdown"] == "99");
    CHECK(table[0]["p999_fct_ns"] == "1000000");
    CHECK(table[0]["p99_slowdown_ci95"].empty());
    CHECK(table[1]["max_bytes"] == "1000000");
    CHECK(table[1]["unfinished"] == "1");
    CHECK(table[1]["p50_slowdown"].empty());
    CHECK(table[2]["flows"] == "101");
    CHECK(table[2]["p99_slowdown"] == "100");
    CHECK(table[2]["p999_slowdown"].empty());
    CHECK(table[2]["mean_slowdown"] == "50.5");

    CHECK(table_of({{scratch.path}, {.entry = "short"}}).back()["flows"] == "100");
    CHECK(table_of({{scratch.path}, {.warmup = 90us}}).back()["mean_slowdown"] == "95.5");
    CHECK(table_of({{scratch.path}, {.sender_side = true}})[0]["p50_slowdown"] == "25.5");
    CHECK_THROWS_WITH(write_report({{scratch.path}, {.entry = "shrot"}}), ContainsSubstring("did you mean \"short\""));
}

TEST_CASE("runs that differ only in the seed give an interval") {
    const Workspace scratch;
    ReportRequest request{.out = scratch.path / "out"};
    for (const std::uint64_t seed : {1, 2, 3})
        make_run(request.results.emplace_back(scratch.path / fmt::format("a-{}", seed)), {seed});
    make_run(request.results.emplace_back(scratch.path / "=b"), {1, "b"});
    make_run(request.results.emplace_back(scratch.path / "again"), {1, "b"});
    std::vector<Row> table = table_of(request);
    REQUIRE(table.size() == 9);
    CHECK(table[0]["run"] == "a");
    CHECK(table[0]["seeds"] == "3");
    CHECK(table[0]["p50_slowdown"] == "100");
    CHECK(std::stod(table[0]["p50_slowdown_ci95"]) == Approx(4.3027 * 50 / std::sqrt(3)));
    CHECK(table[6]["seeds"] == "1");
    CHECK_THAT(read_file(request.out / "fct.csv"), ContainsSubstring("\n'=b,"));

    if (const auto text = shown_text(request.out / "report.html", scratch.path)) {
        CHECK_THAT(*text, ContainsSubstring("11 plots saved") && ContainsSubstring("3 scenarios") &&
                              ContainsSubstring("101 ± 130"));
    }
}

TEST_CASE("intervals follow Student's t") {
    for (const auto& [count, t] : {std::pair{2, 12.706}, {11, 2.228}, {31, 2.042}, {121, 1.980}}) {
        // One value of 1 among zeros has a standard error of 1 / count.
        std::vector<double> figures(count);
        figures[0] = 1;
        CHECK(estimate(figures).margin * count == Approx(t).margin(0.001));
    }
}

TEST_CASE("a percentile that one seed does not have, for its unfinished flows, has no mean across seeds") {
    CHECK(std::isnan(estimate(std::array{1.0, among_unfinished}).mean));
    CHECK(estimate(std::array{1.0, no_figure}).mean == 1);
}

TEST_CASE("the distribution of completion times counts unfinished flows, and is a mean across seeds") {
    const FlowSelection all;
    Group group;
    for (const sim::Time second : {sim::Time(3us), sim::never}) {
        FlowCounter counter(all, 1s);
        counter.add("e", 1, {.start = 0us, .finish = 1us});
        counter.add("e", 1, {.start = 0us, .finish = second});
        group.runs.push_back(counter.finish());
    }
    const std::vector<FinishedShare> distribution = fct_distribution(group);
    REQUIRE(distribution.size() == 2);
    CHECK(distribution[0].share.mean == 0.5);
    CHECK(distribution[1].time_ns == 3000);
    CHECK(distribution[1].share.mean == 0.75);
}

TEST_CASE("a sweep's runs are named by what it varied") {
    const Workspace scratch;
    make_run(scratch.path / "one", {1});
    make_run(scratch.path / "two", {2});
    std::ofstream(scratch.path / "sweep.csv")
        << "cc,seed,status,folder\nx,1,done,one\nx,2,done,two\ny,1,failed,three\n";
    CHECK(table_of({{scratch.path}})[0]["run"] == "cc=x");
    CHECK_THAT(write_report({{scratch.path}}).warnings.at(0), ContainsSubstring("left out 1 run"));
}

TEST_CASE("a run's page shows names as text, and loads without errors") {
    const Workspace scratch;
    make_run(scratch.path, {});
    CHECK_THAT(read_file(scratch.path / "report.html"), !ContainsSubstring("<img"));
    if (const auto text = shown_text(scratch.path / "report.html", scratch.path)) {
        CHECK_THAT(*text, ContainsSubstring("9 plots saved") && ContainsSubstring("&lt;img src=x") &&
                              ContainsSubstring("Warning: =&lt;/script") && ContainsSubstring("slower rank"));
        CHECK_THAT(*text, ContainsSubstring("510 µsmedian completion time1 ms99th percentile completion time") &&
                              ContainsSubstring("51median slowdown10099th percentile slowdown") &&
                              ContainsSubstring("1of 101 transfers unfinished"));
        CHECK_THAT(*text, ContainsSubstring("Worst flows") && ContainsSubstring(", unfinished"));
    }
}

TEST_CASE("a narrow page has the events of the scenario and its driver, pauses, links' names and a choice of series") {
    const Workspace scratch;
    fs::create_directory(scratch.path / "inputs");
    std::ofstream(scratch.path / "inputs/driver.jsonl") << R"({"format":1,"driver":"steering"}
{"at_ps":1500000,"set_link":{"between":["s","h1"],"rate":"1Gbps"}}
)";
    make_run(scratch.path, {.hosts = 60,
                            .recorded_links = 60,
                            .more_yaml = "traffic: [{kind: of-a-plugin}]\n"
                                         "events:\n"
                                         "  - {at: 2us, node_up: [h1, h2]}\n"
                                         "  - {at: 1us, link_down: uplink}\n"
                                         "  - {at: 1s, link_up: uplink}\n"
                                         "driver: inputs/driver.jsonl\n"});
    const ReportFiles files = write_report({.results = {scratch.path}, .series = {"uplink"}});
    CHECK(files.warnings.empty());
    if (const auto text = shown_text(files.page, scratch.path, 500)) {
        CHECK_THAT(*text, ContainsSubstring("A1 µs: link uplink downB1.5 µs: link s – h1, rate 1Gbps") &&
                              ContainsSubstring("C2 µs: node h1, h2 up") && !ContainsSubstring("uplink up"));
        CHECK_THAT(*text, ContainsSubstring("Time paused (%)") && ContainsSubstring("12 of 60 are drawnuplink: ") &&
                              ContainsSubstring("h1: 100% used, 1 drop") && ContainsSubstring("h2: 50% used"));
    }

    std::ofstream(scratch.path / "inputs/driver.jsonl") << R"({"at_ps":1,"link_up":[)";
    CHECK_THAT(write_report({{scratch.path}}).warnings.at(0), ContainsSubstring("mark no events"));
}

TEST_CASE("the series that queue, pause or send most come first, unless others are asked for") {
    const Workspace scratch;
    make_run(scratch.path, {.hosts = 60, .recorded_links = 60});
    const SeriesSet busiest = read_link_series(scratch.path, {0, 3000});
    CHECK(busiest.recorded == 60);
    REQUIRE(busiest.shown.size() == 48);
    for (std::size_t place = 0; const std::string host : {"h1", "h3", "h60", "h59"})
        CHECK(busiest.shown[place++].name.ends_with("→ " + host));
    CHECK(busiest.shown[0].values[3].empty());
    CHECK(busiest.shown[1].values[3].at(2) == 0.25);
    CHECK(busiest.shown[2].values[2].at(2) == 159 * 8e6);

    CHECK(read_link_series(scratch.path, {0, 3000}, {{"h4"}}).shown.at(0).name.ends_with("→ h4"));
    CHECK_THROWS_WITH(write_report({.results = {scratch.path}, .series = {"h99"}}), ContainsSubstring("\"h99\""));
}

TEST_CASE("a network that is too large to draw still shows the idle link that drops") {
    std::vector<models::LinkSpec> links;
    Names names;
    names.push_back("s");
    for (std::uint32_t host = 1; host <= 2000; ++host) {
        names.push_back(fmt::format("h{}", host));
        links.push_back({0, host});
    }
    std::vector<models::PortResult> ports(2 * links.size(), {.loaded_utilization = 0.5});
    ports[3000] = {};
    ports[3001] = {.drops = 7};
    const std::map<models::LinkId, std::string> link_names{{1500, "lossy"}};
    const std::map<models::NodeId, Place> places;
    LinkCounter counter(links, names, link_names, places);
    counter.add(ports);
    const Drawing drawing = counter.finish().drawing;
    REQUIRE(drawing.links.size() == 201);
    CHECK(drawing.links.back().drops == 7);
    CHECK(drawing.links.back().name == "lossy");
}

TEST_CASE("a comparison leaves a gap where nothing finished, and its long labels differ") {
    const Workspace scratch;
    std::ofstream sweep(scratch.path / "sweep.csv");
    sweep << "key,seed,status,folder\n";
    const std::string padding(300, 'x');
    for (const std::string value : {"A", "B", "C"}) {
        for (const std::uint64_t seed : {1, 2}) {
            const std::string folder = fmt::format("{}{}", value, seed);
            make_run(scratch.path / folder, {.seed = seed, .short_flows = value == "C" ? 0U : 100U});
            sweep << fmt::format("{0}{1}{0},{2},done,{3}\n", padding, value, seed, folder);
        }
    }
    sweep.close();
    if (const auto text = shown_text(write_report({{scratch.path}}).page, scratch.path)) {
        const auto label = [](char value) { return fmt::format("…{0}{1}{0}…", std::string(12, 'x'), value); };
        CHECK_THAT(*text, ContainsSubstring(label('A')) && ContainsSubstring(label('B')) &&
                              ContainsSubstring(label('C') + "no figure") && !ContainsSubstring("x: 0 ns"));
    }
}

TEST_CASE("a series that was cut short is refused, also at the end of a row") {
    const Workspace scratch;
    make_run(scratch.path, {});
    const fs::path file = scratch.path / GENERATE("link_series.csv", "flow_series.csv");
    fs::resize_file(file, read_file(file).find("\n3000,") + 1);
    CHECK_THROWS_WITH(write_report({{scratch.path}}), ContainsSubstring(file.string() + ": the file is cut short"));

    // As an earlier release wrote the summary.
    std::string summary = read_file(scratch.path / "summary.json");
    std::ofstream(scratch.path / "summary.json") << summary.replace(summary.find("series_bytes"), 6, "unused");
    CHECK_NOTHROW(write_report({{scratch.path}}));
    fs::resize_file(file, fs::file_size(file) - 1);
    CHECK_THROWS_WITH(write_report({{scratch.path}}), ContainsSubstring("its last row has no end"));
}

TEST_CASE("a large run's page is small, and the same from memory as from the files") {
    const Workspace scratch;
    const fs::path folder = scratch.path / "run";
    make_run(folder, {.hosts = 50'000, .short_flows = 50'000, .samples = 50'000});
    const std::string written = read_file(folder / "report.html");
    CHECK(written.size() < 200'000);
    const auto after_label = [](const std::string& page) { return page.substr(page.find("\"seeds\":")); };
    CHECK((after_label(read_file(write_report({{folder}}).page)) == after_label(written)));
    // Thinning keeps the one peak.
    CHECK(std::ranges::max(read_link_series(folder, {0, 5e7}).shown.at(0).values[1]) == 9000);
}

TEST_CASE("a run's page has its nodes' places from memory, and a stored run's from its map, or else a warning") {
    const Workspace scratch;
    const fs::path folder = scratch.path / "run";
    make_run(folder, {.place_of_h1 = Place{47.125, 8.625}});
    CHECK_THAT(read_file(folder / "report.html"), ContainsSubstring("8.625,47.125"));

    fs::create_directory(folder / "inputs");
    std::ofstream(folder / "scenario.yaml", std::ios::app) << "topology: {file: inputs/map.gml}\n";
    std::ofstream(folder / "inputs/map.gml") << R"(graph [ node [ id 0 label "h1" Latitude 47.125 Longitude 8.625 ] ])";
    const ReportFiles stored = write_report({{folder}});
    CHECK(stored.warnings.empty());
    CHECK_THAT(read_file(stored.page), ContainsSubstring("8.625,47.125"));

    fs::resize_file(folder / "inputs/map.gml", 20);
    const ReportFiles damaged = write_report({{folder}});
    CHECK_THAT(damaged.warnings.at(0), ContainsSubstring("not drawn on a map") && ContainsSubstring("map.gml"));
    CHECK_THAT(read_file(damaged.page), !ContainsSubstring("47.125"));
}

TEST_CASE("damaged results are refused, and other files are left alone") {
    const Workspace scratch;
    CHECK_THROWS_WITH(write_report({{scratch.path}}), ContainsSubstring("summary.json"));
    make_run(scratch.path, {});
    std::ofstream(scratch.path / "fct.csv") << "mine";
    CHECK_THROWS_AS(write_report({{scratch.path}}), InputError);
    CHECK(read_file(scratch.path / "fct.csv") == "mine");
    const std::string flows = read_file(scratch.path / "flows.csv");
    fs::resize_file(scratch.path / "flows.csv", flows.find("\n10,") + 1);
    CHECK_THROWS_WITH(write_report({{scratch.path}}), ContainsSubstring("has 10 rows, but the run wrote 101"));
}
