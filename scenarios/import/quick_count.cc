#include "scenarios/import/quick_count.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "scenarios/import/limits.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

/// Counts the nodes and edges among the words that `word_at` finds at each `mark`.
template <typename WordAt>
GraphCounts count_elements(std::string_view text, char mark, WordAt word_at) {
    GraphCounts counts;
    for (std::size_t at = text.find(mark); at != text.npos; at = text.find(mark, at + 1)) {
        const std::string_view word = word_at(at);
        counts.nodes += word == "node";
        counts.links += word == "edge";
        if (counts.nodes > max_imported_nodes || counts.links > max_imported_links) break;
    }
    return counts;
}

/// Calls `visit` with each line that has a digit and is no comment, for as long as it returns true.
template <typename Visit>
void for_each_row(std::string_view text, Visit visit) {
    while (!text.empty()) {
        const std::string_view line = text.substr(0, text.find('\n'));
        const auto first = std::ranges::find_if(line, [](char c) { return is_digit(c) || c == '#'; });
        if (first != line.end() && *first != '#' && !visit(line)) return;
        text.remove_prefix(std::min(text.size(), line.size() + 1));
    }
}

/// The different names among each row's first two words, told apart by their hashes alone.
std::uint64_t count_link_ends(std::string_view text) {
    std::vector<std::size_t> hashes(std::bit_ceil(2 * std::size_t{max_imported_nodes}));
    std::uint64_t names = 0;
    const auto parts_words = [](char c) { return is_blank(c) || c == '|'; };
    for_each_row(text, [&](std::string_view line) {
        auto word_end = line.begin();
        for (int word = 0; word < 2; ++word) {
            const auto begin = std::find_if_not(word_end, line.end(), parts_words);
            word_end = std::find_if(begin, line.end(), parts_words);
            const std::size_t hash = std::hash<std::string_view>()({begin, word_end});
            std::size_t place = hash & (hashes.size() - 1);
            while (hashes[place] != 0 && hashes[place] != hash) place = (place + 1) & (hashes.size() - 1);
            names += hashes[place] != hash;
            hashes[place] = hash;
        }
        return names <= max_imported_nodes;
    });
    return names;
}

}  // namespace

std::uint64_t count_rows(std::string_view text, std::uint64_t limit) {
    std::uint64_t rows = 0;
    for_each_row(text, [&](std::string_view) { return ++rows <= limit; });
    return rows;
}

GraphCounts count_gml(std::string_view text) {
    return count_elements(text, '[', [&](std::size_t end) {
        while (end > 0 && is_blank(text[end - 1])) --end;
        std::size_t begin = end;
        while (begin > 0 && (is_letter(text[begin - 1]) || text[begin - 1] == '_')) --begin;
        return text.substr(begin, end - begin);
    });
}

GraphCounts count_graphml(std::string_view text) {
    return count_elements(text, '<', [&](std::size_t at) {
        std::size_t end = at + 1;
        while (end < text.size() && is_letter(text[end])) ++end;
        return text.substr(at + 1, end - at - 1);
    });
}

GraphCounts count_dot(std::string_view text) {
    GraphCounts counts;
    for (std::size_t at = text.find('-'); at != text.npos && counts.links <= max_imported_links;) {
        const std::size_t end = std::min(text.find_first_not_of("->", at), text.size());
        // A longer run is a rule in a comment.
        counts.links += end - at == 2;
        at = text.find('-', end);
    }
    return counts;
}

GraphCounts count_node_link(std::string_view text) {
    GraphCounts counts;
    constexpr std::string_view key = "\"target\"";
    for (std::size_t at = text.find(key); at != text.npos && counts.links <= max_imported_links; ++counts.links)
        at = text.find(key, at + 1);
    return counts;
}

GraphCounts count_rocketfuel_cch(std::string_view text) {
    // A router has an @ before its place, and a < before each neighbour.
    return {static_cast<std::uint64_t>(std::ranges::count(text, '@')),
            static_cast<std::uint64_t>(std::ranges::count(text, '<'))};
}

GraphCounts count_link_list(std::string_view text) {
    const std::uint64_t links = count_rows(text, max_imported_links);
    const bool nodes_in_doubt = 2 * links > max_imported_nodes && links <= max_imported_links;
    return {nodes_in_doubt ? count_link_ends(text) : 0, links};
}

}  // namespace fmsim::scenarios
