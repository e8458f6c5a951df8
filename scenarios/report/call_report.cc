#include "scenarios/report/call_report.h"

#include <cmath>

#include "scenarios/report/stored_files.h"
#include "scenarios/report/table_reader.h"
#include "scenarios/results/file_names.h"

namespace fmsim::scenarios {

CallReport read_call_report(const std::filesystem::path& folder, const StoredSummary& summary,
                            const FlowSelection& selection) {
    if (std::ranges::count(summary.files, file_names::calls) == 0) return {};
    enum { entry, start, time };
    TableReader rows(folder / file_names::calls, {"entry", "start_ns", "response_time_ns"});
    CallReport report;
    Scratch scratch;
    Ranking times_ns(scratch);
    std::size_t count = 0;
    for (; rows.next_row(); ++count) {
        if (!selection.entry.empty() && rows.text(entry) != selection.entry) {
            std::vector<std::string>& others = report.other_entries;
            if (others.empty() || others.back() != rows.text(entry)) others.emplace_back(rows.text(entry));
        } else if (rows.time(start) >= selection.warmup) {
            const double time_ns = rows.number(time);
            ++report.calls;
            report.unfinished += std::isnan(time_ns);
            std::isnan(time_ns) ? times_ns.add_unfinished() : times_ns.add(time_ns);
        }
    }
    require_rows(folder / file_names::calls, count,
                 count_in(summary.outcome, "calls_completed") + count_in(summary.outcome, "calls_unfinished"));
    report.time_ns = statistics_of(times_ns);
    report.time_ns_steps = distribution_of(times_ns);
    return report;
}

}  // namespace fmsim::scenarios
