// Graphviz's DOT language, as https://graphviz.org/doc/info/lang.html gives it.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "scenarios/import/attributed_graph.h"
#include "scenarios/import/dot_tokens.h"
#include "scenarios/import/limits.h"
#include "scenarios/text/name_index.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

using Attribute = AttributedGraph::Attribute;
using Attributes = std::vector<Attribute>;
using Element = AttributedGraph::Element;
using Nodes = std::vector<std::uint32_t>;

constexpr std::size_t most_attributes = 100;
constexpr std::size_t deepest_subgraph = 64;

class DotParser {
public:
    explicit DotParser(const GraphFile& file) : file_(file.path), tokens_(file.path, file.text) {}

    /// The result points into this parser.
    AttributedGraph parse() {
        strict_ = tokens_.peek().is_keyword("strict");
        if (strict_) tokens_.take();
        directed_ = tokens_.peek().is_keyword("digraph");
        if (!directed_ && !tokens_.peek().is_keyword("graph")) tokens_.refuse_for("\"graph\" or \"digraph\"");
        tokens_.take();
        if (tokens_.peek().is_id()) tokens_.take();
        Scope scope;
        read_body(scope, 0);
        tokens_.accept(";");
        if (tokens_.peek().kind != DotToken::Kind::end)
            tokens_.refuse(tokens_.peek().line, "the file goes on after its graph; put each in a file of its own");
        tell_loggopsims_hosts();
        return std::move(graph_);
    }

private:
    /// A graph or a subgraph.
    struct Scope {
        Attributes node_defaults;
        Attributes edge_defaults;
        Nodes members;  ///< Some more than once.
    };

    void expect(std::string_view mark) {
        if (!tokens_.accept(mark)) tokens_.refuse_for(in_quotes(mark));
    }

    DotToken take_id(std::string_view wanted) {
        if (!tokens_.peek().is_id()) tokens_.refuse_for(wanted);
        return tokens_.take();
    }

    /// A later value replaces an earlier one, but not the first `fixed`, which are an element's id or ends.
    void assign(Attributes& attributes, const Attributes& values, std::size_t fixed = 0) const {
        for (const Attribute& value : values) {
            const auto own = std::span(attributes).subspan(fixed);
            if (const auto same = std::ranges::find(own, value.key, &Attribute::key); same != own.end()) {
                *same = value;
            } else if (own.size() < most_attributes) {
                attributes.push_back(value);
            } else {
                refuse_too_many({file_, value.line}, "attributes of one node or edge", most_attributes);
            }
        }
    }

    Attribute read_value(const DotToken& key) {
        const DotToken value = take_id("a value");
        // A label that is markup, a record or several lines is a drawing, and no name.
        const bool is_drawing = key.text == "label" && (value.kind == DotToken::Kind::html ||
                                                        value.text.find_first_of("\\|{") != std::string_view::npos);
        // YATES calls the weight so.
        const bool is_weight = key.text == "cost" && to_number(value.text);
        return {is_weight ? "metric" : key.text, is_drawing ? "" : value.text, key.line};
    }

    Attributes read_attributes() {
        Attributes attributes;
        while (tokens_.accept("[")) {
            while (!tokens_.accept("]")) {
                const DotToken key = take_id("an attribute or \"]\"");
                if (tokens_.accept("=")) assign(attributes, {read_value(key)});
                if (!tokens_.accept(",")) tokens_.accept(";");
            }
        }
        return attributes;
    }

    void read_body(Scope& scope, std::size_t depth) {
        if (depth > deepest_subgraph)
            refuse_too_many({file_, tokens_.peek().line}, "nested subgraphs", deepest_subgraph);
        expect("{");
        while (!tokens_.accept("}")) {
            if (!tokens_.accept(";")) read_statement(scope, depth);
        }
    }

    void read_statement(Scope& scope, std::size_t depth) {
        const DotToken first = tokens_.peek();
        Attributes of_subgraph;
        Attributes& of_graph = depth == 0 ? graph_.whole.attributes : of_subgraph;
        if (first.is_keyword("graph") || first.is_keyword("node") || first.is_keyword("edge")) {
            tokens_.take();
            if (!tokens_.peek().is("[")) tokens_.refuse_for("\"[\"");
            assign(first.is_keyword("graph")  ? of_graph
                   : first.is_keyword("node") ? scope.node_defaults
                                              : scope.edge_defaults,
                   read_attributes());
            return;
        }
        if (first.is_id()) tokens_.take();
        if (first.is_id() && tokens_.accept("=")) return assign(of_graph, {read_value(first)});

        std::vector<Nodes> ends{first.is_id() ? read_nodes(first, scope) : read_subgraph(scope, depth)};
        while (tokens_.accept(directed_ ? "->" : "--"))
            ends.push_back(tokens_.peek().is_id() ? read_nodes(tokens_.take(), scope)
                                                  : read_subgraph(scope, depth, true));
        if (tokens_.peek().is("--") || tokens_.peek().is("->"))
            tokens_.refuse(tokens_.peek().line, "the edges of a graph are written --, and those of a digraph ->");
        const Attributes attributes = read_attributes();
        if (ends.size() == 1 && first.is_id()) {
            for (const std::uint32_t node : ends[0]) assign(graph_.nodes[node].attributes, attributes, 1);
        }
        for (std::size_t i = 1; i < ends.size(); ++i) add_edges(ends[i - 1], ends[i], scope, attributes, first.line);
    }

    /// One node or several between commas, each with a port or without.
    Nodes read_nodes(DotToken name, Scope& scope) {
        for (Nodes nodes;; name = take_id("a node")) {
            const auto [node, is_new] = ids_.add(name.text);
            if (node >= max_imported_nodes) refuse_too_many({file_, name.line}, "nodes", max_imported_nodes);
            if (is_new) {
                Element& added = graph_.nodes.emplace_back(Element{name.line, {{"id", name.text, name.line}}});
                added.attributes.insert(added.attributes.end(), scope.node_defaults.begin(), scope.node_defaults.end());
            }
            nodes.push_back(node);
            scope.members.push_back(node);
            while (tokens_.accept(":")) take_id("a port");
            if (!tokens_.accept(",")) return nodes;
        }
    }

    /// Its nodes, each once, if it is the end of an edge. A subgraph of an earlier name goes on with that one.
    Nodes read_subgraph(Scope& outer, std::size_t depth, bool is_end = false) {
        Scope unnamed{outer.node_defaults, outer.edge_defaults};
        Scope* scope = &unnamed;
        if (tokens_.peek().is_keyword("subgraph")) {
            tokens_.take();
            if (tokens_.peek().is_id())
                scope = &subgraphs_.try_emplace({depth, tokens_.take().text}, std::move(unnamed)).first->second;
        } else if (!tokens_.peek().is("{")) {
            tokens_.refuse_for("a node, an edge or \"}\"");
        }
        Nodes& members = scope->members;
        const auto earlier = static_cast<std::ptrdiff_t>(members.size());
        read_body(*scope, depth + 1);
        outer.members.insert(outer.members.end(), members.begin() + earlier, members.end());
        if (!is_end && !tokens_.peek().is("--") && !tokens_.peek().is("->")) return {};
        std::ranges::sort(members);
        members.erase(std::unique(members.begin(), members.end()), members.end());
        return members;
    }

    void add_edges(const Nodes& from, const Nodes& to, const Scope& scope, const Attributes& attributes,
                   std::size_t line) {
        listed_edges_ += from.size() * to.size();
        if (listed_edges_ > max_imported_links) refuse_too_many({file_, line}, "links", max_imported_links);
        const auto id = [&](std::uint32_t node) { return graph_.nodes[node].attributes[0].value; };
        for (const std::uint32_t a : from) {
            for (const std::uint32_t b : to) {
                std::size_t edge = graph_.edges.size();
                if (strict_)
                    edge = edge_between_.emplace(directed_ || a < b ? std::pair(a, b) : std::pair(b, a), edge)
                               .first->second;
                if (edge == graph_.edges.size()) {
                    graph_.edges.push_back({line, {{"source", id(a), line}, {"target", id(b), line}}, directed_});
                    assign(graph_.edges.back().attributes, scope.edge_defaults, 2);
                }
                assign(graph_.edges[edge].attributes, attributes, 2);
            }
        }
    }

    /// LogGOPSim tells hosts from switches by their names alone, H1 and S1.
    void tell_loggopsims_hosts() {
        const auto is_so_named = [](const Element& node) {
            const std::string_view id = node.attributes[0].value;
            return (id.starts_with('H') || id.starts_with('S')) && is_digits(id.substr(1));
        };
        if (!directed_ || !std::ranges::all_of(graph_.nodes, is_so_named)) return;
        for (Element& node : graph_.nodes)
            node.attributes.push_back({"type", node.attributes[0].value[0] == 'H' ? "host" : "switch", node.line});
    }

    const std::string& file_;
    DotTokens tokens_;
    bool strict_ = false;
    bool directed_ = false;
    NameIndex ids_;
    std::uint64_t listed_edges_ = 0;
    std::map<std::pair<std::size_t, std::string_view>, Scope> subgraphs_;          ///< By depth and name.
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::size_t> edge_between_;  ///< In a strict graph.
    AttributedGraph graph_;
};

}  // namespace

bool opens_dot_graph(std::string_view text) {
    try {
        DotTokens tokens("", text);
        if (tokens.peek().is_keyword("strict")) tokens.take();
        if (tokens.peek().is_keyword("digraph")) return true;
        // GML begins with the same word, and then a bracket.
        return tokens.take().is_keyword("graph") && (tokens.peek().is("{") || tokens.peek().is_id());
    } catch (const InputError&) {
        return false;
    }
}

ImportedGraph read_dot(const GraphFile& file) {
    DotParser parser(file);
    return interpret(file, parser.parse());
}

}  // namespace fmsim::scenarios
