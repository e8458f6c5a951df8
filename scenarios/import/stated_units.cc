#include "scenarios/import/stated_units.h"

#include <array>

#include "scenarios/text/input_error.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {

std::string spelt_rate_unit(std::string_view unit) {
    if (unit.empty() || std::string_view("kmgt").find(lower_case(unit[0])) == unit.npos)
        return equal_ignoring_case(unit, "bps") && unit != "Bps" ? "bps" : std::string(unit);
    const std::string_view rest = unit.substr(1);
    // A name such as `Bandwidth (MB/s)` comes without its marks.
    if (rest == "Bs") return unit[0] + std::string("B/s");
    // `pbs` is a slip that published files have.
    for (const std::string_view bits : {"", "b", "bs", "E", "bE", "igE", "pbs", "BPS", "bitps"}) {
        if (rest == bits) return unit[0] + std::string("bps");
    }
    return std::string(unit);
}

std::optional<Scale> size_unit_named(std::string_view word) {
    struct Prefix {
        std::string_view name;
        Scale scale;
    };
    constexpr auto prefixes = std::to_array<Prefix>({{"", {}},
                                                     {"k", {1, 3}},
                                                     {"kilo", {1, 3}},
                                                     {"m", {1, 6}},
                                                     {"mega", {1, 6}},
                                                     {"g", {1, 9}},
                                                     {"giga", {1, 9}},
                                                     {"ki", {1 << 10}},
                                                     {"mi", {1 << 20}},
                                                     {"gi", {1 << 30}}});
    const std::string lower = lower_case(word);
    for (const auto& [prefix, scale] : prefixes) {
        if (!lower.starts_with(prefix)) continue;
        const std::string_view base = std::string_view(lower).substr(prefix.size());
        if (base == "bits" || (base == "bit" && !prefix.empty())) return Scale{scale.factor * 125, scale.exponent - 3};
        if (base == "bytes" || (base == "byte" && !prefix.empty())) return scale;
        if (base != "b" || prefix.empty()) continue;
        if (word.back() == 'b' && word != lower) throw ValueError("could mean bits (b) or bytes (B)");
        return scale;
    }
    return std::nullopt;
}

}  // namespace fmsim::scenarios
