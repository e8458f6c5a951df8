#include "scenarios/run/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "scenarios/results/encoding.h"
#include "scenarios/results/file_modes.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/results/output_file.h"
#include "scenarios/text/strings.h"
#include "scenarios/text/units.h"

namespace fmsim::scenarios {
namespace {

namespace fs = std::filesystem;

struct Axis {
    std::string key;
    std::vector<std::string> values;
};

InputError too_many_runs() { return InputError(fmt::format("the sweep passes the limit of {} runs", max_sweep_runs)); }

/// The position after the quoted YAML text that opens at `start`, or npos if it is never closed.
std::size_t end_of_quote(std::string_view text, std::size_t start) {
    const char quote = text[start];
    for (std::size_t at = start + 1; at < text.size(); ++at) {
        if ((quote == '"' && text[at] == '\\') || (quote == '\'' && text.substr(at, 2) == "''")) {
            ++at;
        } else if (text[at] == quote) {
            return at + 1;
        }
    }
    return text.npos;
}

/// The length of the first value in a list. As in YAML, a quote or a bracket is special only where a value begins
/// with it, and commas within those belong to the value.
std::size_t length_of_value(std::string_view list) {
    int depth = 0;
    bool at_start = true;
    std::size_t at = 0;
    while (at < list.size() && (depth > 0 || list[at] != ',')) {
        const char c = list[at];
        const bool is_quote = at_start && (c == '"' || c == '\'');
        if ((at_start || depth > 0) && (c == '[' || c == '{')) ++depth;
        if (depth > 0 && (c == ']' || c == '}')) --depth;
        if (!is_blank(c)) at_start = depth > 0 && contains("[{,:", {&c, 1});
        at = is_quote ? end_of_quote(list, at) : at + 1;
    }
    if (at == list.npos || depth > 0)
        throw ValueError(fmt::format("has a {} that is never closed", at == list.npos ? "quote" : "bracket"));
    return at;
}

std::vector<std::string> split_values(std::string_view list) {
    std::vector<std::string> values;
    for (std::size_t at = 0; at <= list.size(); ++at) {
        const std::size_t length = length_of_value(list.substr(at));
        values.emplace_back(trimmed(list.substr(at, length)));
        at += length;
    }
    return values;
}

Axis varied_axis(const fs::path& scenario, FileSnapshot& files, const std::string& text) {
    if (text == "variant") {
        Axis axis{text, variant_names(scenario, &files)};
        if (axis.values.empty()) throw InputError({"--vary"}, scenario.string() + " has no variants");
        return axis;
    }
    const std::size_t equals = text.find('=');
    Axis axis{std::string(trimmed(text.substr(0, equals)))};
    try {
        axis.values = split_values(std::string_view(text).substr(equals + 1));
    } catch (const ValueError& error) {
        throw InputError(error.cause("--vary", text));
    }
    if (equals == std::string::npos || axis.key.empty() || std::ranges::count(axis.values, "") > 0) {
        throw InputError({"--vary"}, in_quotes(text) + " is not of the form KEY=A,B,C");
    }
    return axis;
}

Axis seed_axis(const std::string& text) {
    Axis axis{"seed"};
    try {
        for (const std::string& item : split_values(text)) {
            const std::size_t dots = item.find("..");
            const std::uint64_t first = parse_count(item.substr(0, dots));
            const std::uint64_t last = dots == std::string::npos ? first : parse_count(item.substr(dots + 2));
            if (last < first) throw ValueError("counts down");
            if (last - first >= max_sweep_runs - axis.values.size()) throw too_many_runs();
            for (std::uint64_t step = 0; step <= last - first; ++step)
                axis.values.push_back(std::to_string(first + step));
        }
    } catch (const ValueError& error) {
        throw InputError(error.cause("--seeds", text) + "; write 1..5 or 1,4,9");
    }
    if (const std::string& seed = axis.values.front();
        axis.values.size() == 1 && !contains(text, "..") && seed != "0" && seed != "1") {
        throw InputError(
            fmt::format("--seeds {0} can mean two things; write --seeds 1..{0} for {0} seeds, or --seeds {0}..{0} for "
                        "the seed {0} alone",
                        seed));
    }
    return axis;
}

void check_axes(const std::vector<Axis>& axes) {
    std::set<std::string> keys;
    std::size_t runs = 1;
    for (const Axis& axis : axes) {
        if (!keys.insert(axis.key).second) throw InputError(in_quotes(axis.key) + " is varied twice");
        std::set<std::string> values;
        for (const std::string& value : axis.values) {
            if (values.insert(value).second) continue;
            throw InputError(fmt::format("{} has the value {} twice", in_quotes(axis.key), in_quotes(value)));
        }
        runs *= axis.values.size();
        if (runs > max_sweep_runs) throw too_many_runs();
    }
}

std::string folder_name(const std::vector<Override>& overrides) {
    std::string text;
    for (const Override& set : overrides) text += fmt::format("{}{}={}", text.empty() ? "" : "+", set.key, set.value);
    if (text.empty()) return "run";
    const std::string name = safe_file_name(text, 160);
    return name == text ? name : name + '-' + short_hash(text);
}

std::vector<SweepRun> combinations(const std::vector<Axis>& axes) {
    std::vector<SweepRun> runs(1);
    for (const Axis& axis : axes) {
        std::vector<SweepRun> longer;
        for (const SweepRun& run : runs) {
            for (const std::string& value : axis.values)
                longer.emplace_back(run).overrides.push_back({axis.key, value});
        }
        runs = std::move(longer);
    }
    for (SweepRun& run : runs) run.folder = folder_name(run.overrides);
    return runs;
}

bool is_seed(const Override& set) { return set.key == "seed"; }

}  // namespace

std::string SweepRun::setting() const {
    std::set<std::string> assignments;
    for (const Override& set : overrides) {
        if (!is_seed(set)) assignments.insert(set.key + '=' + set.value + '\0');
    }
    std::string text;
    for (const std::string& assignment : assignments) text += assignment;
    return text;
}

std::string SweepRun::seed() const {
    const auto given = std::ranges::find_if(overrides, is_seed);
    return given == overrides.end() ? figure(summary.outcome, "seed") : given->value;
}

SweepInput::SweepInput(Source source) : source_(std::move(source)), build_(build_with(source_.plugins)) {}

std::vector<SweepRun> SweepInput::plan(const std::vector<std::string>& varied, const std::string& seeds) {
    std::vector<Axis> axes;
    for (const std::string& text : varied) axes.push_back(varied_axis(source_.file, files_, text));
    if (!seeds.empty()) axes.push_back(seed_axis(seeds));
    check_axes(axes);
    std::vector<SweepRun> runs = combinations(axes);
    if (std::ranges::count_if(runs, [&](const SweepRun& run) { return experiment(run).has_value(); }) == 0)
        throw InputError(first_refusal_.value());
    return runs;
}

const std::optional<Experiment>& SweepInput::experiment(const SweepRun& run) {
    const auto [known, is_new] = experiments_.try_emplace(run.setting());
    if (!is_new) return known->second;
    try {
        std::vector<Override> overrides = overrides_of(source_);
        std::ranges::remove_copy_if(run.overrides, std::back_inserter(overrides), is_seed);
        const ResolvedScenario scenario = resolve_scenario(source_.file, overrides, build_.registry, &files_);
        readers_.of_file &= readers_of_all(scenario).of_file;
        known->second = experiment_of(scenario);
    } catch (const InputError& refusal) {
        if (!first_refusal_) first_refusal_ = refusal;
    }
    return known->second;
}

std::string SweepInput::seed_of(const SweepRun& run) {
    if (std::ranges::any_of(run.overrides, is_seed)) return run.seed();
    return experiment(run) ? experiment(run)->seed : "";
}

void SweepInput::look_up(SweepRun& run, const fs::path& sweep) {
    using enum SweepRun::Status;
    const fs::path folder = sweep / run.folder;
    run.summary = {};
    run.status = has_checkpoint(folder) ? stopped : pending;
    const std::optional<fs::path> results = latest_results(folder);
    if (run.status == stopped || !results) return;
    run.status = outdated;
    try {
        std::optional<StoredSummary> summary = summary_unless_damaged(*results);
        if (!summary || summary->provenance != build_.provenance || !experiment(run)) return;
        const Experiment held = experiment_of(*results, *summary);
        if (held.hash != experiment(run)->hash || held.seed != seed_of(run)) return;
        run.summary = std::move(*summary);
        run.status = run.summary.error.empty() ? done : failed;
    } catch (const InputError&) {
        // The run itself says what is wrong with its folder.
    }
}

}  // namespace fmsim::scenarios
