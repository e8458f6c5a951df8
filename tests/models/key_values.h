#pragma once

#include <fmsim/models/settings.h>

#include <map>

namespace fmsim::test {

using Keys = std::map<std::string, models::Value>;

/// Those of `settings`, and else the keys' defaults.
inline std::vector<models::Value> values_of(const std::vector<models::Key>& keys, const Keys& settings) {
    std::vector<models::Value> values;
    for (const models::Key& key : keys)
        values.push_back(settings.contains(key.name) ? settings.at(key.name) : key.default_value);
    return values;
}

}  // namespace fmsim::test
