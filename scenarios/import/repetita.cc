// REPETITA's graphs: a table of nodes, and one of directed edges between their positions.
#include <fmt/format.h>

#include "scenarios/import/graph_builder.h"
#include "scenarios/import/limits.h"
#include "scenarios/import/line_reader.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

using namespace std::chrono_literals;

/// Reads a table's count and its header.
std::uint64_t open_table(LineReader& words, std::string_view name, std::string_view header, std::uint64_t limit) {
    words.next();
    if (equal_ignoring_case(words[0], "DEMANDS")) words.refuse("these are REPETITA's demands; name the .graph file");
    words.expect(words.size() == 2 && equal_ignoring_case(words[0], name), fmt::format("{} N", name));
    const std::uint64_t count = words.count(1, name, limit);
    words.next();
    words.expect(equal_ignoring_case(words[0], "label"), header);
    return count;
}

/// The graphs that REPETITA took over from DEFO count milliseconds, and have no real coordinates. Their edges are
/// labelled Link_0, Link_1 and so on, where its own have edge_0. `words` is before the first edge.
bool is_from_defo(LineReader words) {
    constexpr double longest_plausible_ms = 1000;
    while (words.next()) {
        if (!words[0].starts_with("Link_") || to_number(words[5]) >= longest_plausible_ms) return false;
    }
    return true;
}

}  // namespace

ImportedGraph read_repetita(const GraphFile& file) {
    constexpr std::string_view node_form = "label x y", edge_form = "label src dest weight bw delay";
    GraphBuilder builder(file);
    LineReader words(file.path, file.text);
    const std::uint64_t nodes = open_table(words, "NODES", node_form, max_imported_nodes);
    for (std::uint64_t index = 0; index < nodes; ++index) {
        words.next_of(index, nodes, "node");
        words.expect(words.size() == 3, node_form);
        const std::uint32_t node = builder.declare_node(std::to_string(index), words.line(), std::string(words[0]));
        const double x = words.parse(1, "x", parse_number), y = words.parse(2, "y", parse_number);
        if (x != 0 || y != 0) builder.node(node).place = place_at(y, x);
    }

    const std::uint64_t edges = open_table(words, "EDGES", edge_form, max_imported_links);
    const bool from_defo = is_from_defo(words);
    for (std::uint32_t node = 0; from_defo && node < nodes; ++node) builder.node(node).place.reset();
    const auto end = [&](std::size_t word) {
        return builder.declared_node(std::to_string(words.count(word, "a node's position")), words.line());
    };
    for (std::uint64_t index = 0; index < edges; ++index) {
        words.next_of(index, edges, "edge");
        words.expect(words.size() == 6, edge_form);
        ImportedLink link{end(1), end(2)};
        link.weight = words.parse(3, "the weight", parse_number);
        link.rate = builder.read_rate(words[4], {1000}, "bw", words.line());
        link.delay = builder.read_delay(words[5], from_defo ? 1ms : 1us, "the delay", words.line());
        builder.add_direction(std::move(link), words.line());
    }
    words.skip_rest(edges, "edge", builder.warnings());
    return builder.finish();
}

}  // namespace fmsim::scenarios
