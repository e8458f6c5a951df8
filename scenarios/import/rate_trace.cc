#include "scenarios/import/rate_trace.h"

#include <fmt/format.h>

#include <algorithm>

#include "scenarios/import/line_reader.h"
#include "scenarios/text/csv.h"
#include "scenarios/text/files.h"
#include "scenarios/text/strings.h"
#include "scenarios/text/units.h"

namespace fmsim::scenarios {
namespace {

using namespace std::chrono_literals;
using models::RateTrace;

/// Mahimahi's own count is 1504, of which its tunnel adds 4 to each IP packet.
constexpr std::uint64_t bytes_per_opportunity = 1500;

/// A column's name, and what its bare numbers count; 0 where each needs a unit.
template <class Unit>
struct Column {
    std::string_view name;
    Unit unit;
};
constexpr Column<Time> time_columns[]{{"time", {}},     {"time_s", 1s},   {"seconds", 1s},
                                      {"time_ms", 1ms}, {"time_us", 1us}, {"time_ns", 1ns}};
constexpr Column<BitRate> rate_columns[]{{"rate", {}},
                                         {"rate_bps", {1}},
                                         {"rate_kbps", {1'000}},
                                         {"rate_mbps", {1'000'000}},
                                         {"rate_gbps", {1'000'000'000}},
                                         {"mbps", {1'000'000}}};

CsvReader::Names names_in(const auto& columns) {
    CsvReader::Names names;
    for (const auto& column : columns) names.push_back(column.name);
    return names;
}

auto unit_of(const auto& columns, std::string_view header) {
    const std::string name = CsvReader::normal_name(header);
    return std::ranges::find_if(columns, [&](const auto& column) { return column.name == name; })->unit;
}

std::string too_long() {
    return fmt::format("the trace is longer than the limit of {} lines", grouped(max_rate_trace_lines));
}

}  // namespace

bool is_mahimahi_trace(const std::string& file, std::string_view bytes) {
    LineReader lines(file, plain_text(file, bytes), ",;|");
    return !lines.next() || (lines.size() == 1 && !is_letter(lines[0].front()));
}

RateTrace import_mahimahi_trace(const std::string& file, std::string_view bytes) {
    LineReader lines(file, plain_text(file, bytes));
    std::vector<RateTrace::Opportunity> opportunities{{}};
    for (std::size_t count = 0; lines.next(); ++count) {
        if (count == max_rate_trace_lines) lines.refuse(too_long());
        lines.expect(lines.size() == 1, "one time in whole milliseconds");
        const Time at = static_cast<std::int64_t>(lines.count(0, "the time", sim::max_time / 1ms)) * 1ms;
        if (at < opportunities.back().at) {
            lines.refuse(fmt::format("the time {} is before that of the line above, {}; a Mahimahi trace is in order",
                                     at / 1ms, opportunities.back().at / 1ms));
        }
        if (at > opportunities.back().at) opportunities.push_back({at, 0});
        opportunities.back().bytes += bytes_per_opportunity;
    }
    if (opportunities.size() == 1) throw InputError({file}, "the trace has no time after 0, and so no length");
    // Nothing can wait for those at the very start. When the trace repeats, they fall on its end.
    opportunities.back().bytes += opportunities.front().bytes;
    opportunities.erase(opportunities.begin());
    return RateTrace::of_opportunities(opportunities, 1ms);
}

RateTrace import_rate_table(const std::string& file, std::string_view bytes, Time period) {
    CsvReader table(file, bytes, {names_in(time_columns), names_in(rate_columns)}, CsvReader::Header::optional);
    const std::size_t times = table.find_column(names_in(time_columns)).value(),
                      rates = table.find_column(names_in(rate_columns)).value();
    const Time time_unit = unit_of(time_columns, table.header()[times]);
    const BitRate rate_unit = unit_of(rate_columns, table.header()[rates]);
    std::vector<RateTrace::Step> steps;
    while (table.next_row()) {
        if (steps.size() == max_rate_trace_lines) throw InputError(table.where(), too_long());
        if (steps.empty() && !table.cell(times).empty() && is_letter(table.cell(times).front())) {
            throw InputError(table.where(),
                             "the header should name the columns time and rate, or with units, as in time_s,rate_mbps");
        }
        const Time at = table.parse(times, [&](std::string_view text) {
            const Time time = parse_time(text, time_unit);
            if (steps.empty() && time != Time{})
                throw ValueError("should be 0, as the first rate holds from the start");
            if (!steps.empty() && time <= steps.back().at)
                throw ValueError("should be after that of the row above, " + format_time(steps.back().at));
            if (time >= period)
                throw ValueError("should be before the trace repeats, which it does every " + format_time(period));
            return time;
        });
        steps.push_back({at, table.parse(rates, [&](std::string_view text) { return parse_rate(text, rate_unit); })});
    }
    if (std::ranges::all_of(steps, [](const RateTrace::Step& step) { return step.rate == BitRate{}; }))
        throw InputError({file}, "the trace has no rate above 0");
    return RateTrace(steps, period);
}

}  // namespace fmsim::scenarios
