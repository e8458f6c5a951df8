#include "scenarios/run/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>

#include "scenarios/load/file_snapshot.h"
#include "scenarios/results/file_names.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/run/corrections.h"
#include "scenarios/text/csv.h"

namespace fmsim::scenarios {
namespace {

namespace fs = std::filesystem;
using Difference = std::optional<std::string>;

bool same_bytes(const fs::path& a, const fs::path& b) {
    if (fs::file_size(a) != fs::file_size(b)) return false;
    std::ifstream first(a, std::ios::binary);
    std::ifstream second(b, std::ios::binary);
    return std::equal(std::istreambuf_iterator<char>(first), {}, std::istreambuf_iterator<char>(second), {});
}

/// As in "flow 7", "link a -> b", "flow 7 at 1000 ns" or "iteration 2 of "gpt"".
std::string subject_of(const CsvReader& table, const fs::path& file) {
    const auto cell = [&](std::string_view name) { return table.cell(table.find_column({name}).value()); };
    const auto in_group = [&](std::string_view name) {
        return fmt::format("{}{}{}", cell("group"), cell("group").empty() ? "" : " ", cell(name));
    };
    const auto iteration = [&] {
        return fmt::format("iteration {} of {}", cell("iteration"), in_quotes(cell("entry")));
    };
    if (file == file_names::iterations) return iteration();
    if (file == file_names::calls)
        return fmt::format("call {} of {} in {}", cell("call"), cell("client"), in_quotes(cell("entry")));
    if (file == file_names::collectives) return fmt::format("the {} in {}", in_group("kind"), iteration());
    if (file == file_names::timeline) {
        return fmt::format("{} at {} ns on {} of {}", in_group("activity"), cell("start_ns"), cell("track"),
                           in_quotes(cell("entry")));
    }
    const std::string when = table.find_column({"time_ns"}) ? fmt::format(" at {} ns", cell("time_ns")) : "";
    if (table.find_column({"counter"})) return fmt::format("the counter {} at {}", cell("counter"), cell("node"));
    if (table.find_column({"flow"})) return fmt::format("flow {}{}", cell("flow"), when);
    return fmt::format("link {} -> {}{}", cell("from"), cell("to"), when);
}

/// Stored results against those of their replay. Of another release, only what both have is compared.
class Comparison {
public:
    Comparison(const fs::path& results, const StoredSummary& stored, const fs::path& again)
        : results_(results), again_(again), stored_(stored), new_(read_summary(again / file_names::summary)) {}

    /// The flows and the jobs first, then the links, the summary and whatever else was written.
    Difference first_difference() const {
        constexpr std::array first_tables{file_names::flows, file_names::collectives, file_names::iterations,
                                          file_names::calls, file_names::links};
        for (const char* table : first_tables) {
            if (!is_comparable(table)) continue;
            if (Difference difference = compare_files(table)) return difference;
        }
        if (Difference difference = compare_figures()) return difference;
        for (const std::string& name : new_.files) {
            const bool is_outcome = !name.starts_with(std::string(file_names::inputs) + '/') &&
                                    name != file_names::scenario && std::ranges::count(first_tables, name) == 0;
            if (!is_outcome || !is_comparable(name)) continue;
            if (Difference difference = compare_files(name)) return difference;
        }
        return std::nullopt;
    }

private:
    bool same_release() const { return stored_.provenance.release == new_.provenance.release; }

    bool is_comparable(const std::string& name) const {
        if (name == file_names::flows || name == file_names::links) return true;
        return std::ranges::count(new_.files, name) > 0 &&
               (same_release() || std::ranges::count(stored_.files, name) > 0);
    }

    Difference compare_files(const std::string& name) const {
        if (!fs::exists(fs::symlink_status(results_ / name))) return (results_ / name).string() + " is missing";
        const fs::path stored = stored_file(results_, name);
        if (same_bytes(stored, again_ / name)) return std::nullopt;
        if (stored.extension() != ".csv") return stored.string() + " holds other packets than the replay captured";
        try {
            return compare_tables(stored, again_ / name);
        } catch (const InputError& error) {
            return error.what();
        }
    }

    Difference compare_tables(const fs::path& stored_path, const fs::path& new_path) const {
        constexpr auto no_limit = std::numeric_limits<std::uint64_t>::max();
        const std::string stored_text = read_file(stored_path, {}, no_limit);
        const std::string new_text = read_file(new_path, {}, no_limit);
        const std::vector<CsvReader::Names> required = {{"flow", "from", "counter", "entry"}};
        CsvReader stored(stored_path, stored_text, required);
        CsvReader again(new_path, new_text, required);
        std::vector<std::pair<std::size_t, std::size_t>> columns;
        for (std::size_t now = 0; now < again.header().size(); ++now) {
            if (const auto then = stored.find_column({again.header()[now]})) {
                columns.emplace_back(*then, now);
            } else if (same_release()) {
                return fmt::format("{} has no column {}", stored_path.string(), again.header()[now]);
            }
        }
        while (again.next_row()) {
            if (!stored.next_row())
                return fmt::format("{} has no row in {}", subject_of(again, new_path.filename()), stored_path.string());
            for (const auto& [then, now] : columns) {
                if (stored.cell(then) == again.cell(now)) continue;
                return fmt::format("{} has {} {} in {}:{}, and {} now", subject_of(again, new_path.filename()),
                                   again.header()[now], in_quotes(stored.cell(then)), stored_path.string(),
                                   stored.line(), in_quotes(again.cell(now)));
            }
        }
        if (stored.next_row()) return located(stored.where(), "the replay has no such row");
        return std::nullopt;
    }

    Difference compare_figures() const {
        for (const auto& [key, now] : new_.outcome) {
            const auto then = std::ranges::find(stored_.outcome, key, &StoredSummary::Figures::value_type::first);
            if (then == stored_.outcome.end()) {
                if (same_release()) return fmt::format("{} has no {}", file_names::summary, key);
                continue;
            }
            // What a digest hashes is part of the folder's format.
            if (then->second == now || (key == "digest" && stored_.format != new_.format)) continue;
            return fmt::format("the {} is {} in {}, and {} now", key, in_quotes(then->second), file_names::summary,
                               in_quotes(now));
        }
        return std::nullopt;
    }

    const fs::path& results_;
    const fs::path& again_;
    const StoredSummary& stored_;
    const StoredSummary new_;
};

}  // namespace

fs::path stored_file(const fs::path& results, const std::string& name) {
    require_file_in(fs::canonical(results), results / name, {});
    return results / name;
}

StoredSummary summary_of_finished(const fs::path& results) {
    const auto refuse = [&](std::string_view why) {
        return InputError(fmt::format("{} holds no finished run: {}", results.string(), why));
    };
    constexpr std::string_view failed = "the run failed before its end, at a point that depends on its ranks";
    if (!has_results(results)) {
        if (has_partial_results(results)) throw refuse(failed);
        throw refuse(fmt::format("it has no {}{}", file_names::summary,
                                 has_unfinished_run(results) ? "; fmsim resume continues from its checkpoint" : ""));
    }
    stored_file(results, file_names::summary);
    const std::optional<StoredSummary> summary = summary_unless_damaged(results);
    if (!summary) throw refuse("its files are damaged; fmsim resume simulates it again");
    if (summary->partial) throw refuse(failed);
    return *summary;
}

std::string why_it_may_differ(const StoredSummary& stored, const Provenance& now, const Scenario& scenario) {
    if (stored.provenance == now) return "";
    std::string text =
        fmt::format("; the results are from {}, and this is {}", describe(stored.provenance), describe(now));
    std::string_view heading = "\nThese corrections can apply to this scenario:";
    for (const Correction& correction : corrections_to(stored, scenario)) {
        text += fmt::format("{}\n  {}: {}", heading, correction.release, correction.text);
        heading = "";
    }
    return text;
}

Replay::Replay(const fs::path& results) : results_(results), stored_(summary_of_finished(results)) {}

RunPlan Replay::plan(const Build& build) const {
    RunPlan plan = plan_run(load_stored_run(results_, build.registry), {again_.path()}, build, {});
    plan.throwaway = true;
    return plan;
}

std::optional<std::string> Replay::first_difference(const Scenario& scenario, const Summary& summary) const {
    Difference difference = summary.partial ? "it fails: " + summary.error
                                            : Comparison(results_, stored_, again_.path()).first_difference();
    if (difference) *difference += why_it_may_differ(stored_, summary.provenance, scenario);
    return difference;
}

}  // namespace fmsim::scenarios
