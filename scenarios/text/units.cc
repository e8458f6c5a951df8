#include "scenarios/text/units.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "scenarios/text/decimal.h"
#include "scenarios/text/input_error.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

struct NamedScale {
    std::string_view name;
    Scale scale;
};

constexpr std::array time_units = std::to_array<NamedScale>({
    {"ns", {1, 3}},           {"us", {1, 6}},          {"ms", {1, 9}},           {"s", {1, 12}},
    {"ps", {1, 0}},           {"µs", {1, 6}},          {"μs", {1, 6}},           {"min", {6, 13}},
    {"h", {36, 14}},          {"nsec", {1, 3}},        {"usec", {1, 6}},         {"msec", {1, 9}},
    {"sec", {1, 12}},         {"second", {1, 12}},     {"seconds", {1, 12}},     {"nanosecond", {1, 3}},
    {"nanoseconds", {1, 3}},  {"microsecond", {1, 6}}, {"microseconds", {1, 6}}, {"millisecond", {1, 9}},
    {"milliseconds", {1, 9}}, {"minute", {6, 13}},     {"minutes", {6, 13}},
});

constexpr std::string_view prefix_letters = "kmgt";

/// A unit of data, such as Mbps, split into its multiplier (M) and the rest (bps).
struct DataUnit {
    Scale scale;
    std::string prefix;  ///< As the manual spells it.
    std::string_view base;
};

DataUnit split_prefix(std::string_view unit) {
    const std::size_t index = prefix_letters.find(lower_case(unit.front()));
    if (index == prefix_letters.npos) return {{}, "", unit};
    const std::string letter(1, "KMGT"[index]);
    const int step = static_cast<int>(index) + 1;
    if (unit.size() > 1 && lower_case(unit[1]) == 'i') return {{1ULL << (10 * step), 0}, letter + 'i', unit.substr(2)};
    return {{1, 3 * step}, letter, unit.substr(1)};
}

[[noreturn]] void refuse_unit(std::string_view unit, std::string_view known) {
    throw ValueError(fmt::format("has the unknown unit {}; use {}", in_quotes(unit), known));
}

Scale time_scale(const Decimal& number) {
    for (const NamedScale& unit : time_units) {
        if (equal_ignoring_case(number.unit, unit.name)) return unit.scale;
    }
    if (equal_ignoring_case(number.unit, "m")) {
        throw ValueError(fmt::format("could mean milliseconds or minutes; write {0}ms or {0}min", number.text));
    }
    refuse_unit(number.unit, "ps, ns, us, ms, s or min");
}

Scale rate_scale(const Decimal& number) {
    const auto [scale, prefix, base] = split_prefix(number.unit);
    const std::string word = lower_case(base);
    if (base == "B/s" || word == "byte/s" || word == "bytes/s") return {scale.factor * 8, scale.exponent};
    if (word == "bit" || word == "bits" || word == "bit/s" || word == "bits/s") return scale;
    if ((word == "bps" || word == "b/s") && base.front() == 'b') return scale;
    if (word == "bps" || word == "b/s" || word == "b" || word.empty()) {
        throw ValueError(
            fmt::format("could mean bits or bytes per second; write {0}{1}bps for bits or {0}{1}B/s for bytes",
                        number.text, prefix));
    }
    refuse_unit(number.unit, "bps, Kbps, Mbps, Gbps or Tbps");
}

Scale size_scale(const Decimal& number) {
    const auto [scale, prefix, base] = split_prefix(number.unit);
    if (base == "B" || equal_ignoring_case(base, "byte") || equal_ignoring_case(base, "bytes")) return scale;
    if (base == "b") {
        throw ValueError(
            fmt::format("could mean bits (b) or bytes (B); sizes are in bytes, so write {}{}B", number.text, prefix));
    }
    if (base.empty()) {
        throw ValueError(
            fmt::format("could count in 1000s or in 1024s; write {0}{1}B or {0}{1}iB", number.text, prefix[0]));
    }
    refuse_unit(number.unit, "B, KB, MB, GB, KiB, MiB or GiB");
}

[[noreturn]] void refuse_above(std::string_view limit) {
    throw ValueError(fmt::format("is above the limit of {}", limit));
}

std::uint64_t whole_number(const Decimal& number, std::string_view of_what) {
    const auto count = number.times({}, UINT64_MAX);
    if (!count) refuse_above(std::to_string(UINT64_MAX));
    if (!count->exact) throw ValueError(fmt::format("is not a whole number{}", of_what));
    return count->value;
}

std::uint64_t size_of(const Decimal& number) {
    const Scale scale = number.unit.empty() ? Scale{} : size_scale(number);
    const auto bytes = number.times(scale, max_size_bytes);
    if (!bytes) refuse_above("2^60 bytes");
    // Few decimal fractions of a power of two are whole, so there rounding is what the user expects.
    if (!bytes->exact && (scale.factor == 1 || bytes->value == 0)) throw ValueError("is not a whole number of bytes");
    return bytes->value;
}

/// In the largest of `units`, each 1000 times the one before, of which `value` has at least one.
std::string in_thousands(std::uint64_t value, std::initializer_list<std::string_view> units) {
    const std::string_view* unit = units.begin();
    std::uint64_t divisor = 1;
    int decimals = 0;
    for (; unit + 1 != units.end() && value / divisor >= 1000; ++unit, decimals += 3) divisor *= 1000;
    if (value % divisor == 0) return fmt::format("{}{}", value / divisor, *unit);
    std::string text = fmt::format("{}.{:0{}}", value / divisor, value % divisor, decimals);
    text.erase(text.find_last_not_of('0') + 1);
    return text.append(*unit);
}

}  // namespace

Time parse_time(std::string_view text, Time bare_unit) {
    const Decimal number = read_decimal(text);
    if (number.unit.empty() && bare_unit == Time{} && !number.is_zero()) {
        throw ValueError(fmt::format("has no unit; write {0}us or {0}ms", number.text));
    }
    const Scale scale = number.unit.empty() ? Scale::of(bare_unit.count()) : time_scale(number);
    const auto picoseconds = number.times(scale, sim::max_time.count());
    if (!picoseconds) refuse_above("53 days");
    if (picoseconds->value == 0 && !picoseconds->exact) throw ValueError("is below the limit of one picosecond");
    return Time(picoseconds->value);
}

BitRate parse_rate(std::string_view text, BitRate bare_unit) {
    const Decimal number = read_decimal(text);
    if (number.unit.empty() && bare_unit == BitRate{} && !number.is_zero()) {
        throw ValueError(fmt::format("has no unit; write {0}Mbps or {0}Gbps", number.text));
    }
    const Scale scale = number.unit.empty() ? Scale::of(bare_unit.bits_per_second) : rate_scale(number);
    const auto rate = number.times(scale, max_rate.bits_per_second);
    if (!rate) refuse_above(format_rate(max_rate));
    if (rate->value == 0 && !rate->exact) throw ValueError("is below the limit of one bit per second");
    return {rate->value};
}

std::uint64_t parse_size(std::string_view text) { return size_of(read_decimal(text)); }

QueueSize parse_queue_size(std::string_view text) {
    const Decimal number = read_decimal(text);
    for (const std::string_view unit : {"p", "pkt", "pkts", "packet", "packets"}) {
        if (equal_ignoring_case(number.unit, unit)) return {whole_number(number, " of packets"), true};
    }
    return {size_of(number), false};
}

std::uint64_t parse_count(std::string_view text) {
    const Decimal number = read_decimal(text);
    if (!number.unit.empty()) throw ValueError("is not a whole number");
    return whole_number(number, "");
}

std::optional<double> to_number(std::string_view text) {
    text = trimmed(text);
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
    return number;
}

double parse_number(std::string_view text) {
    const auto number = to_number(text);
    if (!number) throw ValueError("is not a number");
    return *number;
}

double parse_share(std::string_view text) {
    text = trimmed(text);
    if (!text.ends_with('%')) return parse_number(text);
    const std::string_view percent = trimmed(text.substr(0, text.size() - 1));
    // Moving the decimal point, unlike a division, gives 0.7% the very value of 0.007.
    return to_number(fmt::format("{}e-2", percent)).value_or(parse_number(percent) / 100);
}

double parse_probability(std::string_view text) {
    const double share = parse_share(text);
    if (share < 0 || share > 1) throw ValueError("is not between 0 and 1");
    return share;
}

std::string format_time(Time time) {
    return time == Time{} ? "0s" : in_thousands(time.count(), {"ps", "ns", "us", "ms", "s"});
}

std::string format_rate(BitRate rate) {
    return in_thousands(rate.bits_per_second, {"bps", "Kbps", "Mbps", "Gbps", "Tbps"});
}

std::string format_size(std::uint64_t bytes) {
    if (bytes % 100'000 == 0 || (bytes % 1000 == 0 && bytes < 1'000'000)) {
        return in_thousands(bytes, {"B", "KB", "MB", "GB"});
    }
    for (const auto& [shift, unit] : {std::pair{30, "GiB"}, {20, "MiB"}, {10, "KiB"}}) {
        if (bytes % (1ULL << shift) == 0) return fmt::format("{}{}", bytes >> shift, unit);
    }
    return fmt::format("{}B", bytes);
}

std::string format_queue_size(QueueSize size) {
    return size.in_packets ? fmt::format("{}p", size.amount) : format_size(size.amount);
}

std::string format_number(double number) { return fmt::format("{}", number); }

}  // namespace fmsim::scenarios
