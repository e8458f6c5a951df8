// The keys and files of traces, outages, jitter, bursts of loss and events that repeat.
#include "models/link/rate_trace.h"
#include "tests/scenarios/load_support.h"

using namespace fmsim;
using namespace fmsim::test;
using namespace std::chrono_literals;
using models::BitRate;

namespace {

std::string link_with(const std::string& keys) {
    return "topology: {hosts: [a, b], links: [{between: [a, b], " + keys + "}]}\n";
}

const models::RateTrace& trace_of(const scenarios::Scenario& scenario, models::PortId port = 0) {
    return *scenario.spec.rate_traces.at(scenario.spec.profile_of(port).trace);
}

std::uint64_t bytes_until(const models::RateTrace& trace, sim::Time time) {
    return static_cast<std::uint64_t>(trace.picobits_until(time) / models::picobits_per_byte);
}

std::vector<sim::Time> times_of_changes(const scenarios::Scenario& scenario) {
    std::vector<sim::Time> times;
    for (const models::LinkChange& change : scenario.spec.changes) times.push_back(change.at);
    return times;
}

}  // namespace

TEST_CASE("a Mahimahi trace repeats from its last time, on which those of 0 then fall") {
    const Loader loader;
    loader.write("lte.down", "0\n2\n2\r\n5\n");
    const auto scenario = loader.load(link_with("rate: {trace: lte.down}, reverse: {rate: 5Mbps}"));
    const models::RateTrace& trace = trace_of(scenario);
    CHECK(bytes_until(trace, 1999us) == 0);
    CHECK(bytes_until(trace, 2ms) == 3000);
    CHECK(bytes_until(trace, 5ms) == 6000);
    CHECK(bytes_until(trace, 5002ms) == 6'003'000);
    CHECK(trace.rate_at(1500us) == BitRate{24'000'000});
    CHECK(scenario.spec.profile_of(0).rate == BitRate{9'600'000});
    CHECK(scenario.spec.profile_of(1).trace == models::none);
    CHECK(scenario.resolved.inputs.at(0).name == "lte.down");
}

TEST_CASE("a table of rates has its units in the header or in the cells, and repeats only if asked") {
    const Loader loader;
    loader.write("t.csv", GENERATE("time_ms,rate_mbps\n0,8\n2,0\n3,16\n", "0,8Mbps\n2ms,0\n3ms,16Mbps\n",
                                   "Rate (bps);Time (s);note\n8e6;0;x\n0;0,002\n16e6;0,003\n"));
    const auto scenario = loader.load(link_with("rate: {trace: t.csv}, reverse: {rate: {trace: t.csv, every: 4ms}}"));
    CHECK(bytes_until(trace_of(scenario, 0), 8ms) == 12'000);
    CHECK(bytes_until(trace_of(scenario, 1), 8ms) == 8000);
    CHECK(scenario.resolved.inputs.size() == 1);
}

TEST_CASE("a trace can stand in defaults, overrides and events, and is read once") {
    const Loader loader;
    loader.write("one", "1\n");
    loader.write("inputs/one", "2\n");
    const auto scenario = loader.load(
        "defaults: {link: {rate: {trace: one}}}\n"
        "topology: {generator: dumbbell, overrides: [{between: [left, right], rate: {trace: inputs/one}}]}\n"
        "events:\n"
        "  - {at: 1s, set_link: {between: [left, right], rate: 0}}\n"
        "  - {at: 2s, set_link: {between: [left, right], rate: {trace: one}}}\n"
        "  - {at: 3s, set_link: {between: [left, right], jitter: 1ms}}\n");
    const models::NetworkSpec& spec = scenario.spec;
    CHECK(spec.rate_traces.size() == 2);
    const auto after = [&](std::size_t change) { return spec.profiles[spec.changes.at(change).profiles[0]]; };
    CHECK((after(0).in_outage && after(0).trace == models::none && after(0).rate == BitRate{6'000'000}));
    CHECK(
        (!after(2).in_outage && after(2).trace == 0 && after(2).rate == BitRate{12'000'000} && after(2).jitter == 1ms));
}

TEST_CASE("a bad trace is refused with its line") {
    const Loader loader;
    const auto [text, message] = GENERATE(table<std::string, std::string>({
        {"", "t: the trace has no time after 0"},
        {"0\n0\n", "t: the trace has no time after 0"},
        {"1\n5\n3\n", "t:3: the time 3 is before that of the line above, 5"},
        {"1\n2.5\n", "t:2: the time is \"2.5\""},
        {"1\n2 3\n", "t:2: "},
        {"1\n99999999999\n", "t:2: the time is \"99999999999\""},
        {"time,rate\n0,0\n", "t: the trace has no rate above 0"},
        {"time,rate\n0,5\n", "t:2: rate is \"5\", which has no unit"},
        {"time,rate\n1s,5Mbps\n", "t:2: time is \"1s\", which should be 0"},
        {"time,rate\n0,5Mbps\n2s,1Mbps\n2s,0\n", "t:4: time is \"2s\", which should be after that of the row above"},
        {"when,speed\n0,5\n", "t:1: the header should name the columns time and rate"},
    }));
    loader.write("t", text);
    CHECK_THAT(loader.refusal(link_with("rate: {trace: t}")), ContainsSubstring(message));
}

TEST_CASE("keys that cannot hold are refused") {
    const Loader loader;
    loader.write("mm", "1\n");
    loader.write("fades.csv", "0,1Mbps\n1s,0\n");
    const std::string event = link_with("rate: 1Mbps") + "events: [{at: 1s, ";
    const auto [text, message] = GENERATE_COPY(table<std::string, std::string>({
        {link_with("rate: 0"), "for an outage, use the event set_link"},
        {link_with("rate: {trace: mm, every: 1s}"), "is for a CSV"},
        {link_with("rate: {trace: fades.csv, every: 1s}"), "should be before the trace repeats"},
        {link_with("rate: {trace: fades.csv}"), "trace leaves the rate from \"a\" to \"b\" at 0 for ever"},
        {link_with("loss: {good_to_bad: 1%, bad_to_good: 0}"), "a burst never ends"},
        {event + "set_link: {between: [a, b], reverse: {rate: 0}}}]",
         "set_link leaves the rate from \"b\" to \"a\" at 0 for ever"},
        {event + "every: 1s, link_down: [a, b]}]", "would repeat for ever"},
        {event + "count: 2, link_down: [a, b]}]", "is for an event that repeats"},
        {event + "every: 1s, until: 1s, link_down: [a, b]}]", "should be after the event's first time"},
        {event + "every: 1ns, until: 1h, link_down: [a, b]}]", "above the limit of 10000000"},
        {"topology: {hosts: [a, b], servers: [[a, b]], scale_up_link: {rate: {trace: mm}}}", "within a server"},
    }));
    CHECK_THAT(loader.refusal(text), ContainsSubstring(message));
}

TEST_CASE("a plain loss replaces bursts") {
    const std::string bursty = link_with("loss: {good_to_bad: 1%, bad_to_good: 25%}, reverse: {loss: 2%}");
    const models::NetworkSpec spec = Loader().load(bursty).spec;
    CHECK((spec.profile_of(0).bursts == models::LossBursts{0.01, 0.25, 1} && spec.profile_of(0).loss == 0));
    CHECK((!spec.profile_of(1).has_bursts() && spec.profile_of(1).loss == 0.02));
}

TEST_CASE("an event repeats until its count, its until or the duration") {
    const auto times = [](const std::string& keys) {
        return times_of_changes(Loader().load("duration: 7s\n" + link_with("rate: 1Mbps") +
                                              "events: [{at: 1s, every: 2s, link_down: [a, b]" + keys + "}]"));
    };
    using Times = std::vector<sim::Time>;
    CHECK(times("") == Times{1s, 3s, 5s});
    CHECK(times(", count: 2") == Times{1s, 3s});
    CHECK(times(", until: 3s") == Times{1s});
    CHECK(times("}, {at: 2s, every: 2s, link_up: [a, b]") == Times{1s, 2s, 3s, 4s, 5s, 6s});
}
