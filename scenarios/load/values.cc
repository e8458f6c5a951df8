#include "scenarios/load/values.h"

#include <fmt/format.h>

#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

using models::Unit;
using models::Value;

template <class Parser>
auto parse(const Node& node, Parser parser) {
    try {
        return parser(node.scalar());
    } catch (const ValueError& error) {
        node.refuse(error.what());
    }
}

[[noreturn]] void refuse_range(const Node& node, bool too_small, std::string_view bound) {
    node.refuse(fmt::format("{} {}", too_small ? "should be at least" : "is above the limit of", bound));
}

Value read_value(const Node& node, Unit unit) {
    const auto value = [](auto number) { return Value{static_cast<double>(number)}; };
    switch (unit) {
        case Unit::number:
            return value(parse(node, parse_share));
        case Unit::integer:
            return value(parse(node, parse_count));
        case Unit::flag:
            return value(read_flag(node));
        case Unit::time:
            return value(read_time(node).count());
        case Unit::rate:
            return value(read_rate(node).bits_per_second);
        case Unit::size:
            return value(read_size(node));
        case Unit::queue_size:
            break;
    }
    const QueueSize size = read_queue_size(node);
    return {static_cast<double>(size.amount), size.in_packets};
}

std::string format_value(Value value, Unit unit) {
    const auto whole = [&] { return static_cast<std::uint64_t>(value.number); };
    switch (unit) {
        case Unit::number:
            return format_number(value.number);
        case Unit::integer:
            return std::to_string(whole());
        case Unit::flag:
            return value.number != 0 ? "true" : "false";
        case Unit::time:
            return format_time(std::min(Time(static_cast<std::int64_t>(value.number)), sim::max_time));
        case Unit::rate:
            return format_rate({whole()});
        case Unit::size:
            return format_size(whole());
        case Unit::queue_size:
            break;
    }
    return format_queue_size({whole(), value.in_packets});
}

}  // namespace

Time read_time(const Node& node, Time most) {
    const Time time = parse(node, [](std::string_view text) { return parse_time(text); });
    if (time > most) refuse_range(node, false, format_time(most));
    return time;
}

Time read_positive_time(const Node& node) {
    const Time time = read_time(node);
    if (time == Time{}) node.refuse("should be above 0");
    return time;
}

BitRate read_rate(const Node& node) {
    return parse(node, [](std::string_view text) { return parse_rate(text); });
}

BitRate read_positive_rate(const Node& node) {
    const BitRate rate = read_rate(node);
    if (rate == BitRate{}) node.refuse("should be above 0");
    return rate;
}

std::uint64_t read_size(const Node& node, std::uint64_t least, std::uint64_t most) {
    const std::uint64_t bytes = parse(node, parse_size);
    if (bytes < least || bytes > most) refuse_range(node, bytes < least, format_size(std::clamp(bytes, least, most)));
    return bytes;
}

const Node& size_in(const Node& node) {
    const bool insists = node.is_map() && node.children.size() == 1 && node.children.front().key == "exactly";
    return insists ? node.children.front() : node;
}

QueueSize read_queue_size(const Node& node) { return parse(size_in(node), parse_queue_size); }

bool is_auto(const Node& node) { return node.is_scalar() && equal_ignoring_case(trimmed(node.text), "auto"); }

std::uint64_t read_count(const Node& node, std::uint64_t least, std::uint64_t most) {
    const std::uint64_t count = parse(node, parse_count);
    if (count < least || count > most) refuse_range(node, count < least, std::to_string(count < least ? least : most));
    return count;
}

double read_probability(const Node& node) {
    const double probability = parse(node, parse_share);
    if (probability < 0 || probability > 1) node.refuse("should be from 0 to 1, or a percentage such as 2%");
    return probability;
}

double read_positive_number(const Node& node) {
    const double number = parse(node, parse_share);
    if (number <= 0) node.refuse("should be above 0");
    return number;
}

bool read_flag(const Node& node) {
    const std::string word = lower_case(trimmed(node.scalar()));
    if (word == "true" || word == "yes" || word == "on") return true;
    if (word == "false" || word == "no" || word == "off") return false;
    node.refuse("should be true or false");
}

const std::string& read_name(const Node& node) {
    if (node.scalar().empty()) node.fail("is empty");
    return node.text;
}

std::size_t read_choice(const Node& node, const Words& choices) {
    auto found = std::ranges::find(choices, node.scalar());
    const auto folded = [](std::string_view word) { return lower_case(trimmed(word)); };
    if (found == choices.end()) found = std::ranges::find(choices, folded(node.text), folded);
    if (found == choices.end()) node.refuse("is unknown" + advice(node.text, choices));
    return found - choices.begin();
}

models::ModelChoice default_model(const models::ModelType& type) {
    models::ModelChoice model{type.name};
    for (const models::Key& key : type.keys) model.values.push_back(key.default_value);
    return model;
}

void read_model_keys(Node& map, const models::ModelType& type, models::ModelChoice& model) {
    for (std::size_t i = 0; i < type.keys.size(); ++i) {
        const models::Key& key = type.keys[i];
        const Node* node = map.find(key.name);
        if (!node) continue;
        const Value value = read_value(*node, key.unit);
        // A default may lie outside the range, to mean "none" or "automatic", and is written out like any value.
        if (value != key.default_value && (value.number < key.least || value.number > key.most)) {
            const bool too_small = value.number < key.least;
            refuse_range(*node, too_small,
                         format_value({too_small ? key.least : key.most, value.in_packets}, key.unit));
        }
        model.values[i] = value;
    }
}

void fill_model_keys(Node& map, const models::ModelType& type, const models::ModelChoice& model) {
    for (std::size_t i = 0; i < type.keys.size(); ++i) {
        map.fill(type.keys[i].name, format_value(model.values[i], type.keys[i].unit));
    }
}

models::ModelChoice read_model_section(Node& parent, const models::ModelType& type) {
    models::ModelChoice model = default_model(type);
    if (type.keys.empty() && !parent.find(type.name)) return model;
    Node& section = parent.fill_map(type.name);
    section.allow_keys(names_of(type.keys));
    fill_model_keys(section, type, model);
    read_model_keys(section, type, model);
    check_model(section, type, model);
    return model;
}

void check_model(const Node& where, const models::ModelType& type, const models::ModelChoice& model) {
    std::vector<std::uint64_t> state(type.state_bytes / sizeof(std::uint64_t) + 1);
    try {
        type.construct(state.data(), models::Settings(type.keys, model.values));
    } catch (const std::invalid_argument& error) {
        where.fail(fmt::format("does not suit {}: {}", type.name, error.what()));
    }
}

}  // namespace fmsim::scenarios
