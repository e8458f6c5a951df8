#include "scenarios/text/csv.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "scenarios/text/files.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

constexpr std::string_view separators = ",;\t| ";
constexpr std::size_t most_title_rows = 100;
constexpr std::size_t most_columns = 10'000;

/// Apostrophes in front count too, so that one more can be added and later taken off without doubt.
bool needs_apostrophe(std::string_view text) {
    const std::size_t first = text.find_first_not_of("' ");
    return first != text.npos && std::string_view("=+-@\t\r\n").find(text[first]) != text.npos;
}

bool needs_quotes(std::string_view text) {
    const auto special = [](char c) { return c == ',' || c == ';' || c == '"' || c == '\t' || is_line_end(c); };
    return std::ranges::any_of(text, special) || trimmed(text).size() != text.size();
}

/// Whether `digits` is like 12,345,678, with `mark` for the comma.
bool is_grouped(std::string_view digits, char mark) {
    if (digits.size() < 5 || digits.size() % 4 == 0 || digits[0] == '0') return false;
    for (std::size_t i = 0; i < digits.size(); ++i) {
        if ((digits.size() - i) % 4 == 0 ? digits[i] != mark : !is_digit(digits[i])) return false;
    }
    return true;
}

}  // namespace

void append_csv_text(std::string& out, std::string_view text) {
    const bool quoted = needs_quotes(text);
    if (quoted) out += '"';
    if (needs_apostrophe(text)) out += '\'';
    for (const char c : text) out.append(c == '"' ? 2 : 1, c);
    if (quoted) out += '"';
}

CsvReader::CsvReader(std::string file, std::string_view text, const std::vector<Names>& required, Header header)
    : file_(std::move(file)), text_(plain_text(file_, text)) {
    Names names;
    for (const Names& column : required) names.push_back(column.front());
    NearMiss nearest{.lacking = names};
    for (const char separator : separators) {
        separator_ = separator;
        if (find_header(required, nearest)) return;
    }
    if (header == Header::optional) {
        assume_header(names);
        return;
    }
    const std::string hint = 2 * nearest.lacking.size() > names.size()
                                 ? ""
                                 : fmt::format("; this row lacks {}", fmt::join(nearest.lacking, " and "));
    throw InputError({file_, hint.empty() ? 1 : nearest.line},
                     fmt::format("found no header row with the columns {}{}", fmt::join(names, ","), hint));
}

std::string CsvReader::normal_name(std::string_view name) {
    std::string normal;
    for (const char c : trimmed(name)) {
        if (is_letter(c) || is_digit(c) || static_cast<unsigned char>(c) >= 0x80) {
            normal += lower_case(c);
        } else if (!normal.empty() && normal.back() != '_') {
            normal += '_';
        }
    }
    if (normal.ends_with('_')) normal.pop_back();
    return normal;
}

std::optional<std::size_t> CsvReader::find_column(const Names& names) const {
    for (const std::string_view name : names) {
        const auto found = std::ranges::find(normal_header_, name);
        if (found == normal_header_.end()) continue;
        if (std::find(found + 1, normal_header_.end(), name) != normal_header_.end()) {
            throw InputError(where(), fmt::format("the header has the column {} twice", name));
        }
        return found - normal_header_.begin();
    }
    return std::nullopt;
}

bool CsvReader::find_header(const std::vector<Names>& required, NearMiss& nearest) {
    rewind();
    for (std::size_t row = 0; row < most_title_rows && read_row(); ++row) {
        // numpy writes its header as a comment.
        header_.assign(cells_.begin() + (separator_ == ' ' && cells_[0] == "#"), cells_.end());
        normal_header_.resize(header_.size());
        std::ranges::transform(header_, normal_header_.begin(), normal_name);
        Names lacking;
        for (const Names& names : required) {
            // A row that is not the header may have a word twice.
            if (std::ranges::find_first_of(normal_header_, names) == normal_header_.end())
                lacking.push_back(names.front());
        }
        if (lacking.size() < nearest.lacking.size()) nearest = {row_line_, lacking};
        if (!lacking.empty()) continue;
        for (const Names& names : required) least_cells_ = std::max(least_cells_, *find_column(names) + 1);
        return true;
    }
    return false;
}

/// The separator is the first one that gives the first row enough cells.
void CsvReader::assume_header(const Names& names) {
    header_.assign(names.begin(), names.end());
    normal_header_ = header_;
    has_header_ = false;
    least_cells_ = names.size();
    const auto fits = [&](char separator) {
        separator_ = separator;
        for (rewind(); read_row();)
            if (!cells_[0].starts_with('#') && !is_filler()) return cells_.size() >= names.size();
        return false;
    };
    if (std::ranges::none_of(separators, fits)) separator_ = separators.front();
    rewind();
}

void CsvReader::rewind() {
    position_ = 0;
    next_line_ = 1;
}

/// A blank row, a comment, or the header again where two files were joined.
bool CsvReader::is_filler() const {
    // A row of the header's width may be about a node whose name starts with #.
    if (cells_[0].starts_with('#') && cells_.size() != header_.size()) return true;
    return std::ranges::all_of(cells_, &std::string_view::empty) || std::ranges::equal(cells_, header_);
}

bool CsvReader::next_row() {
    do {
        if (!read_row()) return false;
    } while (is_filler());
    while (cells_.size() > header_.size() && cells_.back().empty()) cells_.pop_back();
    if (cells_.size() < least_cells_ || cells_.size() > header_.size()) {
        throw InputError(where(), fmt::format("the row has {}, but {} {}", counted(cells_.size(), "cell"),
                                              has_header_ ? "the header has" : "needs", header_.size()));
    }
    return true;
}

bool CsvReader::read_row() {
    if (position_ == text_.size()) return false;
    cells_.clear();
    if (!unescaped_.empty()) unescaped_.clear();
    row_line_ = next_line_;
    for (;; ++position_) {
        if (cells_.size() == most_columns) {
            throw InputError(where(), fmt::format("the row has more cells than the limit of {}", most_columns));
        }
        const std::string_view cell = read_cell();
        cells_.push_back(cell.starts_with('\'') && needs_apostrophe(cell) ? cell.substr(1) : cell);
        if (position_ == text_.size() || text_[position_] != separator_) break;
    }
    position_ = after_line_end(text_, position_);
    ++next_line_;
    return true;
}

std::size_t CsvReader::end_of_cell(std::size_t position) const {
    while (position < text_.size() && text_[position] != separator_ && !is_line_end(text_[position])) ++position;
    return position;
}

std::string_view CsvReader::read_cell() {
    while (position_ < text_.size() && text_[position_] == ' ') ++position_;
    if (position_ < text_.size() && text_[position_] == '"') {
        if (const auto quoted = read_quoted_cell()) return *quoted;
    }
    const std::size_t start = position_;
    position_ = end_of_cell(start);
    return trimmed(text_.substr(start, position_ - start));
}

/// Nothing if text follows the closing quote: the quotes are then part of a plain cell, as in a title.
std::optional<std::string_view> CsvReader::read_quoted_cell() {
    std::size_t close = text_.find('"', position_ + 1);
    while (close != text_.npos && text_.substr(close).starts_with("\"\"")) close = text_.find('"', close + 2);
    if (close == text_.npos) throw InputError({file_, next_line_}, "a quote is never closed");
    const std::size_t end = end_of_cell(close + 1);
    if (!trimmed(text_.substr(close + 1, end - close - 1)).empty()) return std::nullopt;

    const std::string_view inside = text_.substr(position_ + 1, close - position_ - 1);
    position_ = end;
    next_line_ += count_line_ends(inside);
    if (!contains(inside, "\"")) return inside;
    std::string& cell = unescaped_.emplace_back();
    for (std::size_t i = 0; i < inside.size(); i += inside[i] == '"' ? 2 : 1) cell += inside[i];
    return cell;
}

std::string_view plain_number(std::string_view text, char separator, std::string& buffer) {
    const auto end = std::ranges::find_if(text, [](char c) { return !is_digit(c) && c != ',' && c != '.'; });
    const std::string_view number(text.begin(), end);
    const auto commas = std::ranges::count(number, ',');
    const auto points = std::ranges::count(number, '.');
    if (commas == 0 && points <= 1) {
        // Semicolons separate where a point marks thousands. With a unit, the cell was typed and not formatted.
        if (separator == ';' && end == text.end() && is_grouped(number, '.')) {
            throw ValueError("has a point that could mark decimals or thousands; add a unit, or drop the point");
        }
        return text;
    }
    const bool comma_last = commas > 0 && (points == 0 || number.rfind(',') > number.rfind('.'));
    const bool decimal_comma = commas == 1 && comma_last && !(points == 0 && is_grouped(number, ','));
    const char thousands = decimal_comma || commas == 0 ? '.' : ',';
    const std::string_view whole = number.substr(0, number.find(thousands == '.' ? ',' : '.'));
    const bool in_doubt = commas == 1 && points == 0 && !decimal_comma && (separator != ',' || end != text.end());
    // What is in doubt or malformed stays as it is, for the parser to refuse.
    if (in_doubt || (whole.find(thousands) != whole.npos && !is_grouped(whole, thousands))) return text;
    for (const char c : whole) {
        if (c != thousands) buffer += c;
    }
    if (whole.size() < number.size()) buffer.append(".").append(number.substr(whole.size() + 1));
    return buffer.append(end, text.end());
}

}  // namespace fmsim::scenarios
