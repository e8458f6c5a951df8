#include "scenarios/load/migrate_inputs.h"

#include <fmt/format.h>

#include <array>

#include "models/program/arrivals.h"
#include "scenarios/import/ambiguous_input.h"
#include "scenarios/import/line_reader.h"
#include "scenarios/import/size_cdf.h"
#include "scenarios/load/imported_topology.h"
#include "scenarios/load/program_entry.h"
#include "scenarios/load/trace_entry.h"
#include "scenarios/text/files.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

/// Leaves the path as it is, for the load to open.
Inputs::File open(Inputs& inputs, Node path) { return inputs.open(path); }

/// Calls `read` until no ambiguity stops it, each time giving the key that settles it the value of `meaning`.
template <typename Read, typename Meaning>
void settle(Node& keys, Read read, Meaning meaning) {
    for (;;) {
        try {
            read();
            return;
        } catch (const AmbiguousInput& doubt) {
            const auto [key, value] = meaning(doubt);
            if (keys.find(key)) return;
            keys.fill(key, value);
        }
    }
}

using Setting = std::pair<std::string, std::string>;

GraphOptions stored_options(Node& topology) {
    GraphOptions options = read_graph_options(topology);
    options.ignore_unclear_rates = true;  // As the stored defaults have a rate.
    return options;
}

/// 0.1.1 took delays from `latency` and `delay` alone.
std::string delay_attribute_of(const Inputs::File& file, GraphOptions options) {
    options.delay_unit = Time(1);
    options.directed = false;
    for (const char* attribute : {"latency", "delay"}) {
        options.delay_attribute = attribute;
        try {
            import_graph(file.path, file.bytes, options);
            return attribute;
        } catch (const InputError&) {
            continue;
        }
    }
    return "none";
}

bool mentions(const Node& node, std::string_view name, const Words& keys) {
    const Node* owner = &node;
    while (owner->parent && owner->parent->is_list()) owner = owner->parent;
    return (node.is(name) && std::ranges::count(keys, owner->key) > 0) ||
           std::ranges::any_of(node.children, [&](const Node& child) { return mentions(child, name, keys); });
}

/// 0.1.1 took a first line of counts for a link. A scenario that names a node of that link, or needs it for its number
/// of hosts, has no meaning without it.
void keep_count_line_if_used(Node& root, Node& topology, const Inputs::File& file, const ImportedGraph& graph) {
    LineReader words(file.path, plain_text(file.path, file.bytes));
    if (topology.find("format") || !words.next() || words.size() != 2 || !is_digits(words[0]) || !is_digits(words[1]))
        return;
    const std::string_view first = words[0], second = words[1];
    if (!words.next() || words.size() != 2) return;
    const Words keys{"from",    "to",        "senders", "hosts", "between", "link_down",
                     "link_up", "node_down", "node_up", "links", "pcap"};
    for (const std::string_view count : {first, second}) {
        const bool is_node = std::ranges::count(graph.nodes, count, &ImportedNode::name) > 0;
        if (!is_node && (mentions(root, count, keys) || mentions(root, std::to_string(graph.nodes.size() + 1), keys)))
            topology.fill("format", "orbis");
    }
}

/// To 0.1.1 an NVSwitch was a switch like any other. It stays one where the scenario may do to it what only those
/// allow.
void keep_nvswitches_if_used(Node& root, Node& topology, const ImportedGraph& graph) {
    const auto fails_nodes = [](Node& event) {
        return event.is_map() && (event.find("node_down") || event.find("node_up"));
    };
    Node* events = root.find("events");
    const bool may_fail = events && std::ranges::any_of(events->children, fails_nodes);
    const Words keys{"from", "to", "between", "link_down", "link_up", "pcap"};
    for (const ImportedNode& node : graph.nodes) {
        if (node.kind != ImportedNode::Kind::nvswitch || !(may_fail || mentions(root, node.name, keys))) continue;
        topology.fill("nvswitches", "false");
        return;
    }
}

void migrate_topology(Node& root, Node& topology, Inputs& inputs) {
    const Inputs::File file = open(inputs, topology.at("file"));
    const auto read = [&] {
        const ImportedGraph graph = import_graph(file.path, file.bytes, stored_options(topology));
        keep_count_line_if_used(root, topology, file, graph);
        keep_nvswitches_if_used(root, topology, graph);
    };
    settle(topology, read, [&](const AmbiguousInput& doubt) -> Setting {
        if (doubt.key == "format") return {"format", "orbis"};
        if (doubt.key == "directed" || doubt.key == "nvswitches") return {doubt.key, "false"};
        if (doubt.key == "delay_unit" && equal_ignoring_case(doubt.attribute, "delay")) return {"delay_unit", "1ms"};
        if (doubt.key == "delay_unit" && equal_ignoring_case(doubt.attribute, "latency")) {
            const bool is_graphml = trimmed(without_byte_order_mark(file.bytes)).starts_with('<');
            return {"delay_unit", is_graphml ? "1ms" : "1s"};
        }
        return {"delay_attribute", delay_attribute_of(file, stored_options(topology))};
    });
}

void migrate_load(Node& load) {
    const std::optional<double> number = to_number(load.text);
    if (!number || *number < models::Arrivals::doubtful_load) return;
    // Moving the decimal point keeps the very value, on which an unnamed entry's random choices depend.
    const std::string text = format_number(*number);
    const std::size_t point = std::min(text.find('.'), text.size());
    std::string fraction = text.substr(std::min(point + 1, text.size()));
    fraction.resize(std::max<std::size_t>(fraction.size(), 2), '0');
    if (fraction.size() > 2) fraction.insert(2, ".");
    load.text = text.substr(0, point) + fraction + '%';
}

void migrate_sizes(Node& entry, Inputs& inputs) {
    const Inputs::File file = open(inputs, entry.at("sizes"));
    settle(
        entry, [&] { import_size_cdf(file.path, file.bytes, read_cdf_options(entry)); },
        [](const AmbiguousInput& doubt) {
            return Setting{doubt.key, doubt.key == "discrete" ? "false" : "1B"};
        });
}

/// The matrix without the signals of the flows on `lines`.
std::string without_signals(std::string_view matrix, const std::vector<std::uint32_t>& lines) {
    std::string text(matrix);
    for (LineReader words("", matrix); words.next();) {
        if (!std::ranges::binary_search(lines, words.line())) continue;
        for (std::size_t key = 1; key + 1 < words.size(); key += 2) {
            if (!lower_case(words[key]).ends_with("_done_trigger")) continue;
            for (const std::string_view word : {words[key], words[key + 1]})
                text.replace(word.data() - matrix.data(), word.size(), word.size(), ' ');
        }
    }
    return text;
}

void migrate_trace(Node& entry, Inputs& inputs) {
    const Inputs::File file = open(inputs, entry.at("file"));
    const Node* time_unit = entry.find("time_unit");
    const bool has_stored_unit = time_unit && !time_unit->overridden;
    if (!has_stored_unit && !contains(lower_case(file.bytes), "_done_trigger")) return;
    try {
        import_trace(file.path, file.bytes, read_trace_options(entry));
    } catch (const AmbiguousInput&) {
        // The unit of the starts' column counted.
        entry.erase("time_unit");
    } catch (const TriggerCycle& cycle) {
        // Flows behind a cycle never started, and so never gave their signals. Without those it is no cycle.
        inputs.replace(file, without_signals(plain_text(file.path, file.bytes), cycle.lines));
    }
}

}  // namespace

void migrate_inputs(Node& root, Inputs& inputs) {
    // What `--set` gives is new, and gets today's checks.
    const auto stored = [](Node& map, std::string_view key) {
        Node* node = map.find(key);
        return node && !node->overridden ? node : nullptr;
    };
    if (Node& topology = root.at("topology"); stored(topology, "file")) migrate_topology(root, topology, inputs);
    Node* traffic = root.find("traffic");
    if (!traffic) return;
    for (Node& entry : traffic->items()) {
        if (Node* load = stored(entry, "load")) migrate_load(*load);
        if (const Node* sizes = stored(entry, "sizes"); sizes && !names_a_size(sizes->scalar()))
            migrate_sizes(entry, inputs);
        if (stored(entry, "file")) migrate_trace(entry, inputs);
    }
}

}  // namespace fmsim::scenarios
