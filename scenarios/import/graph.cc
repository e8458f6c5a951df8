#include "scenarios/import/graph.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "scenarios/import/formats.h"
#include "scenarios/import/graph_formats.h"
#include "scenarios/import/limits.h"
#include "scenarios/import/line_reader.h"
#include "scenarios/import/quick_count.h"
#include "scenarios/text/files.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

struct Format {
    std::string_view name;
    ImportedGraph (*read)(const GraphFile& file);
    GraphCounts (*count)(std::string_view text) = nullptr;
    bool has_places = false;
};

constexpr std::array formats = std::to_array<Format>({
    {"gml", read_gml, count_gml, true},
    {"graphml", read_graphml, count_graphml, true},
    {"dot", read_dot, count_dot, true},
    {"node-link", read_node_link, count_node_link, true},
    {"sndlib", read_sndlib, nullptr, true},
    {"repetita", read_repetita, nullptr, true},
    {"htsim-topo", read_htsim_topo},
    {"rocketfuel-weights", read_rocketfuel_weights, count_link_list},
    {"rocketfuel-latencies", read_rocketfuel_latencies, count_link_list},
    {"rocketfuel-cch", read_rocketfuel_cch, count_rocketfuel_cch},
    {"brite", read_brite},
    {"inet", read_inet},
    {"orbis", read_orbis, count_link_list},
    {"counted-list", read_counted_list, count_link_list},
    {"caida", read_caida, count_link_list},
    {"rdma-topology", read_rdma_topology},
});

bool opens_gml_graph(std::string_view text) {
    for (std::size_t at = text.find("graph"); at != text.npos; at = text.find("graph", at + 1)) {
        const std::size_t next = text.find_first_not_of(" \t\r\n", at + 5);
        if (next != text.npos && text[next] == '[') return true;
    }
    return false;
}

/// Tells the formats apart whose first line is whole numbers, by the lengths of their first lines.
std::string_view recognise_numbers(LineReader& words, std::string_view text) {
    const std::size_t first = words.size();
    const std::optional<double> links = to_number(words[1]);
    words.next();
    const std::size_t second = words.size();
    if (first == 1) return "counted-list";
    if (first == 2 && second == 3) {
        // Inet has a row for each node too.
        return static_cast<double>(count_rows(text, max_imported_links) - 1) == links ? "counted-list" : "inet";
    }
    if (first == 2) return "orbis";
    words.next();
    return first == 3 && second == 3 && words.size() == 3 ? "rocketfuel-weights" : "rdma-topology";
}

/// SNDlib without its first line, REPETITA and htsim all begin with the word "nodes".
std::string_view recognise_keyword(LineReader words) {
    const std::string first = lower_case(words[0]);
    if (first == "?sndlib" || ((first == "nodes" || first == "meta") && words[1] == "(")) return "sndlib";
    if (!is_digits(words[1])) return "";
    if (first == "tiers" || first == "podsize") return "htsim-topo";
    if ((first != "nodes" && first != "demands") || !words.next()) return "";
    const std::string second = lower_case(words[0]);
    if (second == "tiers" || second == "podsize") return "htsim-topo";
    return second == "label" ? "repetita" : "";
}

std::string_view recognise(const std::string& file, std::string_view whole) {
    constexpr std::size_t longest_head = 4 << 20;
    const std::string_view text = whole.substr(0, longest_head);
    if (opens_dot_graph(text)) return "dot";
    LineReader words(file, text);
    if (!words.next()) words.refuse("the file has no nodes");
    const std::string first = lower_case(words[0]);
    if (first.starts_with('<'))
        return contains(text, "networkStructure") && !contains(text, "<graphml") ? "sndlib" : "graphml";
    if (first.starts_with('{')) return "node-link";
    if (const std::string_view format = recognise_keyword(words); !format.empty()) return format;
    if (first.starts_with("topology:")) return "brite";
    if (first == "graph" || first == "creator" || (is_letter(first[0]) && opens_gml_graph(text))) return "gml";
    if (is_digit(first[0]) && contains(words.text(), "|")) return "caida";
    if (words[1].starts_with('@') || (first.starts_with('-') && words[1].starts_with('='))) return "rocketfuel-cch";
    if (is_digits(first) && (words.size() < 2 || is_digits(words[1])) && (words.size() < 3 || is_digits(words[2])))
        return recognise_numbers(words, whole);
    if (words.size() == 3 && to_number(words[2])) return "rocketfuel-weights";
    words.refuse(fmt::format("cannot tell the format from {}; give format: as one of {}",
                             in_quotes(trimmed(words.text())), fmt::join(graph_formats(), ", ")));
}

}  // namespace

std::vector<std::string_view> graph_formats() { return format_names(formats); }

ImportedGraph import_graph(const std::string& file, std::string_view text, const GraphOptions& options) {
    text = plain_text(file, text);
    const Format& known = find_format(formats, options.format.empty() ? recognise(file, text) : options.format, file);
    const GraphCounts counts = known.count ? known.count(text) : GraphCounts{};
    if (counts.nodes > max_imported_nodes) refuse_too_many({file}, "nodes", max_imported_nodes);
    if (counts.links > max_imported_links) refuse_too_many({file}, "links", max_imported_links);
    // This takes the whole file, so it comes after the limits.
    const bool has_counts = options.format.empty() && known.name == "orbis" && first_pair_counts(file, text);
    return (has_counts ? read_counted_list : known.read)({file, text, options});
}

std::map<std::string, Place> import_places(const std::string& file, std::string_view text, const std::string& format) {
    if (!find_format(formats, format.empty() ? recognise(file, plain_text(file, text)) : format, file).has_places)
        return {};
    const ImportedGraph graph = import_graph(
        file, text, {.format = format, .ignore_unclear_rates = true, .delay_attribute = "none", .directed = false});
    std::map<std::string, Place> places;
    const auto add = [&](const std::string& name, const ImportedNode& node) {
        if (node.place) places.emplace(name, *node.place);
    };
    for (const ImportedNode& node : graph.nodes) add(node.name, node);
    for (const auto& [id, node] : graph.ids) add(id, graph.nodes[node]);
    return places;
}

}  // namespace fmsim::scenarios
