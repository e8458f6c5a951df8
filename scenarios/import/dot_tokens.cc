#include "scenarios/import/dot_tokens.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "scenarios/text/input_error.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {

bool DotToken::is_keyword(std::string_view keyword) const {
    return kind == Kind::word && equal_ignoring_case(text, keyword);
}

bool DotToken::is_id() const {
    constexpr std::array keywords{"node", "edge", "graph", "digraph", "subgraph", "strict"};
    return kind != Kind::end && kind != Kind::mark &&
           std::ranges::none_of(keywords, [&](std::string_view keyword) { return is_keyword(keyword); });
}

DotTokens::DotTokens(std::string file, std::string_view text) : file_(std::move(file)), rest_(text), next_(read()) {}

DotToken DotTokens::take() { return std::exchange(next_, read()); }

bool DotTokens::accept(std::string_view mark) {
    if (!next_.is(mark)) return false;
    take();
    return true;
}

void DotTokens::refuse(std::size_t line, std::string_view cause) const { throw InputError({file_, line}, cause); }

void DotTokens::refuse_for(std::string_view wanted) const {
    refuse(next_.line,
           fmt::format("expected {}, but {}", wanted,
                       next_.kind == DotToken::Kind::end ? "the file ends" : "found " + in_quotes(next_.text)));
}

std::string_view DotTokens::cut(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    line_ += count_line_ends(taken);
    return taken;
}

void DotTokens::skip_blanks_and_comments() {
    while (!rest_.empty()) {
        if (is_blank(rest_[0])) {
            cut(rest_.find_first_not_of(" \t\r\n"));
        } else if (rest_[0] == '#' || rest_.starts_with("//")) {
            cut(rest_.find_first_of("\r\n"));
        } else if (rest_.starts_with("/*")) {
            const std::size_t close = rest_.find("*/", 2);
            if (close == rest_.npos) refuse(line_, "a comment is never closed");
            cut(close + 2);
        } else {
            return;
        }
    }
}

DotToken DotTokens::read() {
    using Kind = DotToken::Kind;
    skip_blanks_and_comments();
    const std::size_t line = line_;
    if (rest_.empty()) return {Kind::end, "", line};
    if (rest_[0] == '"') return {Kind::string, read_strings(), line};
    if (rest_[0] == '<') return {Kind::html, read_html(), line};
    if (rest_.starts_with("--") || rest_.starts_with("->")) return {Kind::mark, cut(2), line};
    const std::size_t length = word_length();
    return {length > 0 ? Kind::word : Kind::mark, cut(std::max<std::size_t>(length, 1)), line};
}

/// Graphviz wants quotes around 10Gbps and 1e-3, but they can only mean one thing without.
std::size_t DotTokens::word_length() const {
    const bool numeral = is_digit(rest_[0]) || rest_[0] == '.' || rest_[0] == '-';
    std::size_t length = 0;
    for (; length < rest_.size(); ++length) {
        const char c = rest_[length];
        const char next = length + 1 < rest_.size() ? rest_[length + 1] : ' ';
        const bool is_sign = numeral && (c == '-' || c == '+') && (is_digit(next) || next == '.') &&
                             (length == 0 || lower_case(rest_[length - 1]) == 'e');
        if (!is_letter(c) && !is_digit(c) && c != '_' && c != '.' && static_cast<unsigned char>(c) < 0x80 && !is_sign)
            break;
    }
    return length;
}

/// A backslash protects a quote or joins two lines. Any other stays, for whoever reads the attribute.
std::string_view DotTokens::read_string() {
    std::size_t close = 1;
    while (close < rest_.size() && rest_[close] != '"') close += rest_[close] == '\\' ? 2 : 1;
    if (close >= rest_.size()) refuse(line_, "a string is never closed");
    const std::string_view inside = cut(close + 1).substr(1, close - 1);
    if (!contains(inside, "\\")) return inside;
    std::string& text = rewritten_.emplace_back();
    for (std::size_t i = 0; i < inside.size(); ++i) {
        if (inside[i] != '\\') {
            text += inside[i];
        } else if (is_line_end(inside[++i])) {
            i = after_line_end(inside, i) - 1;
        } else {
            text += inside[i] == '"' ? "\"" : inside.substr(i - 1, 2);
        }
    }
    return text;
}

/// Strings may be joined by `+`.
std::string_view DotTokens::read_strings() {
    const std::string_view first = read_string();
    skip_blanks_and_comments();
    if (!rest_.starts_with('+')) return first;
    std::string& text = rewritten_.emplace_back(first);
    for (; rest_.starts_with('+'); skip_blanks_and_comments()) {
        cut(1);
        skip_blanks_and_comments();
        if (!rest_.starts_with('"')) refuse(line_, "expected a string after \"+\"");
        text += read_string();
    }
    return text;
}

std::string_view DotTokens::read_html() {
    std::size_t length = 1;
    for (std::size_t depth = 1; depth > 0; ++length) {
        if (length == rest_.size()) refuse(line_, "a \"<\" is never closed");
        if (rest_[length] == '<') ++depth;
        if (rest_[length] == '>') --depth;
    }
    return cut(length).substr(1, length - 2);
}

}  // namespace fmsim::scenarios
