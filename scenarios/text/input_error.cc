#include "scenarios/text/input_error.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

constexpr std::size_t longest_quotation = 60;

bool continues_utf8(char c) { return (static_cast<unsigned char>(c) & 0xc0) == 0x80; }

/// Insertions, deletions, replacements and swaps of neighbours each count 1.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> before(b.size() + 1), last(b.size() + 1), row(b.size() + 1);
    std::iota(row.begin(), row.end(), std::size_t{0});
    for (std::size_t i = 1; i <= a.size(); ++i) {
        before.swap(last);
        last.swap(row);
        row[0] = i;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] != b[j - 1])});
            const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            if (swapped) row[j] = std::min(row[j], before[j - 2] + 1);
        }
    }
    return row.back();
}

}  // namespace

std::string located(const Location& where, std::string_view text) {
    if (where.file.empty()) return std::string(text);
    if (where.line == 0) return fmt::format("{}: {}", where.file, text);
    if (where.column == 0) return fmt::format("{}:{}: {}", where.file, where.line, text);
    return fmt::format("{}:{}:{}: {}", where.file, where.line, where.column, text);
}

std::string ValueError::cause(std::string_view subject, std::string_view text) const {
    return fmt::format("{} is {}, which {}", subject, in_quotes(text), what());
}

std::string in_quotes(std::string_view text) {
    std::size_t length = std::min(text.size(), longest_quotation);
    while (length > 0 && length < text.size() && continues_utf8(text[length])) --length;
    std::string out = "\"";
    for (const char c : text.substr(0, length)) {
        const auto code = static_cast<unsigned char>(c);
        out += code < 0x20 || code == 0x7f ? fmt::format("\\x{:02x}", code) : std::string(1, c);
    }
    return out + (length < text.size() ? "...\"" : "\"");
}

std::string grouped(std::size_t count) {
    return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", grouped(count / 1000), count % 1000);
}

std::string counted(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string did_you_mean(std::string_view word, const std::vector<std::string_view>& candidates) {
    if (word.size() > longest_quotation) return {};
    const std::string typed = lower_case(word);
    const std::size_t farthest = std::max<std::size_t>(1, (typed.size() + 1) / 3);
    std::size_t least = farthest + 2;
    std::string_view nearest;
    for (const std::string_view candidate : candidates) {
        if (candidate.size() > 2 * longest_quotation) continue;
        const std::string known = lower_case(candidate);
        std::size_t distance = edit_distance(typed, known);
        if (distance > farthest || distance >= std::max(typed.size(), known.size())) {
            // A part of a name, or a name with something added, is worth suggesting when nothing is nearer.
            const bool overlaps =
                std::min(typed.size(), known.size()) >= 3 && (contains(known, typed) || contains(typed, known));
            distance = farthest + (overlaps ? 1 : 2);
        }
        if (distance < least) {
            least = distance;
            nearest = candidate;
        }
    }
    if (nearest.empty()) return {};
    // The common combining accents begin with this byte, and the two spellings look alike.
    const bool decomposed = contains(word, "\xcc") != contains(nearest, "\xcc");
    return fmt::format("; did you mean {}{}?", in_quotes(nearest),
                       decomposed ? ", whose accents are encoded differently (Unicode's NFC and NFD)" : "");
}

}  // namespace fmsim::scenarios
