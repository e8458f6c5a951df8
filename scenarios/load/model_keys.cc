#include "scenarios/load/model_keys.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "models/core/configured.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

using models::Key;
using models::Unit;
using models::Value;

Value whole(std::uint64_t number) {
    return {.number = static_cast<double>(number), .whole = number >> std::numeric_limits<double>::digits ? number : 0};
}

Value read_in_unit(const Node& node, Unit unit) {
    switch (unit) {
        case Unit::number:
            return {read_number(node)};
        case Unit::integer:
            return whole(read_count(node, 0, std::numeric_limits<std::uint64_t>::max()));
        case Unit::flag:
            return whole(read_flag(node));
        case Unit::time:
            return whole(read_time(node).count());
        case Unit::rate:
            return whole(read_rate(node).bits_per_second);
        case Unit::size:
            return whole(read_size(node));
        case Unit::queue_size: {
            const QueueSize size = read_queue_size(node);
            return {static_cast<double>(size.amount), size.in_packets};
        }
        default:
            node.fail("has a unit that only a program's keys can have");
    }
}

/// For a key `a.b`. The first is empty for a key that is in no map of its own.
std::pair<std::string_view, std::string_view> split(std::string_view name) {
    const std::size_t dot = name.find('.');
    if (dot == std::string_view::npos) return {"", name};
    return {name.substr(0, dot), name.substr(dot + 1)};
}

Node* find_key(Node& map, std::string_view name) {
    const auto [outer, inner] = split(name);
    Node* const holder = outer.empty() ? &map : map.find(outer);
    return holder ? holder->find(inner) : nullptr;
}

void allow_inner_keys(Node& map, const models::ModelType& type) {
    std::map<std::string_view, Words> by_outer;
    for (const Key& key : type.keys) {
        if (const auto [outer, inner] = split(key.name); !outer.empty()) by_outer[outer].push_back(inner);
    }
    for (const auto& [outer, names] : by_outer) {
        if (Node* holder = map.find(outer)) holder->allow_keys(names);
    }
}

}  // namespace

Words outer_names(const models::ModelType& type) {
    Words names;
    for (const Key& key : type.keys) {
        const std::string_view name = std::string_view(key.name).substr(0, key.name.find('.'));
        if (std::ranges::find(names, name) == names.end()) names.push_back(name);
    }
    return names;
}

std::string format_value(const Value& value, Unit unit) {
    if (value.is_word) return value.text;
    switch (unit) {
        case Unit::number:
            return format_number(value.number);
        case Unit::flag:
            return value.number != 0 ? "true" : "false";
        case Unit::time:
            return format_time(Time(std::min<std::uint64_t>(value.count(), sim::max_time.count())));
        case Unit::rate:
            return format_rate({value.count()});
        case Unit::size:
        case Unit::sizes:
            return format_size(value.count());
        case Unit::queue_size:
            return format_queue_size({value.count(), value.in_packets});
        default:
            return std::to_string(value.count());
    }
}

std::optional<Value> ValueReader::find_word(const Node& node, const Key& key) {
    for (const std::string& word : key.words) {
        if (node.is_scalar() && equal_ignoring_case(trimmed(node.text), word)) return Value::word(word);
    }
    return std::nullopt;
}

Value ValueReader::read_one(Node& node, const Key& key) const {
    if (key.unit == Unit::word) return Value::word(key.words[read_choice(node, {key.words.begin(), key.words.end()})]);
    if (const std::optional<Value> word = find_word(node, key)) return *word;
    if (key.form == Key::Form::one_or_nodes && (node.scalar().empty() || is_letter(node.text[0]))) {
        node.refuse(fmt::format("should be {}{}a number or a list of nodes", fmt::join(key.words, ", "),
                                key.words.empty() ? "" : ", "));
    }
    Value value = read_in_unit(node, key.unit);
    // A default may lie outside the range, to mean "none" or "automatic", and is written out like any value.
    const bool too_small = value.number < key.least;
    if (value != key.default_value && (too_small || value.number > key.most))
        refuse_range(node, too_small, format_value({too_small ? key.least : key.most, value.in_packets}, key.unit));
    return value;
}

Value ValueReader::read_nodes(Node& list) const { list.fail("is a list of nodes, which only a program's keys can be"); }

Value ValueReader::read(Node& node, const Key& key) const {
    if (key.form == Key::Form::one) return read_one(node, key);
    const bool takes_nodes = key.form == Key::Form::one_or_nodes || key.unit == Unit::node;
    if (key.form != Key::Form::list && node.is_scalar() && !(takes_nodes && is_range_of_nodes(node)))
        return read_one(node, key);
    if (takes_nodes) return read_nodes(node);
    Value list = Value::list({});
    for (Node& item : node.items()) list.items.push_back(read_one(item, key));
    return list;
}

models::ModelChoice default_model(const models::ModelType& type) {
    models::ModelChoice model{type.name, {}, !type.is_built_in};
    for (const Key& key : type.keys) model.values.push_back(key.default_value);
    return model;
}

void read_model_keys(Node& map, const models::ModelType& type, models::ModelChoice& model, const ValueReader& reader) {
    allow_inner_keys(map, type);
    for (std::size_t i = 0; i < type.keys.size(); ++i) {
        const Key& key = type.keys[i];
        Node* node = find_key(map, key.name);
        if (!node && key.is_required && model.values[i].is_absent) {
            const auto [outer, inner] = split(key.name);
            node = &(outer.empty() ? map : map.at(outer)).at(inner);
        }
        if (node) model.values[i] = reader.read(*node, key);
    }
}

void fill_model_keys(Node& map, const models::ModelType& type, const models::ModelChoice& model) {
    for (std::size_t i = 0; i < type.keys.size(); ++i) {
        const Key& key = type.keys[i];
        const Value& value = model.values[i];
        if (value.is_absent || find_key(map, key.name)) continue;
        const auto [outer, inner] = split(key.name);
        Node& node =
            (outer.empty() ? map : map.fill_map(outer)).fill(inner, value.is_list ? "" : format_value(value, key.unit));
        if (!value.is_list) continue;
        node.kind = Node::Kind::list;
        for (const Value& item : value.items)
            node.children.push_back({.kind = Node::Kind::scalar, .text = format_value(item, key.unit)});
        node.adopt_descendants();
    }
}

models::ModelChoice read_model_section(Node& parent, const models::StatefulType& type) {
    models::ModelChoice model = default_model(type);
    if (type.keys.empty() && !parent.find(type.name)) return model;
    Node& section = parent.fill_map(type.name);
    section.allow_keys(names_of(type.keys));
    fill_model_keys(section, type, model);
    read_model_keys(section, type, model);
    check_model(section, type, model);
    return model;
}

void check_model(Node& where, const models::StatefulType& type, const models::ModelChoice& model) {
    try {
        const models::Configured<models::StatefulType> trial(type, model);
    } catch (const std::invalid_argument& error) {
        refuse_model(where, type, error);
    }
}

void refuse_key(Node& keys, const models::KeyError& error) {
    const Node* node = find_key(keys, error.key);
    if (!node) keys.fail(fmt::format("has a {} that {}", error.key, error.what()));
    if (node->is_scalar()) node->refuse(error.what());
    node->fail(error.what());
}

void refuse_model(Node& keys, const models::ModelType& type, const std::invalid_argument& error) {
    if (const auto* about_key = dynamic_cast<const models::KeyError*>(&error)) refuse_key(keys, *about_key);
    keys.fail(fmt::format("does not suit {}: {}", type.name, error.what()));
}

}  // namespace fmsim::scenarios
