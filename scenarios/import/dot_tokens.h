// The words and marks of Graphviz's DOT language.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

namespace fmsim::scenarios {

struct DotToken {
    enum class Kind : std::uint8_t { end, mark, word, string, html };

    Kind kind = Kind::end;
    std::string_view text;  ///< A string's is without its quotes.
    std::size_t line = 1;

    bool is(std::string_view mark) const { return kind == Kind::mark && text == mark; }
    bool is_keyword(std::string_view keyword) const;
    /// A name or a value: any word but a keyword, or a string.
    bool is_id() const;
};

/// Tokens stay valid as long as this and the text do. Throws InputError.
class DotTokens {
public:
    DotTokens(std::string file, std::string_view text);

    const DotToken& peek() const { return next_; }
    DotToken take();
    /// Takes the next token if it is that mark.
    bool accept(std::string_view mark);
    [[noreturn]] void refuse(std::size_t line, std::string_view cause) const;
    /// Refuses the next token.
    [[noreturn]] void refuse_for(std::string_view wanted) const;

private:
    std::string_view cut(std::size_t length);
    void skip_blanks_and_comments();
    DotToken read();
    std::size_t word_length() const;
    std::string_view read_string();
    std::string_view read_strings();
    std::string_view read_html();

    std::string file_;
    std::string_view rest_;
    std::size_t line_ = 1;
    std::deque<std::string> rewritten_;  ///< The strings that differ from their text in the file.
    DotToken next_;
};

}  // namespace fmsim::scenarios
