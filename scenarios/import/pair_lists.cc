// The formats whose nodes are the numbers that their links name: Orbis, CAIDA, and lists below their counts.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "scenarios/import/ambiguous_input.h"
#include "scenarios/import/graph_builder.h"
#include "scenarios/import/limits.h"
#include "scenarios/import/line_reader.h"

namespace fmsim::scenarios {
namespace {

using Pair = std::array<std::uint64_t, 2>;

Pair pair_at(const LineReader& words) { return {words.count(0, "a node's id"), words.count(1, "a node's id")}; }

ImportedLink between_mentioned(GraphBuilder& builder, const LineReader& words) {
    const auto [a, b] = pair_at(words);
    return {builder.mention_node(std::to_string(a), words.line()),
            builder.mention_node(std::to_string(b), words.line())};
}

/// What the counts above a list of pairs would have to agree with.
class PairCounts {
public:
    /// Reads from the present line to the end.
    explicit PairCounts(LineReader words) {
        for (bool more = words.size() > 0; more; more = words.next()) {
            words.expect(words.size() >= 2, "a b");
            const auto [a, b] = pair_at(words);
            ids_.insert(ids_.end(), {a, b});
            ascending_ += a < b;
            descending_ += a > b;
        }
        rows_ = ids_.size() / 2;
        std::ranges::sort(ids_);
        ids_.erase(std::unique(ids_.begin(), ids_.end()), ids_.end());
    }

    std::uint64_t rows() const { return rows_; }
    std::uint64_t nodes() const { return ids_.size(); }
    bool has(std::uint64_t id) const { return std::ranges::binary_search(ids_, id); }
    bool all_descend() const { return rows_ > 1 && descending_ == rows_; }
    /// Once each, or once in each direction.
    bool lists(std::uint64_t links) const { return links == rows_ || (links == ascending_ && links == descending_); }
    /// Whether so many nodes, numbered from 0 or from 1, include all that are named.
    bool fits(std::uint64_t nodes) const {
        return ids_.empty() || ids_.back() < nodes || (ids_.back() == nodes && !has(0));
    }

private:
    std::vector<std::uint64_t> ids_;
    std::uint64_t rows_ = 0;
    std::uint64_t ascending_ = 0;
    std::uint64_t descending_ = 0;
};

}  // namespace

bool first_pair_counts(const std::string& file, std::string_view text) {
    LineReader words(file, text);
    words.next();
    const auto [first, second] = pair_at(words);
    const std::size_t line = words.line();
    if (!words.next()) return false;
    const PairCounts rest(words);
    const bool fits = rest.fits(first);
    if (rest.lists(second) && first == rest.nodes()) {
        const bool like_a_link = rest.has(first) ? rest.has(second) || !fits : rest.all_descend() && rest.has(second);
        if (!like_a_link || first == second) return true;
    } else {
        const bool with_unlinked_nodes = rest.lists(second) && fits;
        const bool links_first = rest.lists(first) && second == rest.nodes() && rest.fits(second);
        const bool cut_short =
            fits && second > rest.rows() && !rest.has(first) && rest.fits(second) && !rest.has(second);
        if (!with_unlinked_nodes && !links_first && !cut_short) return false;
    }
    throw AmbiguousInput({file, line},
                         fmt::format("\"{} {}\" could be a link, or could count the nodes and links of the {} below; "
                                     "write format: orbis for a link, or format: counted-list for counts",
                                     first, second, counted(rest.rows(), "line")),
                         "format");
}

ImportedGraph read_orbis(const GraphFile& file) {
    GraphBuilder builder(file);
    for (LineReader words(file.path, file.text); words.next();) {
        words.expect(words.size() == 2, "a b");
        builder.add_direction(between_mentioned(builder, words), words.line());
    }
    return builder.finish();
}

ImportedGraph read_counted_list(const GraphFile& file) {
    LineReader words(file.path, file.text);
    words.next();
    words.expect(words.size() == 1 || words.size() == 2, "nodes links");
    const Location header{file.path, words.line()};
    std::vector<std::uint64_t> counts;
    do {
        for (std::size_t i = 0; i < words.size(); ++i)
            counts.push_back(words.count(i, "the count", max_imported_links));
    } while (words.next() && counts.size() + words.size() == 2);

    const PairCounts rest(words);
    if (counts.size() == 2 && !rest.lists(counts[1]) && rest.lists(counts[0])) std::swap(counts[0], counts[1]);
    const std::uint64_t nodes = counts.size() == 2 ? counts[0] : rest.nodes();
    const bool links_agree = rest.lists(counts.back()) || (counts.size() == 1 && counts[0] == rest.nodes());
    if (!links_agree || (nodes != rest.nodes() && !rest.fits(nodes))) {
        throw InputError(header, fmt::format("the counts do not fit the file, which lists {} among {}",
                                             counted(rest.rows(), "link"), counted(rest.nodes(), "node")));
    }
    if (nodes > max_imported_nodes) refuse_too_many(header, "nodes", max_imported_nodes);

    GraphBuilder builder(file);
    const bool has_weights = words.size() == 3;
    for (bool more = words.size() > 0; more; more = words.next()) {
        words.expect(words.size() == (has_weights ? 3 : 2), has_weights ? "a b weight" : "a b");
        ImportedLink link = between_mentioned(builder, words);
        if (has_weights) link.weight = words.parse(2, "the weight", parse_number);
        builder.add_direction(std::move(link), words.line());
    }
    if (nodes > rest.nodes()) {
        const std::uint64_t lowest = rest.has(nodes);
        for (std::uint64_t id = lowest; id < lowest + nodes; ++id)
            builder.mention_node(std::to_string(id), header.line);
    }
    return builder.finish();
}

ImportedGraph read_caida(const GraphFile& file) {
    GraphBuilder builder(file);
    for (LineReader words(file.path, file.text, "|"); words.next();) {
        words.expect(words.size() == 3 || words.size() == 4, "as1|as2|relation");
        const std::string_view relation = words[2];
        if (relation != "-1" && relation != "0" && relation != "1" && relation != "2") {
            words.refuse(ValueError("is not -1, 0, 1 or 2").cause("the relation", relation));
        }
        builder.add_direction(between_mentioned(builder, words), words.line());
    }
    return builder.finish();
}

}  // namespace fmsim::scenarios
