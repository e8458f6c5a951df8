// Rocketfuel's maps of ISPs. Both formats list each direction of a link.
#include <filesystem>

#include "scenarios/import/graph_builder.h"
#include "scenarios/import/graph_formats.h"
#include "scenarios/import/line_reader.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

using namespace std::chrono_literals;

ImportedGraph read_values(const GraphFile& file, bool latencies) {
    GraphBuilder builder(file);
    for (LineReader words(file.path, file.text); words.next();) {
        words.expect(words.size() == 3, latencies ? "from to latency" : "from to weight");
        ImportedLink link{builder.mention_node(words[0], words.line()), builder.mention_node(words[1], words.line())};
        if (latencies) {
            link.delay = builder.read_delay(words[2], 1ms, "the latency", words.line());
        } else {
            link.weight = words.parse(2, "the weight", parse_number);
        }
        builder.add_direction(std::move(link), words.line());
    }
    return builder.finish();
}

bool is_external(const LineReader& words) { return words[0].starts_with('-') && is_digits(words[0].substr(1)); }

/// Calls `visit` with the id of each neighbour inside the ISP.
template <typename Visitor>
void for_each_neighbour(const LineReader& words, Visitor visit) {
    constexpr std::string_view form = "uid @place (degree) -> <uid>... =name rN";
    const std::string_view radius = words[words.size() - 1];
    words.expect(
        is_digits(words[0]) && words[1].starts_with('@') && radius.starts_with('r') && is_digits(radius.substr(1)),
        form);
    std::size_t index = 2;
    while (index < words.size() && words[index] != "->") ++index;
    for (++index; !words[index].starts_with('='); ++index) {
        const std::string_view word = words[index];
        if (word.starts_with("{-") && word.ends_with('}')) continue;
        words.expect(word.starts_with('<') && word.ends_with('>') && is_digits(word.substr(1, word.size() - 2)), form);
        visit(word.substr(1, word.size() - 2));
    }
}

}  // namespace

ImportedGraph read_rocketfuel_latencies(const GraphFile& file) { return read_values(file, true); }

ImportedGraph read_rocketfuel_weights(const GraphFile& file) {
    const std::string name = lower_case(std::filesystem::path(file.path).filename().string());
    const bool says_weights = contains(name, "weight");
    const bool latencies = contains(name, "latenc") || (!says_weights && file.options.delay_unit != Time{});
    ImportedGraph graph = read_values(file, latencies);
    if (!latencies && !says_weights) {
        graph.warnings.push_back(located(
            {file.path},
            "took the third column for weights; if it has latencies in ms, write format: rocketfuel-latencies"));
    }
    return graph;
}

ImportedGraph read_rocketfuel_cch(const GraphFile& file) {
    GraphBuilder builder(file);
    Tally externals;
    // Routers name their neighbours before those have had their own lines.
    for (LineReader words(file.path, file.text); words.next();) {
        if (is_external(words)) {
            words.expect(words.size() >= 3 && words[1].starts_with('='), "-uid =address rN");
            externals.add(words.line());
        } else {
            for_each_neighbour(words, [](std::string_view) {});
            builder.declare_node(words[0], words.line());
        }
    }
    for (LineReader words(file.path, file.text); words.next();) {
        if (is_external(words)) continue;
        const std::uint32_t router = builder.declared_node(words[0], words.line());
        for_each_neighbour(words, [&](std::string_view id) {
            builder.add_direction({router, builder.declared_node(id, words.line())}, words.line());
        });
    }
    builder.warn(externals, "left out", "router", "outside the ISP");
    return builder.finish();
}

}  // namespace fmsim::scenarios
