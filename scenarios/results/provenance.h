// Which code gave a run's outcome.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fmsim::scenarios {

/// The release of fmsim that is running.
std::string_view fmsim_version();

struct PluginFile {
    std::string name;  ///< Without its folder. Only for people: a plugin that is renamed stays the same.
    std::string sha256;
    friend bool operator==(const PluginFile& a, const PluginFile& b) { return a.sha256 == b.sha256; }
};

/// Two runs of one scenario have the same outcome if this is equal.
struct Provenance {
    std::string release{fmsim_version()};
    std::vector<PluginFile> plugins;  ///< In the order of their hashes.
    friend bool operator==(const Provenance&, const Provenance&) = default;
};

/// This release, with the plugins at these paths. Throws InputError.
Provenance provenance_with(const std::vector<std::string>& plugins);

/// As in "fmsim 0.2.0" or "fmsim 0.2.0 with vegas.so (3fa4c1d2)".
std::string describe(const Provenance& provenance);

}  // namespace fmsim::scenarios
