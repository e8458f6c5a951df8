// Node-link JSON, as NetworkX and D3 write it. It is read as events, which takes no recursion and gives lines.
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "scenarios/import/attributed_graph.h"
#include "scenarios/import/limits.h"
#include "scenarios/text/name_index.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

using Attribute = AttributedGraph::Attribute;
using Element = AttributedGraph::Element;
using Json = nlohmann::json;

/// Python writes NaN and Infinity, which JSON lacks. They become strings of the same length, a blank one for NaN.
std::string without_non_numbers(std::string text) {
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '"') {
            for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\';
            continue;
        }
        for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
            if (text[at] != word[0] || text.compare(at, word.size(), word) != 0) continue;
            text.replace(at, word.size(), fmt::format("{:{}}", word == "NaN" ? "\"\"" : "\"inf\"", word.size()));
            at += word.size() - 1;
            break;
        }
    }
    return text;
}

/// Counts the lines that the parser has passed.
struct LineCounter {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = const char&;

    const char* at;  ///< In a string that ends in a NUL.
    std::size_t* line;

    reference operator*() const { return *at; }
    LineCounter& operator++() {
        *line += at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
        ++at;
        return *this;
    }
    bool operator==(const LineCounter& other) const { return at == other.at; }
};

class NodeLinkParser final : public Json::json_sax_t {
public:
    explicit NodeLinkParser(const std::string& file) : file_(file) {}

    /// The result points into this parser.
    AttributedGraph parse(std::string_view written) {
        const std::string text = without_non_numbers(std::string(written));
        Json::sax_parse(LineCounter{text.data(), &line_}, LineCounter{text.data() + text.size(), &line_}, this);
        if (!has_links_) refuse(1, "found no list \"links\" or \"edges\", as node-link JSON has");
        give_ids();
        if (ends_are_positions()) name_ends();
        if (multigraph_ == false) merge_repeated_edges();
        if (multigraph_ == true) graph_.whole.attributes.push_back({"multigraph", "1", 1});
        for (Element& edge : graph_.edges) edge.directed = directed_;
        place_topohubs_nodes();
        return std::move(graph_);
    }

    bool null() override { return add_value("", false); }
    bool boolean(bool value) override { return add_value(value ? "true" : "false", false); }
    bool number_integer(number_integer_t value) override { return add_value(std::to_string(value), true); }
    bool number_unsigned(number_unsigned_t value) override { return add_value(std::to_string(value), true); }
    bool number_float(number_float_t, const string_t& text) override { return add_value(text, true); }
    bool string(string_t& text) override { return add_value(text, false); }
    bool binary(binary_t&) override { return true; }

    bool key(string_t& name) override {
        if (depth_ == 1) section_ = name;
        if (depth_ == (section_ == "graph" ? 2 : 3) || is_in_group()) key_ = *keys_.insert(name).first;
        return true;
    }

    bool start_object(std::size_t) override {
        if (is_in_group()) grouped_.push_back({key_, "", line_, true});
        if (++depth_ == 3 && list_) list_->push_back({line_});
        if (depth_ == 4 && list_) open_nested();
        if (graph_.nodes.size() > max_imported_nodes) refuse_too_many({file_, line_}, "nodes", max_imported_nodes);
        return true;
    }

    bool start_array(std::size_t) override {
        if (depth_ == 2 && list_) refuse_item();
        if (++depth_ == 2) open_list();
        if (depth_ == 4 && list_) tuple_.emplace();
        return true;
    }

    bool end_object() override {
        if (--depth_ == 3) has_open_group_ = false;
        if (depth_ == 2 && list_) {
            std::ranges::copy(grouped_, std::back_inserter(list_->back().attributes));
            grouped_.clear();
        }
        return true;
    }

    bool end_array() override {
        if (--depth_ == 1) list_ = nullptr;
        if (depth_ == 3 && tuple_) add_value(*std::exchange(tuple_, std::nullopt), false);
        return true;
    }

    bool parse_error(std::size_t, const std::string&, const Json::exception& error) override {
        // The library's message begins with its own code and place, and may end with much of the file.
        std::string_view cause = error.what();
        cause = cause.substr(0, cause.find("; last read"));
        const std::size_t dash = cause.find(" - ");
        refuse(line_, fmt::format("the JSON is malformed: {}",
                                  dash == cause.npos ? "a number is too large" : cause.substr(dash + 3)));
    }

private:
    [[noreturn]] void refuse(std::size_t line, std::string_view cause) const { throw InputError({file_, line}, cause); }
    [[noreturn]] void refuse_item() const {
        refuse(line_, fmt::format("each of the {} should be an object, in braces", section_));
    }

    std::string_view keep(std::string text) { return texts_.emplace_back(std::move(text)); }

    void open_list() {
        if (section_ == "nodes") list_ = &graph_.nodes;
        // Only NetworkX 1.x writes the graph's attributes as a list.
        if (section_ == "graph") has_listed_attributes_ = true;
        if (section_ != "links" && section_ != "edges") return;
        if (std::exchange(has_links_, true)) refuse(line_, "the file has a second list of links");
        list_ = &graph_.edges;
    }

    /// NetJSON and others keep an element's attributes in an object of their own.
    void open_nested() {
        has_open_group_ = key_ == "properties" || key_ == "attributes" || key_ == "data";
        if (!has_open_group_) list_->back().attributes.push_back({key_, "", line_, true});
    }

    bool is_in_group() const { return has_open_group_ && depth_ == 4; }

    bool add_value(const std::string& text, bool is_number) {
        if (tuple_) {
            tuple_->append(tuple_->empty() ? "" : ",").append(text);
        } else if (depth_ == 1) {
            if (section_ == "directed") directed_ = text == "true" || text == "1";
            if (section_ == "multigraph") multigraph_ = text == "true" || text == "1";
        } else if (depth_ == 2 && list_) {
            refuse_item();
        } else if (depth_ == 2 && section_ == "graph") {
            graph_.whole.attributes.push_back({key_, keep(text), line_});
        } else if (is_in_group()) {
            grouped_.push_back({key_, keep(text), line_});
        } else if (depth_ == 3 && list_) {
            list_->back().attributes.push_back({key_, keep(text), line_});
            const bool of_node = list_ == &graph_.nodes;
            if (of_node && key_ == "id") has_numeric_ids_ |= is_number;
            if (!of_node && (key_ == "source" || key_ == "target")) has_textual_ends_ |= !is_number;
        }
        return true;
    }

    /// D3's nodes may have only a name, or nothing.
    void give_ids() {
        for (std::size_t position = 0; position < graph_.nodes.size(); ++position) {
            Element& node = graph_.nodes[position];
            if (node.find({"id"})) continue;
            node.attributes.push_back(
                {"id", has_textual_ends_ ? node.text_of({"name"}) : keep(std::to_string(position)), node.line});
        }
    }

    std::optional<std::size_t> position_in(std::string_view end) const {
        const std::optional<double> number = is_digits(end) ? to_number(end) : std::nullopt;
        if (!number || *number >= static_cast<double>(graph_.nodes.size())) return std::nullopt;
        return static_cast<std::size_t>(*number);
    }

    /// As in NetworkX 1.x. Where the ids are numbers too, it shows in an end that is no id while every node is named.
    bool ends_are_positions() const {
        if (has_textual_ends_) return false;
        NameIndex ids;
        for (const Element& node : graph_.nodes) ids.add(node.text_of({"id"}));
        std::set<std::size_t> named;
        bool all_are_ids = true;
        for (const Element& edge : graph_.edges) {
            for (const std::string_view end : {edge.text_of({"source"}), edge.text_of({"target"})}) {
                const std::optional<std::size_t> position = position_in(end);
                if (!position) return false;
                named.insert(*position);
                all_are_ids &= ids.find(end).has_value();
            }
        }
        return has_listed_attributes_ || !has_numeric_ids_ || (!all_are_ids && named.size() == graph_.nodes.size());
    }

    void name_ends() {
        for (Element& edge : graph_.edges) {
            for (Attribute& end : edge.attributes) {
                if (end.key != "source" && end.key != "target") continue;
                if (const auto position = position_in(end.value)) end.value = graph_.nodes[*position].text_of({"id"});
            }
        }
    }

    /// Unless it is a multigraph, NetworkX takes a repeated edge for the same one, and its later attributes count.
    void merge_repeated_edges() {
        std::map<std::pair<std::string_view, std::string_view>, std::size_t> edge_between;
        std::vector<Element> edges;
        for (Element& edge : graph_.edges) {
            std::pair ends(edge.text_of({"source"}), edge.text_of({"target"}));
            if (!directed_ && ends.second < ends.first) std::swap(ends.first, ends.second);
            const auto [known, is_new] = edge_between.emplace(ends, edges.size());
            if (is_new) edges.push_back({edge.line});
            std::ranges::reverse_copy(edge.attributes, std::back_inserter(edges[known->second].attributes));
        }
        for (Element& edge : edges) std::ranges::reverse(edge.attributes);
        graph_.edges = std::move(edges);
    }

    /// TopoHub, which gives each edge a `dist`, has longitude and latitude in `pos`. Others have a drawing there.
    void place_topohubs_nodes() {
        if (!std::ranges::all_of(graph_.edges, [](const Element& edge) { return edge.find({"dist"}); })) return;
        for (Element& node : graph_.nodes) {
            const std::string_view position = node.text_of({"pos"});
            const std::string_view longitude = position.substr(0, position.find(','));
            const std::string_view latitude = position.substr(std::min(longitude.size() + 1, position.size()));
            if (!to_number(longitude) || !to_number(latitude)) continue;
            node.attributes.insert(node.attributes.end(),
                                   {{"lon", longitude, node.line}, {"lat", latitude, node.line}});
        }
    }

    const std::string& file_;
    std::size_t line_ = 1;
    std::size_t depth_ = 0;  ///< 1 among the file's keys, and 3 among those of a node or an edge.
    std::string section_;    ///< The latest of the file's keys.
    std::string_view key_;
    std::vector<Element>* list_ = nullptr;
    std::optional<std::string> tuple_;  ///< An attribute that is a list, such as the id [0, 1], so far: "0,1".
    bool has_open_group_ = false;
    std::vector<Attribute> grouped_;  ///< They go after the element's own, which so count first.
    bool directed_ = false;
    std::optional<bool> multigraph_;
    bool has_links_ = false;
    bool has_listed_attributes_ = false;
    bool has_numeric_ids_ = false;
    bool has_textual_ends_ = false;
    std::set<std::string> keys_;
    std::deque<std::string> texts_;
    AttributedGraph graph_;
};

}  // namespace

ImportedGraph read_node_link(const GraphFile& file) {
    NodeLinkParser parser(file.path);
    return interpret(file, parser.parse(file.text));
}

}  // namespace fmsim::scenarios
