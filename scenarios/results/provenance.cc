#include "scenarios/results/provenance.h"

#include <fmt/format.h>

#include <algorithm>

#include "scenarios/results/encoding.h"
#include "scenarios/text/files.h"

namespace fmsim::scenarios {

std::string_view fmsim_version() { return FMSIM_VERSION; }

Provenance provenance_with(const std::vector<std::string>& plugins) {
    Provenance provenance;
    for (const std::filesystem::path path : plugins)
        provenance.plugins.push_back({path.filename(), sha256_text(read_file(path))});
    std::ranges::sort(provenance.plugins, {}, &PluginFile::sha256);
    return provenance;
}

std::string describe(const Provenance& provenance) {
    std::string text = "fmsim " + provenance.release;
    std::string_view joint = "with";
    for (const PluginFile& plugin : provenance.plugins) {
        text += fmt::format(" {} {} ({:.8})", joint, plugin.name, plugin.sha256);
        joint = "and";
    }
    return text;
}

}  // namespace fmsim::scenarios
