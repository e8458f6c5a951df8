// The units of the models, and how a model declares the keys that configure it.
#pragma once

#include <fmsim/sim/time.h>

#include <compare>
#include <cstdint>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace fmsim::models {

using sim::Time;

/// Nodes are numbered from 0: see the topology's page for the order.
using NodeId = std::uint32_t;

struct BitRate {
    std::uint64_t bits_per_second = 0;
    friend bool operator==(BitRate, BitRate) = default;
};

/// An amount of queue, in packets or in bytes.
struct QueueSize {
    std::uint64_t amount = 0;
    bool in_packets = false;
    friend bool operator==(QueueSize, QueueSize) = default;
};

/// How a key's value is written. It is held in the base unit: picoseconds, bits per second, bytes, or 0 and 1.
enum class Unit {
    number,
    integer,
    flag,
    time,
    rate,
    size,
    queue_size,
    /// One of the key's `words`.
    word,
    /// A node's name, for programs.
    node,
    /// A size, or a file with a distribution of sizes, for programs.
    sizes,
    /// A GOAL, Chakra or AICB file, for the program that replays them.
    schedule,
};

class SizeDistribution;
struct ImportedSchedule;

struct Value {
    double number = 0;
    bool in_packets = false;  ///< Only for Unit::queue_size.
    /// The number again, where it is too large for a double to hold exactly.
    std::uint64_t whole = 0;
    /// One of the key's `words`. For a program's keys, whatever was written.
    std::string text = {};
    bool is_word = false;
    bool is_absent = false;
    bool is_list = false;
    std::vector<Value> items = {};
    std::shared_ptr<const SizeDistribution> distribution = {};
    std::shared_ptr<const ImportedSchedule> schedule = {};

    static Value word(std::string text) { return {.text = std::move(text), .is_word = true}; }
    static Value list(std::vector<Value> items) { return {.is_list = true, .items = std::move(items)}; }
    /// As a default: the scenario may leave the key out, and Settings::has tells.
    static Value absent() { return {.is_absent = true}; }

    std::uint64_t count() const { return whole ? whole : static_cast<std::uint64_t>(number); }
    friend bool operator==(const Value&, const Value&) = default;
};

struct Key {
    /// `one_or_nodes` takes a list of nodes in place of its one value, as in `senders: [a, b]` for `senders: 2`.
    enum class Form { one, list, one_or_list, one_or_nodes };

    /// A program's `a.b` is the key `b` in a map `a`.
    std::string name;
    Unit unit = Unit::number;
    Value default_value;
    double least = 0;
    double most = std::numeric_limits<double>::max();
    /// What may be written in place of a value, such as `auto`.
    std::vector<std::string> words = {};
    Form form = Form::one;
    bool is_required = false;

    static Key required(std::string name, Unit unit, double least = 0,
                        double most = std::numeric_limits<double>::max()) {
        return {std::move(name), unit, Value::absent(), least, most, {}, Form::one, true};
    }
    static Key optional(std::string name, Unit unit, double least = 0,
                        double most = std::numeric_limits<double>::max()) {
        return {std::move(name), unit, Value::absent(), least, most};
    }
    /// The first word is the default.
    static Key choice(std::string name, std::vector<std::string> words) {
        return {std::move(name), Unit::word, Value::word(words.at(0)), 0, 0, std::move(words)};
    }
    Key as(Form other) && {
        form = other;
        return std::move(*this);
    }
    Key or_words(std::vector<std::string> others) && {
        words = std::move(others);
        return std::move(*this);
    }
};

/// A model throws this to refuse one key. The message is a clause that follows "KEY is VALUE, which".
class KeyError : public std::invalid_argument {
public:
    KeyError(std::string key_name, const std::string& clause) : invalid_argument(clause), key(std::move(key_name)) {}
    std::string key;
};

/// A model's keys, each with its value from the scenario or its default.
class Settings {
public:
    Settings(const std::vector<Key>& keys, const std::vector<Value>& values) : keys_(keys), values_(values) {}

    bool has(std::string_view key) const { return !value(key).is_absent; }
    double number(std::string_view key) const { return value(key).number; }
    /// A whole number, a size or a node.
    std::uint64_t count(std::string_view key) const { return value(key).count(); }
    bool flag(std::string_view key) const { return number(key) != 0; }
    Time time(std::string_view key) const { return Time(static_cast<std::int64_t>(count(key))); }
    BitRate rate(std::string_view key) const { return {count(key)}; }
    QueueSize queue_size(std::string_view key) const { return {count(key), value(key).in_packets}; }
    /// Empty where the key has a number. Where it has a word, its number is 0.
    std::string_view word(std::string_view key) const {
        return value(key).is_word ? std::string_view(value(key).text) : std::string_view();
    }
    const std::vector<Value>& list(std::string_view key) const { return value(key).items; }

    const Value& value(std::string_view key) const {
        for (std::size_t i = 0; i < keys_.size(); ++i) {
            if (keys_[i].name == key) return i < values_.size() ? values_[i] : keys_[i].default_value;
        }
        throw std::logic_error("a model reads the key \"" + std::string(key) + "\", which it did not declare");
    }

private:
    const std::vector<Key>& keys_;
    const std::vector<Value>& values_;
};

}  // namespace fmsim::models
