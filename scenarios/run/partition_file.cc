#include "scenarios/run/partition_file.h"

#include <fmsim/fm/endpoint.h>
#include <fmt/format.h>

#include <algorithm>

#include "scenarios/text/csv.h"
#include "scenarios/text/strings.h"
#include "scenarios/text/units.h"

namespace fmsim::scenarios {
namespace {

std::int32_t parse_rank(std::string_view text) {
    const std::uint64_t rank = parse_count(text);
    if (rank >= fm::max_ranks) throw ValueError(fmt::format("is above the highest, {}", fm::max_ranks - 1));
    return static_cast<std::int32_t>(rank);
}

}  // namespace

PartitionFile::PartitionFile(std::string file, std::string_view text) : file_(std::move(file)) {
    const CsvReader::Names node_names{"node", "name"};
    const CsvReader::Names rank_names{"rank"};
    CsvReader rows(file_, text, {node_names, rank_names}, CsvReader::Header::optional);
    const std::size_t node_column = rows.find_column(node_names).value();
    const std::size_t rank_column = rows.find_column(rank_names).value();
    while (rows.next_row()) {
        // A comment with one comma has the width of a row.
        if (rows.cell(0).starts_with('#') && !std::ranges::all_of(rows.cell(rank_column), is_digit)) continue;
        const std::int32_t rank = rows.parse(rank_column, parse_rank);
        const std::string_view name = rows.cell(node_column);
        if (const auto [first, is_new] = names_.add(name); !is_new) {
            throw InputError(rows.where(), fmt::format("the node {} has a rank already, from line {}", in_quotes(name),
                                                       rows_[first].line));
        }
        rows_.push_back({rows.line(), rank});
        ranks_ = std::max(ranks_, rank + 1);
    }
    if (rows_.empty()) throw InputError({file_, 1}, "the partition is empty; write a row of node,rank for each node");
}

std::vector<std::int32_t> PartitionFile::owners(const Names& nodes, std::span<const sim::Channel> links,
                                                int ranks) const {
    std::vector<std::uint32_t> row_of(nodes.size());
    std::vector<bool> is_known(rows_.size());
    std::vector<std::uint32_t> missing;
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
        if (const auto row = names_.find(nodes[node])) {
            row_of[node] = *row;
            is_known[*row] = true;
        } else {
            missing.push_back(node);
        }
    }
    for (std::uint32_t row = 0; row < rows_.size(); ++row) {
        if (!is_known[row]) refuse_unknown(row, nodes);
        if (rows_[row].rank < ranks) continue;
        throw InputError({file_, rows_[row].line},
                         fmt::format("the node {} has rank {}, but the job has {}, counted from 0; the file needs {}",
                                     in_quotes(names_.names()[row]), rows_[row].rank, counted(ranks, "rank"), ranks_));
    }
    if (!missing.empty()) {
        const std::string more = missing.size() > 1 ? " and " + counted(missing.size() - 1, "other") : "";
        throw InputError({file_, rows_.back().line},
                         fmt::format("the partition ends without a rank for the node {}{}; every node needs one",
                                     in_quotes(nodes[missing.front()]), more));
    }
    for (const sim::Channel& link : links) {
        if (link.delay > sim::Time{0}) continue;
        const auto [earlier, later] = std::minmax(row_of[link.a], row_of[link.b]);
        if (rows_[earlier].rank == rows_[later].rank) continue;
        throw InputError({file_, rows_[later].line},
                         fmt::format("a link of zero delay joins {} on rank {} to {} on rank {} (line {}); give both "
                                     "one rank, or the link a delay",
                                     in_quotes(names_.names()[later]), rows_[later].rank,
                                     in_quotes(names_.names()[earlier]), rows_[earlier].rank, rows_[earlier].line));
    }
    std::vector<std::int32_t> owners(nodes.size());
    std::ranges::transform(row_of, owners.begin(), [&](std::uint32_t row) { return rows_[row].rank; });
    return owners;
}

void PartitionFile::require_together(std::string_view gpu, std::string_view nvswitch) const {
    const auto one = names_.find(gpu), other = names_.find(nvswitch);
    if (!one || !other || rows_[*one].rank == rows_[*other].rank) return;
    throw InputError(
        {file_, rows_[*one].line},
        fmt::format("the GPU {} has rank {}, and its server's {} has rank {} (line {}); give all of a server one rank",
                    in_quotes(gpu), rows_[*one].rank, in_quotes(nvswitch), rows_[*other].rank, rows_[*other].line));
}

void PartitionFile::refuse_unknown(std::uint32_t row, const Names& nodes) const {
    std::vector<std::string_view> unlisted;
    for (std::uint32_t node = 0; node < nodes.size(); ++node)
        if (!names_.find(nodes[node])) unlisted.push_back(nodes[node]);
    const std::string_view name = names_.names()[row];
    throw InputError({file_, rows_[row].line},
                     fmt::format("the scenario has no node {}{}", in_quotes(name), did_you_mean(name, unlisted)));
}

std::string partition_text(const Names& nodes, std::span<const std::int32_t> owners) {
    std::string text = "node,rank\n";
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
        append_csv_text(text, nodes[node]);
        fmt::format_to(std::back_inserter(text), ",{}\n", owners[node]);
    }
    return text;
}

}  // namespace fmsim::scenarios
