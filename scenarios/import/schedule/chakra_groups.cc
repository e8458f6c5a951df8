#include "scenarios/import/schedule/chakra_groups.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "scenarios/text/files.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

using nlohmann::json;

/// Throws a std::invalid_argument with a predicate about the group.
std::vector<std::uint32_t> read_ranks(const json& list, std::uint32_t count) {
    if (!list.is_array()) throw std::invalid_argument("is not a list of ranks");
    std::vector<std::uint32_t> ranks;
    for (const json& item : list) {
        if (!item.is_number_unsigned()) throw std::invalid_argument("is not a list of ranks");
        if (item.get<std::uint64_t>() >= count) {
            throw std::invalid_argument(fmt::format("has rank {}, but the trace's last file is that of rank {}",
                                                    item.get<std::uint64_t>(), count - 1));
        }
        ranks.push_back(item.get<std::uint32_t>());
    }
    std::vector<std::uint32_t> sorted = ranks;
    std::ranges::sort(sorted);
    if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end())
        throw std::invalid_argument(fmt::format("has rank {} twice", *twice));
    return ranks;
}

json parse_groups(const ScheduleFile& file) {
    constexpr std::string_view form = R"(groups look like {"1": [0, 1], "2": [2, 3]})";
    const std::string_view text = plain_text(file.path, file.bytes);
    try {
        json groups = json::parse(text);
        if (groups.is_object()) return groups;
    } catch (const json::parse_error& error) {
        throw InputError({file.path, 1 + count_line_ends(text.substr(0, error.byte - 1))},
                         fmt::format("this is not valid JSON; {}", form));
    } catch (const json::out_of_range&) {
        throw InputError({file.path}, "a number is out of range");
    }
    throw InputError({file.path, 1}, fmt::format("this is not a JSON object; {}", form));
}

}  // namespace

ChakraGroups::ChakraGroups(ScheduleBuilder& builder) : builder_(builder) {
    const ScheduleOptions& options = builder.options;
    double product = 1;
    for (const std::uint32_t size : options.dimensions) product *= size;
    if (!options.dimensions.empty() && product != builder.schedule.ranks) {
        throw models::KeyError("dimensions", fmt::format("multiply to {}, but the trace has {}", product,
                                                         counted(builder.schedule.ranks, "rank")));
    }
    if (!options.groups) return;
    const json groups = parse_groups(*options.groups);
    for (auto group = groups.begin(); group != groups.end(); ++group) {
        try {
            from_file_[group.key()] = add(group.key(), read_ranks(*group, builder.schedule.ranks));
        } catch (const std::invalid_argument& error) {
            throw InputError({options.groups->path},
                             fmt::format("the group {} {}", in_quotes(group.key()), error.what()));
        }
    }
}

std::uint32_t ChakraGroups::add(const std::string& name, Ranks ranks) {
    std::vector<models::RankGroups>& groups = builder_.schedule.groups;
    // Nodes without a name for their group mean the default one, which is called 0.
    const auto [known, is_new] = added_.try_emplace({name.empty() ? "0" : name, ranks}, groups.size());
    if (is_new) {
        using Kind = models::RankGroups::Kind;
        groups.push_back({ranks.empty() ? Kind::all : Kind::listed, ranks});
        std::ranges::sort(sorted_.emplace_back(std::move(ranks)));
    }
    return known->second;
}

void ChakraGroups::read_listed(const ChakraNode& node) {
    // Python has printed a list with one string: ['...'].
    if (node.input_values.size() < 4) return;
    const json list = json::parse(node.input_values.substr(2, node.input_values.size() - 4), nullptr, false);
    if (!list.is_array()) return;
    const std::uint32_t count = builder_.schedule.ranks;
    for (const json& group : list) {
        const auto name = group.find("pg_name"), ranks = group.find("ranks"), size = group.find("group_size");
        if (name == group.end() || ranks == group.end() || !(name->is_string() || name->is_number())) continue;
        const std::string text = name->is_string() ? name->get<std::string>() : name->dump();
        if (from_file_.contains(text)) continue;
        try {
            if (ranks->empty() && size != group.end() && size->is_number_unsigned() && *size != count) {
                throw std::invalid_argument(
                    fmt::format("has all {} ranks, but the trace has files for {}", size->get<std::uint64_t>(), count));
            }
            from_trace_[text] = add(text, read_ranks(*ranks, count));
        } catch (const std::invalid_argument& error) {
            throw std::invalid_argument(fmt::format("lists the group {}, which {}", in_quotes(text), error.what()));
        }
    }
}

void ChakraGroups::next_rank() {
    ++rank_;
    from_trace_.clear();
}

std::uint32_t ChakraGroups::find_named(const std::string& name) {
    for (const auto* source : {&from_file_, &from_trace_}) {
        const auto found = source->find(name);
        if (found == source->end()) continue;
        const Ranks& ranks = sorted_[found->second];
        if (!ranks.empty() && !std::ranges::binary_search(ranks, rank_))
            throw std::invalid_argument(fmt::format("is in the group {}, which lacks rank {}", in_quotes(name), rank_));
        return found->second;
    }
    if (name == "0") return add(name, {});
    const std::optional<ScheduleFile>& file = builder_.options.groups;
    throw std::invalid_argument(
        fmt::format("is in the group {}, {}", in_quotes(name),
                    file ? "which " + file->path + " does not list"
                         : "whose ranks the trace does not list; name a JSON file of them as groups"));
}

std::uint32_t ChakraGroups::find_in_dimensions(const std::vector<bool>& involved) {
    const std::vector<std::uint32_t>& sizes = builder_.options.dimensions;
    if (sizes.empty()) {
        throw std::invalid_argument(
            "is confined by involved_dim to some dimensions of ASTRA-sim's network; give its npus_count as dimensions");
    }
    // The ranks of the first dimension are adjacent.
    std::vector<std::pair<std::uint32_t, std::uint32_t>> strides_and_sizes;
    std::uint32_t lowest = rank_, stride = 1;
    for (std::size_t i = 0; i < sizes.size(); stride *= sizes[i++]) {
        if (i >= involved.size() || !involved[i]) continue;
        lowest -= rank_ / stride % sizes[i] * stride;
        strides_and_sizes.emplace_back(stride, sizes[i]);
    }
    const auto [known, is_new] = in_dimensions_.try_emplace({involved, lowest});
    if (!is_new) return known->second;
    Ranks ranks{lowest};
    for (const auto& [step, size] : strides_and_sizes) {
        const std::size_t inner = ranks.size();
        for (std::size_t i = inner; i < inner * size; ++i) ranks.push_back(ranks[i - inner] + step);
    }
    return known->second = add("", std::move(ranks));
}

std::uint32_t ChakraGroups::group_of(const ChakraNode& node) {
    if (!node.pg_name.empty()) return find_named(node.pg_name);
    const std::vector<bool>& involved = node.involved_dim;
    return std::find(involved.begin(), involved.end(), false) == involved.end() ? add("", {})
                                                                                : find_in_dimensions(involved);
}

}  // namespace fmsim::scenarios
