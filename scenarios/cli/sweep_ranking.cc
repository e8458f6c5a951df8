#include "scenarios/cli/sweep_ranking.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "scenarios/report/standings.h"
#include "scenarios/text/name_index.h"
#include "sim/rough_figures.h"

namespace fmsim::scenarios::cli {
namespace {

constexpr std::size_t most_listed = 20;

JobOutcome outcome_of_run(const SweepRun& run) {
    if (run.status == SweepRun::Status::done) return outcome_of(run.summary);
    if (run.status != SweepRun::Status::failed) return {JobOutcome::End::unfinished};
    JobOutcome outcome = outcome_of(run.summary);
    outcome.end = JobOutcome::End::failed;
    return outcome;
}

std::vector<Setting> settings_of(const std::vector<SweepRun>& runs) {
    std::vector<Setting> settings;
    NameIndex known;
    for (const SweepRun& run : runs) {
        if (run.status == SweepRun::Status::outdated) continue;
        const auto [index, is_new] = known.add(run.setting());
        if (is_new) {
            std::string& label = settings.emplace_back().label;
            for (const Override& set : run.overrides) {
                if (set.key != "seed") append_to_label(label, set.key, set.value);
            }
            if (label.empty()) label = "nothing varied";
        }
        settings[index].runs.push_back(outcome_of_run(run));
    }
    return settings;
}

std::string time_text(double ns) { return sim::rough_time(std::chrono::duration<double, std::nano>(ns)); }

std::string cell(const Estimate& figure, std::string (*text_of)(double)) {
    if (std::isnan(figure.mean)) return "-";
    return text_of(figure.mean) + (figure.margin > 0 ? " +- " + text_of(figure.margin) : "");
}

using Cells = std::array<std::string, 5>;

Cells cells_of(const Standing& row, const Standing& best, bool by_iteration_time) {
    const Estimate Standing::*const ranked = by_iteration_time ? &Standing::iteration_ns : &Standing::bus_bandwidth_bps;
    const double change = (row.*ranked).mean / (best.*ranked).mean - 1;
    const std::string rate = cell(row.bus_bandwidth_bps, sim::rough_rate);
    return {row.place > 0 ? std::to_string(row.place) : "-",
            by_iteration_time ? cell(row.iteration_ns, time_text) : rate,
            row.place > 1 ? fmt::format("{:+.1f}%", 100 * change) : "",
            by_iteration_time ? rate : cell(row.collective_ns, time_text),
            row.place > 0 ? row.label : fmt::format("{} ({})", row.label, row.why_unplaced)};
}

}  // namespace

std::vector<std::string> ranking_lines(const std::vector<SweepRun>& runs) {
    const auto [by_iteration_time, rows] = rank_settings(settings_of(runs));
    if (rows.size() < 2) return {};
    std::vector<Cells> table{by_iteration_time ? Cells{"", "iteration time", "", "bus bandwidth", "setting"}
                                               : Cells{"", "bus bandwidth", "", "collective time", "setting"}};
    for (const Standing& row : std::span(rows).first(std::min(rows.size(), most_listed)))
        table.push_back(cells_of(row, rows.front(), by_iteration_time));
    std::array<std::size_t, 4> widths{};
    for (const Cells& cells : table) {
        for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
    }

    const bool has_seeds = std::ranges::any_of(rows, [](const Standing& row) { return row.seeds > 1; });
    std::vector<std::string> lines{
        fmt::format("By {}, best first{}:", table[0][1], has_seeds ? " (means over seeds, with 95% intervals)" : "")};
    for (const auto& [place, ranked, change, other, label] : table) {
        lines.push_back(fmt::format("  {:>{}}  {:<{}}  {:>{}}  {:<{}}  {}", place, widths[0], ranked, widths[1], change,
                                    widths[2], other, widths[3], label));
    }
    if (rows.size() > most_listed) lines.push_back(fmt::format("  and {} more", grouped(rows.size() - most_listed)));
    return lines;
}

}  // namespace fmsim::scenarios::cli
