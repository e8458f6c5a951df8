// GML: a list of keys, each with a number, a string or another list.
#include <fmt/format.h>

#include <utility>

#include "scenarios/import/attributed_graph.h"
#include "scenarios/import/graph_formats.h"
#include "scenarios/text/input_error.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

class GmlParser {
public:
    GmlParser(const std::string& file, std::string_view text) : file_(file), text_(text) {}

    AttributedGraph parse() {
        bool found = false;
        while (const auto entry = next_entry(nullptr)) {
            if (!entry->is_list("graph")) {
                skip(*entry);
            } else if (std::exchange(found, true)) {
                refuse(entry->line, "the file has a second graph; put each in a file of its own");
            } else {
                read_graph(*entry);
            }
        }
        if (!found) refuse(1, "found no \"graph [\"");
        return std::move(graph_);
    }

private:
    struct Token {
        enum class Kind { end, open, close, word, string } kind;
        std::string_view text;
        std::size_t line;
    };

    struct Entry {
        std::string_view key;
        Token value;
        std::size_t line;

        bool is_list() const { return value.kind == Token::Kind::open; }
        bool is_list(std::string_view name) const { return is_list() && equal_ignoring_case(key, name); }
    };

    [[noreturn]] void refuse(std::size_t line, std::string_view cause) const { throw InputError({file_, line}, cause); }

    std::string_view take(std::size_t length) {
        const std::string_view taken = text_.substr(0, length);
        text_.remove_prefix(taken.size());
        return taken;
    }

    void skip_blanks_and_comments() {
        while (!text_.empty() && (is_blank(text_[0]) || text_[0] == '#')) {
            if (is_line_end(text_[0])) {
                take(after_line_end(text_, 0));
                line_ += !text_.empty();
            } else {
                take(text_[0] == '#' ? text_.find_first_of("\r\n") : 1);
            }
        }
    }

    Token next_token() {
        skip_blanks_and_comments();
        if (text_.empty()) return {Token::Kind::end, "", line_};
        if (text_[0] == '[') return {Token::Kind::open, take(1), line_};
        if (text_[0] == ']') return {Token::Kind::close, take(1), line_};
        if (text_[0] != '"') return {Token::Kind::word, take(text_.find_first_of(" \t\r\n[]\"#")), line_};
        const std::size_t close = text_.find('"', 1);
        if (close == text_.npos) refuse(line_, "a string is never closed");
        const Token token{Token::Kind::string, take(close + 1).substr(1, close - 1), line_};
        line_ += count_line_ends(token.text);
        return token;
    }

    /// The next key and value in `list`, or at the top of the file. Nothing at its end.
    std::optional<Entry> next_entry(const Entry* list) {
        const Token key = next_token();
        if (key.kind == (list ? Token::Kind::close : Token::Kind::end)) return std::nullopt;
        if (key.kind == Token::Kind::end) {
            refuse(key.line,
                   fmt::format("the file ends inside the list {} of line {}", in_quotes(list->key), list->line));
        }
        if (key.kind != Token::Kind::word || !(is_letter(key.text[0]) || key.text[0] == '_')) {
            refuse(key.line, fmt::format("expected a key, but found {}", in_quotes(key.text)));
        }
        const Token value = next_token();
        if (value.kind == Token::Kind::end)
            refuse(key.line, fmt::format("the file ends after the key {}", in_quotes(key.text)));
        if (value.kind == Token::Kind::close)
            refuse(key.line, fmt::format("the key {} has no value", in_quotes(key.text)));
        return Entry{key.text, value, key.line};
    }

    /// Counts the depth instead of recursing, so that no nesting can overflow the stack.
    void skip(const Entry& entry) {
        for (std::size_t depth = entry.is_list(); depth > 0;) {
            const auto inner = next_entry(&entry);
            depth = inner ? depth + inner->is_list() : depth - 1;
        }
    }

    void read_graph(const Entry& list) {
        bool directed = false;
        while (const auto entry = next_entry(&list)) {
            if (entry->is_list("node")) {
                graph_.nodes.push_back(read_element(*entry));
            } else if (entry->is_list("edge")) {
                graph_.edges.push_back(read_element(*entry));
            } else if (equal_ignoring_case(entry->key, "directed")) {
                if (entry->value.text != "0" && entry->value.text != "1")
                    refuse(entry->line, "directed must be 0 or 1");
                directed = entry->value.text == "1";
            } else if (entry->is_list()) {
                skip(*entry);
            } else {
                graph_.whole.attributes.push_back({entry->key, entry->value.text, entry->line});
            }
        }
        for (auto& edge : graph_.edges) edge.directed = directed;
    }

    AttributedGraph::Element read_element(const Entry& list) {
        AttributedGraph::Element element{list.line};
        while (const auto entry = next_entry(&list)) {
            if (entry->is_list("node") || entry->is_list("edge")) {
                refuse(entry->line, fmt::format("the {} of line {} lacks its \"]\"", list.key, list.line));
            }
            const bool is_nested = entry->is_list();
            element.attributes.push_back({entry->key, is_nested ? "" : entry->value.text, entry->line, is_nested});
            skip(*entry);
        }
        return element;
    }

    const std::string& file_;
    std::string_view text_;
    std::size_t line_ = 1;
    AttributedGraph graph_;
};

}  // namespace

ImportedGraph read_gml(const GraphFile& file) { return interpret(file, GmlParser(file.path, file.text).parse()); }

}  // namespace fmsim::scenarios
