#include "scenarios/import/size_cdf.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include "scenarios/import/ambiguous_input.h"
#include "scenarios/import/line_reader.h"
#include "scenarios/import/stated_units.h"
#include "scenarios/text/csv.h"
#include "scenarios/text/files.h"
#include "scenarios/text/strings.h"
#include "scenarios/text/units.h"

namespace fmsim::scenarios {
namespace {

/// Sums of probabilities miss 1 by this much through rounding alone.
constexpr double rounding_error = 1e-9;
constexpr std::size_t longest_row = 10'000;

struct Row {
    std::vector<std::string_view> cells;  ///< Without the empty ones.
    char separator;
    bool starts_empty;
};

/// A comma parts cells only outside quotes, and only where nothing else does.
Row row_of(const LineReader& words) {
    if (words.text().size() > longest_row)
        words.refuse(fmt::format("the line is longer than the limit of {} bytes", longest_row));
    Row row{{}, words.size() == 1 ? ',' : contains(words.text(), ";") ? ';' : ' '};
    row.starts_empty = words.text().find_first_of(",;\t") == (words.text().starts_with("\"\"") ? 2 : 0);
    for (std::size_t i = 0; i < words.size(); ++i) {
        if (words[i].starts_with(',') || words[i].ends_with(',')) row.separator = ',';
    }
    for (std::size_t i = 0; i < words.size(); ++i) {
        std::string_view word = words[i];
        const bool quoted = std::ranges::count(words.text().substr(0, word.data() - words.text().data()), '"') % 2 == 1;
        while (!word.empty()) {
            const std::string_view cell = word.substr(0, row.separator == ',' && !quoted ? word.find(',') : word.npos);
            if (!cell.empty()) row.cells.push_back(cell);
            word.remove_prefix(std::min(word.size(), cell.size() + 1));
        }
    }
    return row;
}

/// Above the first row may stand a title, a header or, in Homa's files, the mean alone.
bool is_heading(const LineReader& words, const Row& row) {
    const std::string_view first = row.cells.front();
    return !(is_digit(first[0]) || to_number(first)) || trimmed(words.text()) == first;
}

struct Columns {
    std::size_t count = 0;
    std::size_t size = 0;
    std::size_t probability = 0;
    bool is_pfabric = false;
    std::string_view size_header;
};

/// By the names in `header` if it fits the first row, and else the first and the last.
Columns columns_of(const Row& header, const Row& first) {
    const std::size_t count = first.cells.size();
    const auto named = [&](std::initializer_list<std::string_view> parts) {
        const auto matches = [&](std::string_view name) {
            return std::ranges::any_of(parts, [&](std::string_view part) { return contains(lower_case(name), part); });
        };
        return static_cast<std::size_t>(std::ranges::find_if(header.cells, matches) - header.cells.begin());
    };
    const std::size_t size = named({"size", "bytes", "packets"});
    std::size_t probability = named({"cdf", "cum"});
    if (probability == header.cells.size()) probability = named({"prob", "percent", "fraction"});
    if (std::max(size, probability) < header.cells.size() && size != probability) {
        if (header.cells.size() == count) return {count, size, probability, false, header.cells[size]};
        // pandas and R number the rows, in a column without a name.
        if (header.cells.size() + 1 == count && header.starts_empty)
            return {count, size + 1, probability + 1, false, header.cells[size]};
    }
    return count == 3 ? Columns{3, 0, 2, true} : Columns{2, 0, 1};
}

[[noreturn]] void refuse_unit(const Location& where, std::string_view cause) {
    throw AmbiguousInput(
        where,
        fmt::format("{}; say what a size counts with size_unit, such as 1460B for packets or 1B for bytes", cause),
        "size_unit");
}

/// A word above the rows, which may be a unit.
struct Mention {
    std::string_view word;
    bool is_announced;  ///< As in "size_KB" and "sizes in KB".
    bool is_in_sentence;
};

/// `KB` of `flowKB` and of `sizeInKB`, and `kb` of `sizekb`.
std::string_view last_part(std::string_view word) {
    if (const std::size_t size = lower_case(word).rfind("size"); size != word.npos) word.remove_prefix(size + 4);
    for (std::size_t i = 1; i + 1 < word.size(); ++i) {
        if (std::string_view("KMG").find(word[i]) != word.npos && is_letter(word[i - 1]) &&
            word[i - 1] == lower_case(word[i - 1]))
            return word.substr(i);
    }
    return word;
}

/// `plain` has only letters, digits, spaces and line ends.
std::vector<Mention> mentions_in(std::string_view plain) {
    constexpr std::size_t longest_header = 4;
    constexpr std::array leads{"in", "size", "sizes", "unit", "units"};
    std::vector<Mention> mentions;
    for (LineReader words("", plain); words.next();) {
        for (std::size_t i = 0; i < words.size(); ++i) {
            const std::string before = i == 0 ? "" : lower_case(words[i - 1]);
            // "30 MB" in a title is a size.
            if (is_digits(before)) continue;
            mentions.push_back({last_part(words[i]),
                                contains(lower_case(words[i]), "size") || std::ranges::count(leads, before) > 0,
                                words.size() > longest_header});
        }
    }
    return mentions;
}

/// Such as `MSS`, `K` and `x1000`: more than a byte, but not how much.
bool is_vague_unit(std::string_view word) {
    constexpr std::array vague{"mss", "mtu", "mtus", "segments", "packet", "pkt", "cells", "k", "m", "thousands"};
    const std::string lower = lower_case(word);
    return std::ranges::count(vague, lower) > 0 || (lower.starts_with('x') && is_digits(word.substr(1))) ||
           (word.ends_with("0B") && is_digits(word.substr(0, word.size() - 1)));
}

/// The bytes of the unit that a header, a title or a comment names, if it names one.
std::optional<double> unit_named_in(std::string_view text, const Location& where) {
    std::string plain(text);
    std::ranges::replace_if(
        plain, [](char c) { return !is_letter(c) && !is_digit(c) && !is_line_end(c); }, ' ');
    std::optional<double> unit;
    std::string_view doubtful;
    for (const auto& [word, is_announced, is_in_sentence] : mentions_in(plain)) {
        if (equal_ignoring_case(word, "packets") || equal_ignoring_case(word, "pkts"))
            refuse_unit(where, "the sizes count packets, of a length that the file does not give");
        if (is_announced && is_vague_unit(word))
            refuse_unit(where, fmt::format("the sizes could count bytes, or {}", in_quotes(word)));
        try {
            const std::optional<Scale> scale = size_unit_named(word);
            if (!scale) continue;
            const double bytes = parse_number(fmt::format("{}e{}", scale->factor, scale->exponent));
            if (is_in_sentence && !is_announced && bytes != 1) {
                doubtful = word;
                continue;
            }
            if (unit.value_or(bytes) != bytes) refuse_unit(where, "the file names two units above its rows");
            unit = bytes;
        } catch (const ValueError& error) {
            refuse_unit(where, error.cause("the unit", word));
        }
    }
    if (!unit && !doubtful.empty())
        refuse_unit(where,
                    fmt::format("the sizes could count bytes, or the {} that the text above mentions", doubtful));
    return unit;
}

/// The bytes that a bare size counts, by what stands `above` the first row, at which `words` is.
double stated_unit(const LineReader& words, std::string_view above, const Columns& columns) {
    constexpr std::size_t longest_heading = 10'000;
    const Location where{words.file(), words.line()};
    for (const std::string_view text :
         {columns.size_header, above.substr(above.size() - std::min(above.size(), longest_heading))}) {
        if (const std::optional<double> unit = unit_named_in(text, where)) return *unit;
    }
    if (columns.is_pfabric) refuse_unit(where, "files of three columns, like pFabric's, count packets and not bytes");
    if (contains(std::filesystem::path(words.file()).filename().string(), ".packets."))
        refuse_unit(where, "the file's name says that it counts packets and not bytes");
    return 1;
}

SizeCdf::Point read_point(const LineReader& words, const Row& row, const Columns& columns, double size_unit) {
    const auto number = [&](std::string_view subject, std::size_t column, auto parser) {
        try {
            const double value = parser(row.cells[column]);
            if (value < 0) throw ValueError("is negative");
            return value;
        } catch (const ValueError& error) {
            words.refuse(error.cause(subject, row.cells[column]));
        }
    };
    const auto bytes = [&](std::string_view cell) {
        std::string buffer;
        cell = plain_number(cell, row.separator, buffer);
        const auto bare = to_number(cell);
        const double size = bare ? *bare * size_unit : static_cast<double>(parse_size(cell));
        if (size > static_cast<double>(max_size_bytes)) throw ValueError("is above the limit of 2^60 bytes");
        return size;
    };
    // No probability has thousands.
    const auto share = [](std::string_view cell) {
        std::string text(cell);
        std::ranges::replace(text, ',', '.');
        return parse_share(text);
    };
    return {number("the size", columns.size, bytes), number("the probability", columns.probability, share)};
}

void append_point(SizeCdf& cdf, SizeCdf::Point point, const LineReader& words) {
    const SizeCdf::Point before = cdf.points.empty() ? point : cdf.points.back();
    if (point.bytes < before.bytes) words.refuse("the size is below that of the row before");
    if (point.probability < before.probability)
        words.refuse("the probability is below that of the row before; it must be cumulative");
    cdf.points.push_back(point);
}

void scale_to_one(SizeCdf& cdf, const LineReader& words) {
    const double last = cdf.points.back().probability;
    if (std::abs(last - 1) > rounding_error && std::abs(last / 100 - 1) > rounding_error) {
        words.refuse(fmt::format("the last probability is {}, and not 1 or 100; is the file complete?", last));
    }
    for (SizeCdf::Point& point : cdf.points) point.probability /= last;
}

double mean_of(const SizeCdf& cdf) {
    const std::vector<SizeCdf::Point>& points = cdf.points;
    double mean = points.front().bytes * points.front().probability;
    for (std::size_t i = 1; i < points.size(); ++i) {
        mean += (points[i].probability - points[i - 1].probability) * (points[i].bytes + points[i - 1].bytes) / 2;
    }
    return mean;
}

SizeCdf in_steps(const SizeCdf& cdf) {
    SizeCdf steps{{cdf.points.front()}};
    for (std::size_t i = 1; i < cdf.points.size(); ++i)
        steps.points.insert(steps.points.end(), {{cdf.points[i].bytes, cdf.points[i - 1].probability}, cdf.points[i]});
    return steps;
}

/// A number alone above the rows.
struct LoneNumber {
    double value;
    std::size_t line;
};

/// Homa's files begin with their mean, which is that of the listed sizes alone. Others may begin with a count of rows.
bool is_discrete(const SizeCdf& cdf, LoneNumber first, double size_unit, const std::string& file) {
    const double listed = mean_of(in_steps(cdf)) / size_unit, interpolated = mean_of(cdf) / size_unit;
    const bool nearer_listed = std::abs(first.value - listed) <= std::abs(first.value - interpolated);
    const double nearer = nearer_listed ? listed : interpolated;
    if (std::abs(first.value - nearer) <= nearer / 100 || listed == interpolated) return nearer_listed;
    if (first.value == static_cast<double>(cdf.points.size())) return false;
    throw AmbiguousInput(
        {file, first.line},
        fmt::format("{} is neither the mean of the listed sizes, {:.6g}, nor the mean with those between "
                    "them, {:.6g}; write discrete: true if only the listed sizes occur, or discrete: false",
                    first.value, listed, interpolated),
        "discrete");
}

}  // namespace

std::uint64_t SizeCdf::sample(double uniform) const {
    const auto above = std::ranges::upper_bound(points.begin(), points.end() - 1, uniform, {}, &Point::probability);
    double bytes = above->bytes;
    if (above != points.begin()) {
        const Point& below = above[-1];
        bytes = below.bytes +
                (bytes - below.bytes) * (uniform - below.probability) / (above->probability - below.probability);
    }
    return std::max<std::uint64_t>(1, std::llround(bytes));
}

SizeCdf import_size_cdf(const std::string& file, std::string_view text, const CdfOptions& options) {
    text = plain_text(file, text);
    SizeCdf cdf;
    std::optional<LoneNumber> lone;
    auto size_unit = static_cast<double>(options.size_unit);
    Row header{};
    Columns columns;
    LineReader words(file, text, ";\"");
    while (words.next()) {
        const Row row = row_of(words);
        if (row.cells.empty()) continue;
        if (cdf.points.empty() && is_heading(words, row)) {
            header = row;
            std::string number(row.cells.size() == 1 ? row.cells[0] : "");
            std::ranges::replace(number, ',', '.');
            if (const auto value = to_number(number)) lone = {*value, words.line()};
            continue;
        }
        if (cdf.points.empty()) columns = columns_of(header, row);
        words.expect(row.cells.size() == columns.count,
                     columns.is_pfabric ? "packets 1 probability" : "size probability");
        if (size_unit == 0) size_unit = stated_unit(words, {text.data(), words.text().data()}, columns);
        append_point(cdf, read_point(words, row, columns, size_unit), words);
    }
    if (cdf.points.empty()) words.refuse("found no row with a size and a cumulative probability");
    scale_to_one(cdf, words);
    if (options.discrete ? *options.discrete : lone && is_discrete(cdf, *lone, size_unit, file)) cdf = in_steps(cdf);
    cdf.mean_bytes = mean_of(cdf);
    if (cdf.mean_bytes < 0.5) words.refuse("the mean size is under one byte");
    return cdf;
}

}  // namespace fmsim::scenarios
