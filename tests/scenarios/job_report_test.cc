// Timelines, iteration times and rankings, from figures that are made up so that every result is known.
#include <fmt/format.h>

#include <cmath>
#include <fstream>

#include "scenarios/report/standings.h"
#include "scenarios/report/timeline.h"
#include "scenarios/run/temporary_folder.h"
#include "tests/support/catch.h"

using namespace fmsim::scenarios;

namespace {

using End = JobOutcome::End;
using Texts = std::vector<std::string>;

std::vector<Timeline> timelines_of(const std::string& rows, const std::vector<JobIterations>& jobs, double end_ns,
                                   std::size_t most_bins = most_timeline_bins) {
    const TemporaryFolder folder;
    std::ofstream(folder.path() / "timeline.csv") << "entry,track,host,activity,group,start_ns,finish_ns\n" << rows;
    return read_timelines(folder.path() / "timeline.csv", jobs, end_ns, most_bins);
}

Texts names_of(const Timeline& timeline) {
    Texts names;
    for (const TimelinePeriod& period : timeline.periods) names.push_back(period.name);
    return names;
}

JobOutcome iterating(double time_ns, End end = End::finished, double iterations = 4) {
    return {.end = end, .has_jobs = true, .iteration_ns = time_ns, .iterations = iterations};
}

Texts order_of(const std::vector<Setting>& settings) {
    Texts lines;
    for (const Standing& row : rank_settings(settings).best_first)
        lines.push_back(
            fmt::format("{} {}{}", row.label, row.place, row.why_unplaced.empty() ? "" : " " + row.why_unplaced));
    return lines;
}

}  // namespace

TEST_CASE("a timeline has each activity's share of each bin, and counts runs that overlap once") {
    // A bin has 10 ns.
    const std::vector<Timeline> timelines = timelines_of(
        "other,stage 0,h9,forward,,0,9000\n"
        "gpt,stage 0,h0,forward,,900,1022\n"
        "gpt,stage 0,h0,allreduce,data,1010,1040\n"
        "gpt,stage 0,h0,allreduce,data,1020,1030\n"
        "gpt,stage 0,h0,waiting,,1022,1030\n"
        "gpt,stage 0,h0,allreduce,data,1030,1050.001\n"
        "gpt,stage 1,h4,backward,,5990,7000\n",
        {{"gpt", {{0, 1000, 6000, 0}}}}, 9000);
    REQUIRE(timelines.size() == 1);
    CHECK(timelines[0].tracks == Texts{"stage 0 (h0)", "stage 1 (h4)"});
    REQUIRE(names_of(timelines[0]) == Texts{"iteration 0"});
    const std::vector<BinnedActivity>& activities = timelines[0].periods[0].activities;
    REQUIRE(activities.size() == 4);
    CHECK(activities[0].shares == "zzf" + std::string(497, 'a'));
    CHECK(activities[0].total_ns == 22);
    CHECK(activities[1].shares.starts_with("azzzzba"));
    CHECK(activities[1].total_ns == Approx(40.001));
    CHECK(activities[2].shares.starts_with("aaua"));
    CHECK(activities[3].track == 1);
    CHECK(activities[3].shares == std::string(499, 'a') + "z");
}

TEST_CASE("a timeline begins with the slowest iteration, and gives up others and then tracks to stay small") {
    JobIterations job{"gpt"};
    double now = 0;
    for (std::uint64_t i = 0; i < 1000; ++i) {
        job.iterations.push_back({i, now, now + static_cast<double>(1000 + (i + 300) % 1000), 0});
        now = job.iterations.back().finish_ns;
    }
    job.iterations.push_back({1000, now, no_figure, no_figure});
    std::string rows;
    for (int track = 0; track < 70; ++track) rows += fmt::format("gpt,rank {0},h{0},compute,,0,1e7\n", track);

    const Timeline roomy = timelines_of(rows, {job}, 1e7, 5 * 64 * timeline_bins).at(0);
    CHECK(names_of(roomy) == Texts{"iteration 699, the slowest", "iteration 1000, unfinished",
                                   "iteration 199, the median", "all iterations", "iteration 698"});
    CHECK(roomy.periods.at(1).to_ns == 1e7);
    CHECK(timelines_of(rows, {job}, 1e11).at(0).periods.at(1).to_ns == 1e7 + (1e7 - now) / 4);
    CHECK(roomy.iterations_left_out == 997);
    CHECK(roomy.tracks.size() == 64);

    const Timeline tight = timelines_of(rows, {job}, 1e7, 20 * timeline_bins).at(0);
    REQUIRE(tight.periods.size() == 1);
    CHECK(tight.periods[0].activities.size() == 20);
    CHECK(tight.tracks.size() == 20);
    CHECK(tight.track_count == 70);

    const std::vector<IterationStep> steps = steps_of(job.iterations);
    REQUIRE(steps.size() == 200);
    CHECK(steps[139].last == 699);
    CHECK(steps[139].mean_ns == 1997);
    CHECK(steps[139].longest_ns == 1999);
}

TEST_CASE("settings rank by their mean over seeds, and none gains by a run that failed or did not finish") {
    CHECK(order_of({{"hung", {iterating(1), iterating(1, End::failed)}},
                    {"cut early", {iterating(1, End::unfinished, 1)}},
                    {"cut late", {iterating(5), iterating(5, End::unfinished, 3)}},
                    {"pending", {{End::unfinished}}},
                    {"no job", {{End::finished}}},
                    {"uneven", {iterating(2), iterating(40)}},
                    {"even", {iterating(20), iterating(20)}},
                    {"equal", {iterating(20)}}}) ==
          Texts{"even 1", "equal 1", "uneven 3", "no job 0 no iterations", "cut late 0 unfinished in 1 of 2 seeds",
                "cut early 0 unfinished", "pending 0 unfinished", "hung 0 failed in 1 of 2 seeds"});
    CHECK(std::isnan(rank_settings({{"hung", {iterating(1, End::failed)}}}).best_first.at(0).iteration_ns.mean));

    const auto reducing = [](double time_ns, double bps) {
        return JobOutcome{.end = End::finished, .has_jobs = true, .collective_ns = time_ns, .bus_bandwidth_bps = bps};
    };
    CHECK(order_of({{"small", {reducing(1, 5e9)}}, {"large", {reducing(90, 9e9)}}}) == Texts{"large 1", "small 2"});
    CHECK(order_of({{"flows", {{End::finished}}}, {"broken", {{End::failed}}}}).empty());
}
