#include "scenarios/load/presets.h"

namespace fmsim::scenarios {

PresetKeys::PresetKeys(const models::TransportType& transport, const models::ModelType& model)
    : model_(model), is_control_(&model != &transport) {
    const std::string prefix = is_control_ ? model.name + '.' : "";
    for (const models::Preset& preset : transport.presets) {
        for (const auto& [name, value] : preset.values) {
            // A plugin that takes the place of a control may lack the key.
            for (std::size_t key = 0; key < model.keys.size(); ++key) {
                if (prefix + model.keys[key].name == name) settings_.push_back({preset.name, key, value});
            }
        }
    }
}

void PresetKeys::fill_others(Node& section) const {
    models::ModelChoice others = default_model(model_);
    for (const Setting& setting : settings_) others.values[setting.key] = models::Value::absent();
    fill_model_keys(section, model_, others);
}

bool PresetKeys::is_written(Node& map, const models::Key& key) const {
    Node* const section = is_control_ ? map.find(model_.name) : &map;
    return section && section->find(key.name);
}

void PresetKeys::apply(std::string_view preset, Node& defaults, Node& entry, models::ModelChoice& choice) const {
    const auto set = [&](std::size_t key, const models::Value& value) {
        if (!is_written(defaults, model_.keys[key]) && !is_written(entry, model_.keys[key])) choice.values[key] = value;
    };
    // An entry inherits the values of the default preset, which may be another.
    for (const Setting& setting : settings_) set(setting.key, model_.keys[setting.key].default_value);
    for (const Setting& setting : settings_) {
        if (setting.preset == preset) set(setting.key, setting.value);
    }
}

std::string chosen_preset(const models::TransportType& transport, const models::ModelChoice& choice) {
    for (std::size_t key = 0; key < transport.keys.size(); ++key) {
        if (transport.keys[key].name == models::Preset::key) return choice.values[key].text;
    }
    return {};
}

}  // namespace fmsim::scenarios
