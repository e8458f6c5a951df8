#include "scenarios/results/table_file.h"

#include <fmsim/sim/random.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "scenarios/results/output_file.h"
#include "scenarios/text/csv.h"

namespace fmsim::scenarios {
namespace {

constexpr std::size_t longest_number = 24;

constexpr auto powers_of_ten = [] {
    std::array<std::uint64_t, 13> powers{1};
    for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
    return powers;
}();

/// Of a fraction with so many decimal `places`: its point and digits without the last zeros, so nothing for 0.
char* write_fraction(char* out, std::uint64_t fraction, int places) {
    if (fraction == 0) return out;
    // The point takes the place of a leading 1, which keeps the zeros that follow it.
    char* end = std::to_chars(out, out + longest_number, fraction + powers_of_ten[places]).ptr;
    *out = '.';
    while (end[-1] == '0') --end;
    return end;
}

char* write_nanoseconds(char* out, sim::Time time) {
    out = std::to_chars(out, out + longest_number, time.count() / 1000).ptr;
    return write_fraction(out, std::abs(time.count() % 1000), 3);
}

/// What `%.9g` gives for a number that it writes without an exponent, in a fifth of the library's time. Else null.
char* write_ordinary_real(char* out, double number) {
    if (!(number >= 1e-4 && number < 1e8)) return nullptr;
    int places = 1;
    while (places < 12 && number * static_cast<double>(powers_of_ten[places]) < 1e8) ++places;
    constexpr int mantissa_bits = 52;
    constexpr std::uint64_t hidden_bit = std::uint64_t{1} << mantissa_bits;
    const auto bits = std::bit_cast<std::uint64_t>(number);
    const int shift = 1023 + mantissa_bits - static_cast<int>(bits >> mantissa_bits);
    const sim::Uint128 exact = sim::Uint128{bits % hidden_bit + hidden_bit} * powers_of_ten[places];
    auto digits = static_cast<std::uint64_t>(exact >> shift);
    // The search for `places` rounds, and so may be off by one beside a power of ten.
    if (digits < powers_of_ten[8] || digits >= powers_of_ten[9]) return nullptr;
    const sim::Uint128 rest = exact - (sim::Uint128{digits} << shift), half = sim::Uint128{1} << (shift - 1);
    digits += rest > half || (rest == half && digits % 2 == 1);
    const std::uint64_t whole = number < 1 && digits < powers_of_ten[places] ? 0 : digits / powers_of_ten[places];
    out = std::to_chars(out, out + longest_number, whole).ptr;
    return write_fraction(out, digits - whole * powers_of_ten[places], places);
}

}  // namespace

std::string nanoseconds_text(sim::Time time) {
    char text[2 * longest_number];
    return {text, write_nanoseconds(text, time)};
}

char* Rows::digits(char* out, std::uint64_t number) { return std::to_chars(out, out + longest_number, number).ptr; }

char* Rows::cell(char* out, double number) {
    if (std::bit_cast<std::uint64_t>(number) == 0) return cell(out, std::uint64_t{0});
    if (char* end = write_ordinary_real(out, number)) return end;
    return std::to_chars(out, out + longest_number, number, std::chars_format::general, 9).ptr;
}

char* Rows::cell(char* out, sim::Time time) { return time == sim::never ? out : write_nanoseconds(out, time); }

char* Rows::cell(char* out, std::string_view text) {
    // Nearly every name is of characters that need no care anywhere, or like `-` only at its start.
    bool is_plain = !text.starts_with('-') && !text.starts_with('=') && !text.starts_with('@');
    char* end = out;
    for (const char c : text) {
        is_plain &= c >= '-' && c <= '~' && c != ';';
        *end++ = c;
    }
    if (is_plain) return end;
    std::string escaped;
    append_csv_text(escaped, text);
    return std::ranges::copy(escaped, out).out;
}

TableFile::TableFile(std::filesystem::path path, std::string_view header) : path_(std::move(path)) {
    write_file(path_, {bytes_of(header), bytes_of("\n")});
}

void TableFile::write_rows() {
    append_to_file(path_, {bytes_of(rows_.text())});
    rows_.clear();
}

}  // namespace fmsim::scenarios
