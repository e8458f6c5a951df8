#include "scenarios/report/standings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "scenarios/report/stored_files.h"
#include "scenarios/text/units.h"

namespace fmsim::scenarios {
namespace {

using End = JobOutcome::End;

Estimate mean_of(const Setting& setting, double JobOutcome::*member) {
    std::vector<double> figures;
    for (const JobOutcome& run : setting.runs) figures.push_back(run.*member);
    return estimate(figures);
}

struct Contender {
    enum class Tier { placed, without_figure, unfinished, failed };

    auto key() const { return std::tuple(tier, -progress, cost); }

    Standing standing;
    Tier tier = Tier::placed;
    double progress = 0;  ///< Among the unfinished, the one that got furthest comes first.
    double cost = 0;
};

Contender contender_of(const Setting& setting, bool by_iteration_time) {
    Contender contender{{.label = setting.label, .seeds = setting.runs.size()}};
    Standing& standing = contender.standing;
    const auto leave_unplaced = [&](End end, Contender::Tier tier, std::string_view word) {
        const auto count = std::ranges::count(setting.runs, end, &JobOutcome::end);
        if (count == 0) return false;
        contender.tier = tier;
        standing.why_unplaced =
            standing.seeds == 1 ? std::string(word) : fmt::format("{} in {} of {} seeds", word, count, standing.seeds);
        return true;
    };
    if (leave_unplaced(End::failed, Contender::Tier::failed, "failed")) return contender;

    standing.iteration_ns = mean_of(setting, &JobOutcome::iteration_ns);
    standing.exposed_ns = mean_of(setting, &JobOutcome::exposed_ns);
    standing.collective_ns = mean_of(setting, &JobOutcome::collective_ns);
    standing.bus_bandwidth_bps = mean_of(setting, &JobOutcome::bus_bandwidth_bps);
    const double cost = by_iteration_time ? standing.iteration_ns.mean : -standing.bus_bandwidth_bps.mean;
    contender.cost = std::isnan(cost) ? among_unfinished : cost;
    if (leave_unplaced(End::unfinished, Contender::Tier::unfinished, "unfinished")) {
        contender.progress =
            mean_of(setting, by_iteration_time ? &JobOutcome::iterations : &JobOutcome::collectives).mean;
    } else if (std::isnan(cost)) {
        contender.tier = Contender::Tier::without_figure;
        standing.why_unplaced = by_iteration_time ? "no iterations" : "no collectives";
    }
    return contender;
}

}  // namespace

JobOutcome outcome_of(const StoredSummary& summary) {
    const auto number = [&](std::string_view key) {
        return to_number(figure(summary.outcome, key)).value_or(no_figure);
    };
    const auto count = [&](std::string_view key) { return static_cast<double>(count_in(summary.outcome, key)); };
    const End end = !summary.error.empty()                            ? End::failed
                    : summary.partial || count("jobs_unfinished") > 0 ? End::unfinished
                                                                      : End::finished;
    return {.end = end,
            .has_jobs = !std::isnan(number("collectives_completed")),
            .iteration_ns = number("iteration_time_ns"),
            .exposed_ns = number("exposed_time_ns"),
            .collective_ns = number("collective_time_ns"),
            .bus_bandwidth_bps = number("bus_bandwidth_bps"),
            .iterations = count("iterations_completed"),
            .collectives = count("collectives_completed")};
}

Standings rank_settings(const std::vector<Setting>& settings) {
    Standings standings;
    bool has_jobs = false;
    for (const Setting& setting : settings) {
        for (const JobOutcome& run : setting.runs) {
            has_jobs |= run.has_jobs;
            standings.by_iteration_time |= run.iterations > 0;
        }
    }
    if (!has_jobs) return standings;
    std::vector<Contender> contenders;
    for (const Setting& setting : settings) contenders.push_back(contender_of(setting, standings.by_iteration_time));
    std::ranges::stable_sort(contenders, {}, &Contender::key);
    for (std::size_t i = 0; i < contenders.size(); ++i) {
        Standing& standing = standings.best_first.emplace_back(std::move(contenders[i].standing));
        if (contenders[i].tier != Contender::Tier::placed) continue;
        const bool is_tied = i > 0 && contenders[i].cost == contenders[i - 1].cost;
        standing.place = is_tied ? standings.best_first[i - 1].place : i + 1;
    }
    return standings;
}

void append_to_label(std::string& label, std::string_view key, std::string_view value) {
    if (!label.empty()) label += ", ";
    if (key != "variant") label.append(key).append("=");
    label += value;
}

}  // namespace fmsim::scenarios
