// Presets: named sets of values for a transport's keys, and for those of its congestion controls.
#pragma once

#include <fmsim/models/settings.h>

#include <string>
#include <utility>
#include <vector>

namespace fmsim::models {

/// A scenario chooses one with the key `preset`. It gives its values to the keys that the scenario does not write, so
/// the transport reads only those keys.
struct Preset {
    static constexpr const char* key = "preset";

    std::string name;
    /// `a.b` is the key `b` of the congestion control `a`.
    std::vector<std::pair<std::string, Value>> values;
};

/// The key `preset`, for a transport's `keys()`. Its default is `none`, whose `items` carry the presets to the loader.
inline Key preset_key(const std::vector<Preset>& presets) {
    Key key = Key::choice(Preset::key, {"none"});
    for (const Preset& preset : presets) {
        key.words.push_back(preset.name);
        Value& carried = key.default_value.items.emplace_back(Value::word(preset.name));
        for (const auto& [name, value] : preset.values) carried.items.push_back({.text = name, .items = {value}});
    }
    return key;
}

/// Those that preset_key has put among these keys.
inline std::vector<Preset> presets_in(const std::vector<Key>& keys) {
    std::vector<Preset> presets;
    for (const Key& key : keys) {
        if (key.name != Preset::key || key.unit != Unit::word) continue;
        for (const Value& carried : key.default_value.items) {
            Preset& preset = presets.emplace_back(Preset{carried.text, {}});
            for (const Value& each : carried.items) preset.values.emplace_back(each.text, each.items.at(0));
        }
    }
    return presets;
}

}  // namespace fmsim::models
