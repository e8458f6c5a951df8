// GraphML.
#include <fmt/format.h>

#include <map>

#include "scenarios/import/attributed_graph.h"
#include "scenarios/import/graph_formats.h"
#include "scenarios/import/xml_file.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

constexpr std::size_t most_defaults = 100;

class GraphmlParser {
public:
    explicit GraphmlParser(const GraphFile& file) : xml_(file.path, file.text, pugi::encoding_utf8) {}

    /// The result points into this parser.
    AttributedGraph parse() {
        const pugi::xml_node root = xml_.root();
        if (local_name(root) != "graphml") xml_.refuse(root, "the root element is not <graphml>");
        pugi::xml_node graph;
        for (const pugi::xml_node child : root) {
            if (local_name(child) == "key") declare_key(child);
            if (local_name(child) != "graph") continue;
            if (graph) xml_.refuse(child, "the file has a second graph; put each in a file of its own");
            graph = child;
        }
        if (!graph) xml_.refuse(root, "found no <graph>");
        graph_.whole = read_element(graph, {});
        read_graph(graph);
        return std::move(graph_);
    }

private:
    struct Key {
        std::string_view name;  ///< Empty for yEd's drawings.
        std::string_view domain;
        std::string_view default_value;
    };

    void declare_key(pugi::xml_node element) {
        const pugi::xml_node preset = child_named(element, "default");
        const Key key{element.attribute("attr.name").value(), element.attribute("for").as_string("all"),
                      preset.text().get()};
        keys_.insert({{element.attribute("id").value(), key.domain}, key});
        if (element.attribute("yfiles.type")) graph_.is_drawing = true;
        if (key.default_value.empty()) return;
        if (defaults_.size() == most_defaults)
            xml_.refuse(element, fmt::format("more keys have defaults than the limit of {}", most_defaults));
        defaults_.push_back(key);
    }

    /// A node that holds a graph is a group in a drawing: its members are read as if they stood beside it.
    void read_graph(pugi::xml_node graph) {
        std::vector<pugi::xml_node> pending{graph.first_child()};
        while (!pending.empty()) {
            const pugi::xml_node element = pending.back();
            pending.pop_back();
            if (!element) continue;
            pending.push_back(element.next_sibling());
            const std::string_view name = local_name(element);
            if (name == "hyperedge") xml_.refuse(element, "a hyperedge cannot be a link; draw it as a node with edges");
            if (name == "node") {
                graph_.nodes.push_back(read_element(element, {"id"}));
                pending.push_back(child_named(element, "graph").first_child());
            } else if (name == "edge") {
                graph_.edges.push_back(read_element(element, {"source", "target"}));
                const std::string_view preset =
                    element.parent().attribute("edgedefault").as_string(graph.attribute("edgedefault").value());
                graph_.edges.back().directed = element.attribute("directed").as_bool(preset == "directed");
            }
        }
    }

    AttributedGraph::Element read_element(pugi::xml_node element, std::initializer_list<const char*> required) {
        AttributedGraph::Element result{xml_.line_of(element)};
        const std::string_view domain = local_name(element);
        for (const char* name : required) {
            const std::string_view value = element.attribute(name).value();
            if (trimmed(value).empty()) xml_.refuse(element, fmt::format("the {} has no {}", domain, name));
            result.attributes.push_back({name, value, result.line});
        }
        std::string_view drawn_label;
        for (const pugi::xml_node data : element) {
            if (local_name(data) != "data") continue;
            const std::string_view name = name_of_key(data, domain);
            if (!name.empty()) {
                result.attributes.push_back({name, data.text().get(), result.line});
            } else if (drawn_label.empty()) {
                drawn_label =
                    data.find_node([](pugi::xml_node inner) { return local_name(inner) == "NodeLabel"; }).text().get();
            }
        }
        result.attributes.push_back({"label", drawn_label, result.line});
        for (const Key& key : defaults_) {
            if (key.domain == domain || key.domain == "all")
                result.attributes.push_back({key.name, key.default_value, result.line});
        }
        return result;
    }

    std::string_view name_of_key(pugi::xml_node data, std::string_view domain) {
        const std::string_view id = data.attribute("key").value();
        auto found = keys_.find({id, domain});
        if (found == keys_.end()) found = keys_.lower_bound({id, ""});
        // Without a declaration, the key's id is the best guess at its name.
        return found != keys_.end() && found->first.first == id ? found->second.name : id;
    }

    XmlFile xml_;
    std::map<std::pair<std::string_view, std::string_view>, Key> keys_;  ///< By id and domain.
    std::vector<Key> defaults_;
    AttributedGraph graph_;
};

}  // namespace

ImportedGraph read_graphml(const GraphFile& file) {
    GraphmlParser parser(file);
    return interpret(file, parser.parse());
}

}  // namespace fmsim::scenarios
