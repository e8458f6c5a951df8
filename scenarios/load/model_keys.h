// The keys that models declare, from a scenario's tree and back into it.
#pragma once

#include <fmsim/models/registry.h>

#include <optional>

#include "scenarios/load/values.h"

namespace fmsim::scenarios {

/// Reads a key's value. Those that name nodes or files are for programs, whose reader knows more.
class ValueReader {
public:
    virtual ~ValueReader() = default;

    models::Value read(Node& node, const models::Key& key) const;
    virtual models::Value read_one(Node& node, const models::Key& key) const;
    /// Of a list, or of a single value for which is_range_of_nodes holds.
    virtual models::Value read_nodes(Node& list) const;
    virtual bool is_range_of_nodes(const Node&) const { return false; }

protected:
    static std::optional<models::Value> find_word(const Node& node, const models::Key& key);
};

/// As a scenario would write it.
std::string format_value(const models::Value& value, models::Unit unit);

/// The names that stand in the model's own map, where `a.b` stands as `a`.
Words outer_names(const models::ModelType& type);
/// A model with the default of each key.
models::ModelChoice default_model(const models::ModelType& type);
/// Takes those of the model's keys that `map` has, and refuses it if a required one still has no value.
void read_model_keys(Node& map, const models::ModelType& type, models::ModelChoice& model,
                     const ValueReader& reader = {});
/// Writes those of the model's keys that `map` lacks, and that have a value.
void fill_model_keys(Node& map, const models::ModelType& type, const models::ModelChoice& model);
/// The model with the keys under its name in `parent`, where the missing ones are filled in.
models::ModelChoice read_model_section(Node& parent, const models::StatefulType& type);
/// Lets the model's constructor refuse a combination of values, by throwing.
void check_model(Node& where, const models::StatefulType& type, const models::ModelChoice& model);

/// These turn what a model has thrown into an InputError at its keys.
[[noreturn]] void refuse_key(Node& keys, const models::KeyError& error);
[[noreturn]] void refuse_model(Node& keys, const models::ModelType& type, const std::invalid_argument& error);

}  // namespace fmsim::scenarios
