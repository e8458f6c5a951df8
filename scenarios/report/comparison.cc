#include "scenarios/report/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

#include "scenarios/text/csv.h"

namespace fmsim::scenarios {
namespace {

/// The 97.5th percentile of Student's t.
double student_t(std::size_t degrees_of_freedom) {
    return quantile(boost::math::students_t(static_cast<double>(degrees_of_freedom)), 0.975);
}

template <typename Select>
SizeRow row_of(const Group& group, Select completions_of) {
    SizeRow row;
    double bytes = 0;
    for (const FlowReport& run : group.runs) {
        const Completions& completions = completions_of(run);
        row.flows += completions.flows;
        row.unfinished += completions.unfinished;
        bytes += completions.total_bytes;
    }
    if (row.flows == 0) return row;
    row.mean_bytes = bytes / static_cast<double>(row.flows);
    for (std::size_t i = 0; i < statistic_names.size(); ++i) {
        row.slowdown[i] = estimate(group, [&](const FlowReport& run) { return completions_of(run).slowdown[i]; });
        row.fct_ns[i] = estimate(group, [&](const FlowReport& run) { return completions_of(run).fct_ns[i]; });
    }
    return row;
}

struct RunSteps {
    std::span<const double> times_ns;
    std::uint64_t count;
};

std::vector<FinishedShare> mean_distribution(const std::vector<RunSteps>& runs) {
    std::vector<double> times;
    for (const RunSteps& run : runs) times.insert(times.end(), run.times_ns.begin(), run.times_ns.end());
    std::ranges::sort(times);
    std::vector<FinishedShare> distribution;
    for (std::size_t i = 0; i < times.size(); ++i) {
        const bool skipped = i % runs.size() != 0 && i + 1 < times.size();
        if (skipped || (!distribution.empty() && distribution.back().time_ns == times[i])) continue;
        std::vector<double> shares;
        for (const RunSteps& run : runs) {
            const auto steps = std::ranges::upper_bound(run.times_ns, times[i]) - run.times_ns.begin();
            shares.push_back(run.count == 0 ? no_figure : steps == 0 ? 0 : distribution_steps()[steps - 1] / 1e4);
        }
        distribution.push_back({times[i], estimate(shares)});
    }
    return distribution;
}

void append_figure(std::string& table, double figure) {
    table += std::isnan(figure) ? "," : fmt::format(",{:.12g}", figure);
}

}  // namespace

Estimate estimate(std::span<const double> figures) {
    std::vector<double> known(figures.begin(), figures.end());
    std::erase_if(known, [](double figure) { return std::isnan(figure); });
    // To leave out a run whose percentile falls among unfinished flows would flatter the others.
    if (known.empty() || std::ranges::count(known, among_unfinished) > 0) return {};
    const auto count = static_cast<double>(known.size());
    const double mean = std::accumulate(known.begin(), known.end(), 0.0) / count;
    if (known.size() == 1) return {mean};
    // Their sum would round, and leave a margin that is nothing but that.
    if (std::ranges::count(known, known[0]) == std::ssize(known)) return {known[0], 0};
    double squares = 0;
    for (const double figure : known) squares += (figure - mean) * (figure - mean);
    return {mean, student_t(known.size() - 1) * std::sqrt(squares / (count - 1) / count)};
}

std::vector<SizeRow> rows_by_size(const Group& group) {
    std::vector<SizeRow> rows;
    for (std::size_t bin = 0; bin < size_bins; ++bin) {
        SizeRow row = row_of(group, [&](const FlowReport& run) -> const Completions& { return run.by_size[bin]; });
        row.least_bytes = bin == 0 ? 1 : largest_size_in(bin - 1) + 1;
        row.most_bytes = largest_size_in(bin);
        if (row.flows > 0) rows.push_back(row);
    }
    rows.push_back(row_of(group, [](const FlowReport& run) -> const Completions& { return run.all; }));
    return rows;
}

std::vector<FinishedShare> fct_distribution(const Group& group) {
    std::vector<RunSteps> runs;
    for (const FlowReport& run : group.runs) runs.push_back({run.fct_ns_steps, run.all.flows});
    return mean_distribution(runs);
}

std::vector<FinishedShare> response_time_distribution(const Group& group) {
    std::vector<RunSteps> runs;
    for (const CallReport& run : group.calls) runs.push_back({run.time_ns_steps, run.calls});
    return mean_distribution(runs);
}

std::string fct_table(std::span<const Group> groups) {
    std::string table = "run,seeds,min_bytes,max_bytes,flows,unfinished,mean_bytes";
    for (const std::string_view suffix : {"", "_ci95"}) {
        for (const std::string_view name : statistic_names) table += fmt::format(",{}_slowdown{}", name, suffix);
        for (const std::string_view name : statistic_names) table += fmt::format(",{}_fct_ns{}", name, suffix);
    }
    table += '\n';
    for (const Group& group : groups) {
        for (const SizeRow& row : rows_by_size(group)) {
            append_csv_text(table, group.label);
            const std::string sizes = row.most_bytes ? fmt::format("{},{}", row.least_bytes, row.most_bytes) : ",";
            table += fmt::format(",{},{},{},{}", group.runs.size(), sizes, row.flows, row.unfinished);
            append_figure(table, row.mean_bytes);
            for (const auto part : {&Estimate::mean, &Estimate::margin}) {
                for (const Estimate& figure : row.slowdown) append_figure(table, figure.*part);
                for (const Estimate& figure : row.fct_ns) append_figure(table, figure.*part);
            }
            table += '\n';
        }
    }
    return table;
}

}  // namespace fmsim::scenarios
