#include "scenarios/run/replay.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>

#include "scenarios/results/file_names.h"
#include "scenarios/text/csv.h"
#include "scenarios/text/files.h"

namespace fmsim::scenarios {
namespace {

namespace fs = std::filesystem;
using Difference = std::optional<std::string>;

StoredSummary summary_of(const fs::path& results) {
    if (fs::exists(results / file_names::summary)) return read_summary(results / file_names::summary);
    const bool unfinished = fs::exists(results / file_names::checkpoint);
    throw InputError(fmt::format("{} holds no finished run: it has no {}{}", results.string(), file_names::summary,
                                 unfinished ? "; fmsim resume continues from its checkpoint" : ""));
}

fs::path make_temporary_folder() {
    std::string path = fs::temp_directory_path() / "fmsim-replay-XXXXXX";
    if (!::mkdtemp(path.data())) throw std::system_error(errno, std::generic_category(), "cannot make " + path);
    return path;
}

bool same_bytes(const fs::path& a, const fs::path& b) {
    if (fs::file_size(a) != fs::file_size(b)) return false;
    std::ifstream first(a, std::ios::binary);
    std::ifstream second(b, std::ios::binary);
    return std::equal(std::istreambuf_iterator<char>(first), {}, std::istreambuf_iterator<char>(second), {});
}

/// As in "flow 7", "link a -> b" or "flow 7 at 1000 ns".
std::string subject_of(const CsvReader& table) {
    const auto cell = [&](std::string_view name) { return table.cell(table.find_column({name}).value()); };
    const std::string when = table.find_column({"time_ns"}) ? fmt::format(" at {} ns", cell("time_ns")) : "";
    if (table.find_column({"flow"})) return fmt::format("flow {}{}", cell("flow"), when);
    return fmt::format("link {} -> {}{}", cell("from"), cell("to"), when);
}

/// Columns that a later version has added are left out.
Difference compare_tables(const fs::path& stored_path, const fs::path& new_path) {
    constexpr auto no_limit = std::numeric_limits<std::uint64_t>::max();
    const std::string stored_text = read_file(stored_path, {}, no_limit);
    const std::string new_text = read_file(new_path, {}, no_limit);
    const std::vector<CsvReader::Names> required = {{"flow", "from"}};
    CsvReader stored(stored_path, stored_text, required);
    CsvReader again(new_path, new_text, required);
    const std::size_t columns = std::min(stored.header().size(), again.header().size());
    while (again.next_row()) {
        if (!stored.next_row()) return fmt::format("{} has no row in {}", subject_of(again), stored_path.string());
        for (std::size_t column = 0; column < columns; ++column) {
            if (stored.cell(column) == again.cell(column)) continue;
            return fmt::format("{} has {} {} in {}:{}, and {} now", subject_of(again), again.header()[column],
                               in_quotes(stored.cell(column)), stored_path.string(), stored.line(),
                               in_quotes(again.cell(column)));
        }
    }
    if (stored.next_row()) return located(stored.where(), "the replay has no such row");
    return std::nullopt;
}

Difference compare_files(const fs::path& stored, const fs::path& again) {
    if (!fs::is_regular_file(stored)) return stored.string() + " is missing";
    if (same_bytes(stored, again)) return std::nullopt;
    if (stored.extension() != ".csv") return stored.string() + " holds other packets than the replay captured";
    try {
        return compare_tables(stored, again);
    } catch (const InputError& error) {
        return error.what();
    }
}

Difference compare_figures(const StoredSummary& stored, const StoredSummary& again) {
    for (const auto& [key, value] : stored.outcome) {
        const std::string now = figure(again.outcome, key);
        if (now == value) continue;
        return fmt::format("the {} is {} in {}, and {} now", key, in_quotes(value), file_names::summary,
                           in_quotes(now));
    }
    return std::nullopt;
}

/// The flows first, then the links, the summary and whatever was recorded.
Difference compare_folders(const fs::path& results, const StoredSummary& stored, const fs::path& again) {
    const StoredSummary summary = read_summary(again / file_names::summary);
    for (const char* table : {file_names::flows, file_names::links}) {
        if (Difference difference = compare_files(results / table, again / table)) return difference;
    }
    if (Difference difference = compare_figures(stored, summary)) return difference;
    for (const std::string& name : summary.files) {
        if (name != file_names::link_series && name != file_names::flow_series && !name.ends_with(".pcap")) continue;
        if (Difference difference = compare_files(results / name, again / name)) return difference;
    }
    return std::nullopt;
}

}  // namespace

Replay::Replay(const fs::path& results)
    : results_(results), stored_(summary_of(results)), again_(make_temporary_folder()), maker_(::getpid()) {}

Replay::~Replay() {
    std::error_code ignored;
    if (::getpid() == maker_) fs::remove_all(again_, ignored);
}

RunPlan Replay::plan(const models::Registry& registry) const {
    RunPlan plan = plan_run(load_stored_scenario(results_ / file_names::scenario, registry), {again_}, registry, {});
    plan.throwaway = true;
    return plan;
}

std::optional<std::string> Replay::first_difference() const {
    Difference difference = compare_folders(results_, stored_, again_);
    if (difference && stored_.provenance.release != fmsim_version()) {
        *difference += fmt::format("; the results are from fmsim {}, and this is fmsim {}",
                                   in_quotes(stored_.provenance.release), in_quotes(fmsim_version()));
    }
    return difference;
}

}  // namespace fmsim::scenarios
