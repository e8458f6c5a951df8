#include "scenarios/import/link_attributes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "scenarios/import/ambiguous_input.h"
#include "scenarios/import/stated_units.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

using namespace std::chrono_literals;
using Quantity = AttributeName::Quantity;

bool is_word_character(char c) { return is_letter(c) || is_digit(c) || static_cast<unsigned char>(c) >= 0x80; }

/// `ms` of `delay_ms`, `Delay (ms)` and `delayMs`.
std::string_view last_word(std::string_view key) {
    while (!key.empty() && !is_word_character(key.back())) key.remove_suffix(1);
    const auto is_capital = [](char c) { return c != lower_case(c); };
    std::size_t begin = key.size();
    while (begin > 0 && is_word_character(key[begin - 1])) {
        --begin;
        if (begin > 0 && is_capital(key[begin]) && !is_capital(key[begin - 1])) break;
    }
    return key.substr(begin);
}

/// `min` in a name is a minimum.
bool is_delay_unit(std::string_view word) {
    try {
        return !word.empty() && !is_digit(word[0]) && parse_time(fmt::format("1 {}", word)) <= 1s;
    } catch (const ValueError&) {
        return false;
    }
}

std::optional<double> meters_in(std::string_view unit) {
    const std::string word = lower_case(unit);
    if (word == "m" || word.starts_with("met")) return 1;
    if (word == "km" || word.starts_with("kilomet")) return 1000;
    if (word == "mi" || word.starts_with("mile")) return 1609.344;
    return std::nullopt;
}

bool read_delay_name(std::string_view key, AttributeName& name) {
    const auto has = [&](std::string_view part) { return contains(name.plain, part); };
    name.is_round_trip = name.plain.starts_with("rtt") || name.plain.ends_with("rtt") || has("roundtrip");
    if (!has("delay") && !has("latenc") && !name.is_round_trip) return false;
    if (std::ranges::any_of(std::array{"jitter", "std", "deviation"}, has) || (has("var") && !has("variable")))
        return false;
    if (is_delay_unit(last_word(key))) name.unit = last_word(key);
    for (const std::string_view unit : {"ms", "us", "ns"}) {
        if (name.plain.ends_with(fmt::format("delay{}", unit)) || name.plain.ends_with(fmt::format("latency{}", unit)))
            name.unit = unit;
    }
    return true;
}

/// What follows one of the `words`, with or without `max`, `link` or `edge` before it and `in` after it. Sets the
/// name's rank.
std::optional<std::string_view> after_one_of(std::initializer_list<std::string_view> words, std::string_view letters,
                                             AttributeName& name) {
    const auto drop = [&](std::string_view word) {
        const bool found = equal_ignoring_case(letters.substr(0, word.size()), word);
        if (found) letters.remove_prefix(word.size());
        return found;
    };
    const bool is_most = drop("maximum") || drop("max");
    const bool of_link = drop("link") || drop("edge");
    const auto word = std::ranges::find_if(words, drop);
    if (word == words.end()) return std::nullopt;
    name.rank = static_cast<int>(word - words.begin() + (2 * is_most + of_link) * std::ssize(words));
    drop("in");
    return letters;
}

bool read_rate_name(std::string_view letters, AttributeName& name) {
    if (name.plain == "linkspeedraw") {
        name.unit = "bps";
        name.rank = -1;
        return true;
    }
    const auto unit =
        after_one_of({"rate", "bandwidth", "capacity", "speed", "datarate", "bitrate", "bw"}, letters, name);
    if (!unit) return false;
    name.unit = spelt_rate_unit(*unit);
    const std::string word = lower_case(name.unit);
    const auto ends_with = [&](std::string_view base) { return word.ends_with(base); };
    return word.empty() || std::ranges::any_of(std::array{"bps", "b/s", "bit", "bits"}, ends_with);
}

bool read_length_name(std::string_view letters, AttributeName& name) {
    const auto unit = after_one_of({"distance", "dist", "length"}, letters, name);
    name.unit = unit.value_or("");
    return unit && !name.plain.starts_with("max");
}

AttributeName read_name(std::string_view key) {
    std::string letters;
    std::ranges::copy_if(key, std::back_inserter(letters), is_word_character);
    AttributeName name{.plain = lower_case(letters)};
    if (name.plain.ends_with("unit") || name.plain.ends_with("units")) {
        name.quantity = Quantity::unit;
        name.plain.resize(name.plain.rfind("unit"));
    } else if (read_delay_name(key, name)) {
        name.quantity = Quantity::delay;
    } else if (read_rate_name(letters, name)) {
        name.quantity = Quantity::rate;
    } else if (read_length_name(letters, name)) {
        name.quantity = Quantity::length;
    }
    return name;
}

/// Such as `delay_model "constant"` and `low_latency "true"`, but not `LinkDelay "high"`.
bool is_remark(std::string_view plain_name, std::string_view value) {
    const bool is_flag = equal_ignoring_case(value, "true") || equal_ignoring_case(value, "false");
    const bool names_delay = plain_name.ends_with("delay") || plain_name.ends_with("latency");
    return is_flag || (!names_delay && std::ranges::none_of(value, is_digit));
}

/// Throws ValueError.
BitRate parse_speed(std::string_view text) {
    const Decimal number = read_decimal(text);
    return parse_rate(fmt::format("{}{}", number.text, spelt_rate_unit(number.unit)));
}

}  // namespace

LinkAttributes::LinkAttributes(const GraphFile& file, const AttributedGraph& graph, BareUnits origin,
                               GraphBuilder& builder)
    : file_(file),
      is_drawing_(graph.is_drawing),
      origin_(origin),
      builder_(builder),
      graphs_units_(units_in(graph.whole)) {}

const AttributeName& LinkAttributes::name_of(std::string_view key) {
    const auto [known, is_new] = names_.try_emplace(key);
    AttributeName& name = known->second;
    if (!is_new) return name;
    name = read_name(key);
    if (const std::string& chosen = file_.options.delay_attribute; !chosen.empty()) {
        if (name.quantity == Quantity::delay) name.quantity = Quantity::other;
        if (equal_ignoring_case(key, chosen)) name.quantity = Quantity::delay;
    }
    return name;
}

LinkAttributes::Units LinkAttributes::units_in(const AttributedGraph::Element& element) {
    Units units;
    for (const AttributedGraph::Attribute& attribute : element.attributes) {
        const AttributeName& name = name_of(attribute.key);
        if (name.quantity == Quantity::unit && !attribute.is_missing())
            units.emplace(name.plain, trimmed(attribute.value));
    }
    return units;
}

std::vector<LinkAttributes::Value> LinkAttributes::values_of(const AttributedGraph::Element& edge, const Units& units,
                                                             Quantity quantity) {
    const auto unit_of = [&](const AttributeName& name) -> std::string_view {
        if (!name.unit.empty()) return name.unit;
        for (const Units* stated : std::array<const Units*, 2>{&units, &graphs_units_}) {
            if (const auto found = stated->find(name.plain); found != stated->end()) return found->second;
        }
        return "";
    };
    std::vector<Value> values;
    for (const AttributedGraph::Attribute& attribute : edge.attributes) {
        const AttributeName& name = name_of(attribute.key);
        if (name.quantity != quantity) continue;
        if (attribute.is_nested && quantity == Quantity::delay)
            refuse_delay(attribute, fmt::format("{} holds other attributes, and not a time", attribute.key));
        if (attribute.is_missing()) continue;
        Value& value = values.emplace_back(Value{&attribute, &name, std::string(trimmed(attribute.value))});
        if (const std::string_view unit = unit_of(name); !unit.empty() && to_number(value.text))
            value.text.append(" ").append(unit);
    }
    return values;
}

void LinkAttributes::read_rate_and_delay(const AttributedGraph::Element& edge, LinkValues& link) {
    const Units units = units_in(edge);
    link.rate = rate_of(values_of(edge, units, Quantity::rate));
    link.delay = delay_of(values_of(edge, units, Quantity::delay));
    if (!link.delay) link.delay = delay_of_length(values_of(edge, units, Quantity::length));
}

std::optional<BitRate> LinkAttributes::rate_of(std::vector<Value> rates) {
    // A value with a unit counts before any without.
    std::ranges::stable_sort(rates, {}, [](const Value& rate) {
        return std::tuple(rate.text.find_first_of("0123456789") > 1, to_number(rate.text).has_value(), rate.name->rank);
    });
    if (rates.empty()) return std::nullopt;
    const Value& rate = rates.front();
    const AttributedGraph::Attribute& attribute = *rate.attribute;
    const bool is_note = !(is_digit(rate.text[0]) || rate.text[0] == '.' || rate.name->rank < 0) ||
                         (is_drawing_ && rate.name->plain == "speed" && file_.options.rate_unit == BitRate{});
    if (!is_note && to_number(rate.text))
        return builder_.read_rate(rate.text, origin_.rate, attribute.key, attribute.line);
    try {
        return parse_speed(rate.text);
    } catch (const ValueError& error) {
        if (!is_note && !file_.options.ignore_unclear_rates) {
            throw AmbiguousInput(
                {file_.path, attribute.line},
                error.cause(attribute.key, rate.text) + "; mend it, or give such links defaults.link.rate", "rate_unit",
                attribute.key);
        }
    }
    builder_.ignore_rate(attribute.line);
    return std::nullopt;
}

Time LinkAttributes::read_delay(const Value& delay) {
    const AttributedGraph::Attribute& attribute = *delay.attribute;
    const std::string& name = delay.name->plain;
    const Time unit = name == "latency" ? origin_.latency : name == "delay" ? origin_.delay : Time{};
    try {
        const Time time = to_number(delay.text) >= 0.0
                              ? builder_.read_delay(delay.text, unit, attribute.key, attribute.line)
                              : parse_time(delay.text);
        return delay.name->is_round_trip ? time / 2 : time;
    } catch (const ValueError& error) {
        refuse_delay(attribute, error.cause(attribute.key, delay.text));
    }
}

void LinkAttributes::refuse_delay(const AttributedGraph::Attribute& attribute, const std::string& cause) const {
    throw AmbiguousInput({file_.path, attribute.line},
                         cause + "; if it is not the link's delay, give delay_attribute: another's name, or none",
                         "delay_attribute", attribute.key);
}

std::optional<Time> LinkAttributes::delay_of(std::vector<Value> delays) {
    const auto is_latency = [](const Value& delay) { return delay.name->plain == "latency"; };
    const bool has_latency = std::ranges::any_of(delays, is_latency);
    std::erase_if(delays, [&](const Value& delay) {
        return delay.name->plain == "delay" ? has_latency : is_remark(delay.name->plain, delay.text);
    });
    if (delays.empty()) return std::nullopt;
    builder_.found_delay_attribute();
    const Value& first = delays.front();
    const Time delay = read_delay(first);
    for (const Value& other : delays) {
        // The same key again is a default that the first has replaced.
        if (other.name == first.name || read_delay(other) == delay) continue;
        throw AmbiguousInput(
            {file_.path, other.attribute->line},
            fmt::format("the link's delay could be its {0}, {1}, or its {2}, {3}; beside file, write "
                        "delay_attribute: {0} or delay_attribute: {2}",
                        first.attribute->key, in_quotes(first.text), other.attribute->key, in_quotes(other.text)),
            "delay_attribute", other.attribute->key);
    }
    return delay;
}

std::optional<Time> LinkAttributes::delay_of_length(const std::vector<Value>& lengths) const {
    for (const Value& length : lengths) {
        const std::string_view text = length.text;
        const std::size_t end = std::min(text.find_first_not_of("0123456789.eE+-"), text.size());
        // TopoHub's `dist` is in km.
        const bool is_topohubs = length.name->plain == "dist";
        const auto unit = end == text.size() && is_topohubs ? 1000 : meters_in(trimmed(text.substr(end)));
        if (!unit && !is_topohubs) continue;
        try {
            const double meters = parse_number(unit ? text.substr(0, end) : text) * unit.value_or(0);
            if (meters < 0) throw ValueError("is negative");
            if (meters > 1e14) throw ValueError("is above the limit of 1e11 km");
            return fibre_delay(meters);
        } catch (const ValueError& error) {
            throw InputError({file_.path, length.attribute->line}, error.cause(length.attribute->key, text));
        }
    }
    return std::nullopt;
}

}  // namespace fmsim::scenarios
