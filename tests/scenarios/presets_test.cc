// Loader::load also requires that each scenario here comes back the same from its stored form.
#include "tests/scenarios/load_support.h"

namespace fmsim::test {
namespace {

using scenarios::Scenario;

struct Presets : Loader {
    /// One flow, with these keys under `defaults.tcp` and in its entry.
    Scenario with(const std::string& defaults, const std::string& entry, const std::vector<std::string>& sets = {}) {
        return load(chain + "defaults: {tcp: {" + defaults + "}}\ntraffic: [{kind: tcp, from: a, to: b, size: 1MB, " +
                        entry + "}]\n",
                    sets);
    }

    /// Which of `rack`, `delayed_ack` and `cubic.hystart` the flow has.
    std::string chosen(const Scenario& scenario) const {
        const models::TransportSpec& transport = scenario.spec.transports.at(scenario.spec.flows[0].transport);
        const models::TransportType& type = *models::Registry::find(registry.transports(), "tcp");
        const models::Settings own(type.keys, transport.model.values);
        const models::Settings control(registry.find_control(type, "cubic")->keys, transport.cc.values);
        return std::string(own.flag("rack") ? "r" : "") + (own.flag("delayed_ack") ? "d" : "") +
               (control.flag("hystart") ? "h" : "");
    }
};

TEST_CASE_METHOD(Presets, "a preset sets the keys of its transport and of the congestion control") {
    CHECK(chosen(with("", "")).empty());
    CHECK(chosen(with("preset: linux", "")) == "rdh");
    CHECK(chosen(with("", "preset: linux")) == "rdh");
    CHECK(chosen(with("preset: linux, cc: bbr", "cc: cubic")) == "rdh");
    CHECK(chosen(with("preset: linux", "cubic: {beta: 0.8}")) == "rdh");
    CHECK(chosen(with("preset: linux", "preset: none")).empty());
    CHECK_THAT(refusal(chain, {"defaults.tcp.preset=linus"}), ContainsSubstring("linux"));
}

TEST_CASE_METHOD(Presets, "a key that is written anywhere overrides a preset") {
    CHECK(chosen(with("preset: linux, rack: false", "")) == "dh");
    CHECK(chosen(with("preset: linux", "cubic: {hystart: false}")) == "rd");
    CHECK(chosen(with("delayed_ack: false, cubic: {hystart: false}", "preset: linux")) == "r");
    CHECK(chosen(with("preset: linux, rack: false", "rack: true")) == "rdh");
    CHECK(chosen(with("preset: linux, rack: true", "preset: none")) == "r");
    CHECK(chosen(with("preset: linux", "", {"defaults.tcp.delayed_ack=false"})) == "rh");
    CHECK(chosen(with("rack: false", "", {"defaults.tcp.preset=linux"})) == "dh");
}

TEST_CASE_METHOD(Presets, "a stored scenario takes another preset as the original does") {
    CHECK(chosen(load(with("rack: false", "").resolved.text, {"defaults.tcp.preset=linux"})) == "dh");
    CHECK(chosen(load(with("preset: linux", "").resolved.text, {"defaults.tcp.preset=none"})).empty());
    // Before there were presets, delayed_ack was stored with its default.
    for (const char* release : {"format-1/0.1.1", "format-2/0.2.0"}) {
        const std::filesystem::path stored = std::filesystem::path(FMSIM_SOURCE_DIR) / "tests/e2e/stored" / release;
        CHECK(chosen(load_file(stored / "collective/results/scenario.yaml",
                               {"defaults.tcp.preset=linux", "record.flows=all",
                                "traffic=[{kind: tcp, from: h0, to: h1, size: 1MB}]"})) == "rdh");
    }
}

TEST_CASE_METHOD(Presets, "the built-in presets name only keys that exist") {
    std::size_t names = 0;
    for (const models::TransportType& type : registry.transports()) {
        for (const models::Preset& preset : type.presets) {
            for (const auto& [name, value] : preset.values) {
                const std::size_t dot = name.find('.');
                const models::ModelType* owner = &type;
                if (dot != std::string::npos) owner = registry.find_control(type, name.substr(0, dot));
                INFO(name);
                REQUIRE(owner);
                CHECK(std::ranges::count(owner->keys, name.substr(dot + 1), &models::Key::name) == 1);
                ++names;
            }
        }
    }
    CHECK(names > 0);
}

}  // namespace
}  // namespace fmsim::test
