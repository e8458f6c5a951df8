// Loads scenarios that a test writes out.
#pragma once

#include <algorithm>
#include <fstream>
#include <tuple>

#include "scenarios/load/scenario.h"
#include "scenarios/text/input_error.h"
#include "tests/scenarios/same_network.h"
#include "tests/support/catch.h"
#include "tests/support/temporary_folder.h"

namespace fmsim::test {

inline const std::string chain =
    "topology:\n"
    "  hosts: [a, b]\n"
    "  switches: [r1, r2]\n"
    "  links:\n"
    "    - {between: [a, r1]}\n"
    "    - {between: [r1, r2], name: middle, rate: 100Mbps, delay: 5ms, queue: {limit: 100p}}\n"
    "    - {between: [r2, b]}\n";

class Loader {
public:
    models::Registry registry = models::built_in_models();

    std::filesystem::path write(const std::string& name, const std::string& text) const {
        const std::filesystem::path path = folder_.path() / name;
        std::filesystem::create_directories(path.parent_path());
        std::ofstream(path, std::ios::binary) << text;
        return path;
    }

    /// Every scenario that a test loads must also come back the same from its resolved form, in memory and on disk.
    scenarios::Scenario load_file(const std::filesystem::path& file, const std::vector<std::string>& sets = {}) const {
        std::vector<scenarios::Override> overrides;
        for (const std::string& set : sets) overrides.push_back(scenarios::parse_override(set));
        scenarios::Scenario first = scenarios::load_scenario(file, overrides, registry);
        for (const auto& input : first.resolved.inputs) write("results/inputs/" + input.name, input.bytes);
        const std::filesystem::path saved = write("results/scenario.yaml", first.resolved.text);
        INFO(first.resolved.text);
        try {
            require_same(first, scenarios::load_scenario(first.resolved, registry));
            require_same(first, scenarios::load_scenario(saved, {}, registry));
        } catch (const scenarios::InputError& error) {
            FAIL("the resolved scenario is refused: " << error.what());
        }
        return first;
    }

    scenarios::Scenario load(const std::string& text, const std::vector<std::string>& sets = {}) const {
        return load_file(write("s.yaml", text), sets);
    }

    /// The message, without the folder.
    std::string refusal(const std::string& text, const std::vector<std::string>& sets = {}) const {
        try {
            load(text, sets);
        } catch (const scenarios::InputError& error) {
            const std::string message = error.what();
            const std::string folder = folder_.path().string() + '/';
            return message.substr(message.starts_with(folder) ? folder.size() : 0);
        }
        return "not refused";
    }

private:
    static void require_same(const scenarios::Scenario& a, const scenarios::Scenario& b) {
        REQUIRE(same_network(a.spec, b.spec));
        REQUIRE((a.name == b.name && a.node_names == b.node_names && a.link_names == b.link_names));
        REQUIRE(a.resolved.text == b.resolved.text);
    }

    TemporaryFolder folder_;
};

inline const models::LinkProfile& profile_of(const scenarios::Scenario& scenario, models::LinkId link) {
    return scenario.spec.profiles.at(scenario.spec.links.at(link).profiles[0]);
}

}  // namespace fmsim::test
