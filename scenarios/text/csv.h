// CSV as people and spreadsheets save it, and cells that are safe to open in a spreadsheet.
#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {

/// Appends a user's text as one cell: quoted if need be, and after an apostrophe if it could be taken for a formula.
/// CsvReader gives the original text back.
void append_csv_text(std::string& out, std::string_view text);

/// A cell that starts with a number, without a spreadsheet's decimal comma or marks for thousands: `text` itself, or
/// `buffer` with the result. The `separator` between cells tells their meaning. Throws ValueError.
std::string_view plain_number(std::string_view text, char separator, std::string& buffer);

/// Reads a table row by row. It takes a byte-order mark, any line ends, commas, semicolons, tabs or bars, blanks around
/// cells, quotes, blank rows, `#` comments and a title above the header. Throws InputError.
class CsvReader {
public:
    /// The names that a column may have, in lower case. Spaces, hyphens and brackets in a header count as `_`.
    using Names = std::vector<std::string_view>;

    /// A table without a header has just the required columns, in their order.
    enum class Header { required, optional };

    /// The header is the first row that has every `required` column. `text` must outlive the reader.
    CsvReader(std::string file, std::string_view text, const std::vector<Names>& required,
              Header header = Header::required);

    /// The names in the header, as they are written.
    const std::vector<std::string>& header() const { return header_; }
    std::optional<std::size_t> find_column(const Names& names) const;

    /// Moves to the next row that is not blank. A row with fewer cells than the required ones is refused.
    bool next_row();
    /// Goes on with the next whole rows of the same file, after next_row has found the end of those before.
    void continue_with(std::string_view text) {
        text_ = text;
        position_ = 0;
    }
    std::string_view unread() const { return text_.substr(position_); }
    /// Valid until the next row. Empty beyond the row's end.
    std::string_view cell(std::size_t column) const { return column < cells_.size() ? cells_[column] : ""; }
    std::size_t line() const { return row_line_; }
    Location where() const { return {file_, row_line_}; }

    /// `parser` of a cell's plain_number. A ValueError becomes an InputError that names the line and the column.
    template <typename Parser>
    auto parse(std::size_t column, Parser parser) const {
        try {
            std::string buffer;
            return parser(plain_number(cell(column), separator_, buffer));
        } catch (const ValueError& error) {
            throw InputError(where(), error.cause(header_[column], cell(column)));
        }
    }

    /// A header's name in the form of `Names`.
    static std::string normal_name(std::string_view name);

private:
    /// The row that came nearest to being the header.
    struct NearMiss {
        std::size_t line = 1;
        Names lacking;
    };

    bool find_header(const std::vector<Names>& required, NearMiss& nearest);
    void assume_header(const Names& names);
    void rewind();
    bool read_row();
    bool is_filler() const;
    std::string_view read_cell();
    std::size_t end_of_cell(std::size_t position) const;
    std::optional<std::string_view> read_quoted_cell();

    std::string file_;
    std::string_view text_;
    std::size_t position_ = 0;
    std::size_t next_line_ = 1;
    std::size_t row_line_ = 0;
    std::size_t least_cells_ = 0;
    char separator_ = ',';
    bool has_header_ = true;
    std::vector<std::string> header_;
    std::vector<std::string> normal_header_;
    std::vector<std::string_view> cells_;
    std::deque<std::string> unescaped_;  ///< Holds the cells of this row that differ from their text in the file.
};

}  // namespace fmsim::scenarios
