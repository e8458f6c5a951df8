// A transport's presets. A key has the value that the scenario writes, else that of the preset, else its default.
#pragma once

#include "scenarios/load/model_keys.h"

namespace fmsim::scenarios {

/// The keys of one model that any preset of a transport sets. The model is that transport, or a congestion control.
class PresetKeys {
public:
    PresetKeys(const models::TransportType& transport, const models::ModelType& model);

    /// Writes the model's other keys with their defaults, where `section` lacks them. These stay out of the resolved
    /// scenario: there they would count as written, and so override the preset of an entry or of `--set`.
    void fill_others(Node& section) const;
    /// Gives the values of `preset` to those keys that neither map writes. The maps are the transport's.
    void apply(std::string_view preset, Node& defaults, Node& entry, models::ModelChoice& choice) const;

private:
    struct Setting {
        std::string preset;
        std::size_t key;
        models::Value value;
    };

    bool is_written(Node& map, const models::Key& key) const;

    const models::ModelType& model_;
    bool is_control_;
    std::vector<Setting> settings_;
};

/// The preset that these values of a transport's keys choose; empty if it has no such key.
std::string chosen_preset(const models::TransportType& transport, const models::ModelChoice& choice);

}  // namespace fmsim::scenarios
