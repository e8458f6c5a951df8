#include "scenarios/load/schedule_files.h"

#include <fmt/format.h>

#include <charconv>

#include "scenarios/import/schedule/schedule.h"
#include "scenarios/load/model_keys.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

constexpr const char* groups_ending = ".json";

/// The rank in the ending of a Chakra trace's file: .0.et, or .0.et.gz.
std::optional<std::uint32_t> rank_in(std::string_view ending) {
    std::uint32_t rank = 0;
    if (!ending.starts_with('.')) return std::nullopt;
    std::from_chars(ending.data() + 1, ending.data() + ending.size(), rank);
    const std::string plain = fmt::format(".{}.et", rank);
    return ending == plain || ending == plain + ".gz" ? std::optional(rank) : std::nullopt;
}

/// By rank. Empty unless `prefix` is that of a Chakra trace.
std::vector<std::string> endings_of_ranks(const Node& prefix, std::vector<std::string> endings) {
    // A file that has been unpacked comes before its archive.
    std::ranges::sort(endings);
    std::map<std::uint32_t, std::string> by_rank;
    for (const std::string& ending : endings) {
        if (const auto rank = rank_in(ending)) by_rank.try_emplace(*rank, ending);
    }
    if (by_rank.size() > max_schedule_ranks)
        prefix.refuse(fmt::format("names more ranks than the limit of {}", max_schedule_ranks));
    endings.clear();
    for (const auto& [rank, ending] : by_rank) {
        if (rank != endings.size())
            prefix.refuse(fmt::format("has a file for rank {}, but none that ends in .{}.et", rank, endings.size()));
        endings.push_back(ending);
    }
    return endings;
}

ScheduleOptions read_options(Node& keys) {
    ScheduleOptions options;
    if (const Node* scale = keys.find("compute_scale")) {
        options.compute_scale = read_number(*scale);
        if (options.compute_scale < 0) refuse_range(*scale, true, "0");
    }
    if (const Node* limit = keys.find("eager_limit")) options.eager_limit = read_size(*limit);
    if (const Node* flops = keys.find("flops")) options.flops = read_positive_number(*flops);
    if (const Node* rate = keys.find("memory_bandwidth")) options.memory_bandwidth = read_positive_rate(*rate);
    if (Node* dimensions = keys.find("dimensions")) {
        for (const Node& size : dimensions->items())
            options.dimensions.push_back(static_cast<std::uint32_t>(read_count(size, 1, max_schedule_ranks)));
    }
    return options;
}

models::ImportedSchedule import_files(Node& path, Entry& entry) {
    Inputs& inputs = entry.context.inputs;
    ScheduleOptions options = read_options(entry.keys);
    const std::vector<std::string> all_endings = inputs.endings_of(path);
    std::vector<std::string> endings = endings_of_ranks(path, all_endings);
    const bool is_chakra = !endings.empty();
    std::vector<ScheduleFile> files;
    if (is_chakra) {
        const bool has_groups = std::ranges::count(all_endings, groups_ending) > 0;
        if (has_groups) endings.emplace_back(groups_ending);
        for (const Inputs::File& file : inputs.open_family(path, endings, {"", groups_ending}, max_trace_bytes))
            files.push_back({file.path, file.bytes});
        if (has_groups) {
            options.groups = files.back();
            files.pop_back();
        }
    } else if (path.text.ends_with(".et") || path.text.ends_with(".et.gz")) {
        path.refuse("is one file of a Chakra trace; call them PREFIX.0.et, PREFIX.1.et and so on, and give the PREFIX");
    } else {
        const Inputs::File file = inputs.open(path);
        files.push_back({file.path, file.bytes});
    }
    if (Node* groups = entry.keys.find("groups")) {
        const Inputs::File file = inputs.open(*groups);
        options.groups = {file.path, file.bytes};
    }
    std::vector<std::string>& warnings = entry.context.scenario.warnings;
    return is_chakra ? import_chakra(files, options, warnings) : import_schedule(files[0], options, warnings);
}

}  // namespace

std::shared_ptr<const models::ImportedSchedule> read_schedule(Node& path, Entry& entry) {
    try {
        return std::make_shared<models::ImportedSchedule>(import_files(path, entry));
    } catch (const models::KeyError& error) {
        refuse_key(entry.keys, error);
    }
}

}  // namespace fmsim::scenarios
