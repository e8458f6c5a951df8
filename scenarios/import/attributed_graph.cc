#include "scenarios/import/attributed_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <pugixml.hpp>

#include "scenarios/import/geography.h"
#include "scenarios/import/graph_builder.h"
#include "scenarios/import/link_attributes.h"
#include "scenarios/text/input_error.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

using namespace std::chrono_literals;
using Attribute = AttributedGraph::Attribute;
using Element = AttributedGraph::Element;
using Keys = AttributedGraph::Keys;

/// The character of an entity such as `amp` or `#233`, or 0.
wchar_t entity_character(std::string_view name) {
    for (const auto& [known, c] : {std::pair{"amp", '&'}, {"quot", '"'}, {"apos", '\''}, {"lt", '<'}, {"gt", '>'}}) {
        if (name == known) return c;
    }
    if (!name.starts_with('#')) return 0;
    const bool hexadecimal = name.starts_with("#x");
    name.remove_prefix(hexadecimal ? 2 : 1);
    std::uint32_t code = 0;
    const char* end = std::from_chars(name.data(), name.data() + name.size(), code, hexadecimal ? 16 : 10).ptr;
    const bool is_character = code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    return end == name.data() + name.size() && is_character ? static_cast<wchar_t>(code) : 0;
}

/// A label on one line and with its entities decoded. GraphML needs that too, as some writers escape twice.
std::string name_from(std::string_view label) {
    constexpr std::size_t longest_entity = 10;
    std::string name;
    for (std::size_t i = 0; i < label.size(); ++i) {
        const std::size_t end = label[i] == '&' ? label.substr(i, longest_entity).find(';') : label.npos;
        if (const wchar_t c = end == label.npos ? 0 : entity_character(label.substr(i + 1, end - 1))) {
            name += pugi::as_utf8(std::wstring(1, c));
            i += end;
        } else if (label[i] != '\r') {
            name += label[i];
        }
    }
    std::ranges::replace_if(
        name, [](char c) { return static_cast<unsigned char>(c) < 0x20; }, ' ');
    return std::string(trimmed(name));
}

bool has_any(const Element& element, Keys keys) { return element.find(keys) != nullptr; }

/// What bare numbers count in the files of programs that can be told by their attributes.
BareUnits units_by_origin(const AttributedGraph& graph) {
    const auto any = [](const std::vector<Element>& elements, Keys keys) {
        return std::ranges::any_of(elements, [&](const Element& element) { return has_any(element, keys); });
    };
    // Shadow, then its first format, then the fs simulator.
    if (any(graph.nodes, {"host_bandwidth_up", "host_bandwidth_down"})) return {.latency = 1s};
    if (any(graph.nodes, {"bandwidthup", "bandwidthdown"}) || any(graph.edges, {"packetloss"})) return {.latency = 1ms};
    if (any(graph.nodes, {"ipdests", "autoack"}) || has_any(graph.whole, {"flowexport"}))
        return {.rate = {1}, .delay = 1s};
    // The generator of 5G networks that writes through igraph states the units of all but its delays.
    if (any(graph.edges, {"bandwidthUnits"}) && any(graph.edges, {"distanceUnits"})) return {.delay = 1ms};
    return {};
}

class Interpreter {
public:
    Interpreter(const GraphFile& file, const AttributedGraph& graph)
        : file_(file.path), graph_(graph), builder_(file), links_(file, graph, units_by_origin(graph), builder_) {}

    ImportedGraph run() {
        for (const Element& node : graph_.nodes) add_node(node);
        tell_hosts_from_switches("type");
        tell_hosts_from_switches("function");
        if (graph_.whole.text_of({"multigraph"}) == "1") builder_.expect_parallel_links();
        for (const Element& edge : graph_.edges) add_edge(edge);
        for (std::uint32_t node = 0; node < access_.size(); ++node) {
            if (access_[node].edges < 2) continue;
            builder_.node(node).upload = access_[node].up.value_or(BitRate{});
            builder_.node(node).download = access_[node].down.value_or(BitRate{});
        }
        builder_.warn(off_the_globe_, "ignored the coordinates of", "node", "where they are not degrees");
        builder_.warn(jitters_, "ignored the jitter of", "link", "as delays are constant");
        return builder_.finish();
    }

private:
    /// Shadow gives rates to nodes.
    struct Access {
        std::optional<BitRate> up;
        std::optional<BitRate> down;
        std::uint32_t edges = 0;  ///< Those that take their rates from here.
    };

    /// `parser` of the first of `keys` that has a value.
    template <typename Parser>
    std::optional<double> read(const Element& element, Keys keys, Parser parser) const {
        const Attribute* found = element.find_number(keys);
        if (!found) return std::nullopt;
        try {
            return parser(found->value);
        } catch (const ValueError& error) {
            throw InputError({file_, found->line}, error.cause(found->key, trimmed(found->value)));
        }
    }

    void add_node(const Element& node) {
        const std::uint32_t index =
            builder_.declare_node(node.text_of({"id"}), node.line, name_from(node.text_of({"label", "name"})));
        builder_.node(index).place = place_of(node);
        access_.push_back({access_rate(node, "host_bandwidth_up", "bandwidthup"),
                           access_rate(node, "host_bandwidth_down", "bandwidthdown")});
    }

    std::optional<Place> place_of(const Element& node) {
        const auto latitude = read(node, {"Latitude", "lat"}, parse_number);
        const auto longitude = read(node, {"Longitude", "lon"}, parse_number);
        if (!latitude || !longitude) return std::nullopt;
        const std::optional<Place> place = place_at(*latitude, *longitude);
        if (!place) off_the_globe_.add(node.line);
        return place;
    }

    /// Shadow's first format counts KiB/s.
    std::optional<BitRate> access_rate(const Element& node, std::string_view key, std::string_view first_formats_key) {
        constexpr BitRate kibibytes{8 * 1024};
        const Attribute* rate = node.find_number({key, first_formats_key});
        if (!rate) return std::nullopt;
        const BitRate unit = equal_ignoring_case(rate->key, key) ? BitRate{1} : kibibytes;
        return builder_.read_rate(trimmed(rate->value), unit, rate->key, rate->line);
    }

    std::optional<BitRate> rate_between(std::uint32_t from, std::uint32_t to) const {
        const std::optional<BitRate> up = access_[from].up, down = access_[to].down;
        return !up || (down && down->bits_per_second < up->bits_per_second) ? down : up;
    }

    /// A file tells them apart if it gives every node the attribute, and `host` to some but not all.
    void tell_hosts_from_switches(std::string_view key) {
        const auto type = [&](const Element& node) { return lower_case(node.text_of({key})); };
        const auto hosts = static_cast<std::size_t>(std::ranges::count(graph_.nodes, "host", type));
        if (hosts == 0 || hosts == graph_.nodes.size() || std::ranges::count(graph_.nodes, "", type) > 0) return;
        for (std::uint32_t node = 0; node < graph_.nodes.size(); ++node) {
            using Kind = ImportedNode::Kind;
            const std::string word = type(graph_.nodes[node]);
            // Cumulus links its management switch to every node, which would make it a shortcut for all traffic.
            builder_.node(node).kind = word == "host"             ? Kind::host
                                       : word.starts_with("oob-") ? Kind::management
                                                                  : Kind::forwarder;
        }
    }

    std::uint32_t end_of(const Element& edge, std::string_view key) const {
        const Attribute* end = edge.find({key});
        if (!end) throw InputError({file_, edge.line}, fmt::format("the edge has no {}", key));
        return builder_.declared_node(trimmed(end->value), end->line);
    }

    void add_edge(const Element& edge) {
        ImportedLink link{end_of(edge, "source"), end_of(edge, "target")};
        links_.read_rate_and_delay(edge, link);
        if (!link.rate) {
            link.rate = rate_between(link.a, link.b);
            if (link.a != link.b) ++access_[link.a].edges, ++access_[link.b].edges;
            if (const auto back = rate_between(link.b, link.a); back != link.rate)
                link.different_reverse = std::make_unique<LinkValues>(LinkValues{.rate = back});
        }
        link.loss = read(edge, {"packet_loss", "packetloss", "loss"}, parse_probability);
        link.weight = read(edge, {"weight", "metric"}, parse_number);
        if (edge.text_of({"jitter"}).find_first_of("123456789") != std::string_view::npos) jitters_.add(edge.line);
        builder_.add_entry(std::move(link), edge.line, edge.directed);
    }

    const std::string& file_;
    const AttributedGraph& graph_;
    GraphBuilder builder_;
    LinkAttributes links_;
    std::vector<Access> access_;  ///< By node.
    Tally off_the_globe_;
    Tally jitters_;
};

}  // namespace

bool Attribute::is_missing() const {
    const std::string word = lower_case(trimmed(value));
    return word.empty() || word == "none" || word == "nan" || word == "na" || word == "n/a" || word == "null";
}

const Attribute* Element::find(Keys keys) const {
    for (const std::string_view key : keys) {
        for (const Attribute& attribute : attributes) {
            if (equal_ignoring_case(attribute.key, key) && !trimmed(attribute.value).empty()) return &attribute;
        }
    }
    return nullptr;
}

const Attribute* Element::find_number(Keys keys) const {
    for (const std::string_view key : keys) {
        if (const Attribute* found = find({key}); found && !found->is_missing()) return found;
    }
    return nullptr;
}

std::string_view Element::text_of(Keys keys) const {
    const Attribute* found = find(keys);
    return found ? trimmed(found->value) : "";
}

ImportedGraph interpret(const GraphFile& file, const AttributedGraph& graph) { return Interpreter(file, graph).run(); }

}  // namespace fmsim::scenarios
