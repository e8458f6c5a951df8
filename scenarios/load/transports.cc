#include "scenarios/load/transports.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "models/connection/configured_transport.h"
#include "scenarios/load/presets.h"

namespace fmsim::scenarios {

using models::TransportType;

namespace {

/// The algorithm with its keys under `defaults`, where the missing ones are filled in.
models::ModelChoice read_algorithm_defaults(Node& defaults, const TransportType& transport,
                                            const models::CongestionControlType& type) {
    models::ModelChoice model = default_model(type);
    if (type.keys.empty() && !defaults.find(type.name)) return model;
    Node& section = defaults.fill_map(type.name);
    section.allow_keys(names_of(type.keys));
    PresetKeys(transport, type).fill_others(section);
    read_model_keys(section, type, model);
    check_model(section, type, model);
    return model;
}

}  // namespace

Words TransportReader::sections(const models::Registry& registry) {
    Words names;
    for (const TransportType& type : registry.transports()) {
        if (!type.is_stream) names.push_back(type.name);
    }
    return names;
}

TransportReader::TransportReader(Node& defaults, const models::Registry& registry, models::NetworkSpec& spec)
    : defaults_(defaults),
      registry_(registry),
      spec_(spec),
      default_protocol_(read_protocol(defaults.fill("protocol", "tcp"))) {
    // A scenario that does not use a plugin's transport must not come to need the plugin.
    for (const TransportType& type : registry.transports()) {
        if (type.is_built_in || defaults.find(type.name)) protocol(type);
    }
}

const TransportType& TransportReader::read_protocol(const Node& name) const {
    const Words names = sections(registry_);
    return *models::Registry::find(registry_.transports(), names[read_choice(name, names)]);
}

const TransportType& TransportReader::protocol_of(Node& entry) const {
    const Node* name = entry.find("protocol");
    return name ? read_protocol(*name) : default_protocol_;
}

const TransportReader::Protocol& TransportReader::protocol(const TransportType& type) {
    const auto [known, is_new] = protocols_.try_emplace(type.name, Protocol{type});
    Protocol& protocol = known->second;
    if (!is_new) return protocol;
    protocol.transport.model = default_model(type);
    for (const models::CongestionControlType& control : registry_.congestion_controls()) {
        if (!type.default_control.empty() && registry_.find_control(type, control.name) == &control)
            protocol.algorithms.push_back(control.name);
    }
    protocol.keys = (type.default_control.empty() ? Words{} : Words{"cc"}) + names_of(type.keys) + protocol.algorithms +
                    names_of(declared::transport);
    if (type.is_stream) return protocol;
    protocol.defaults = &defaults_.fill_map(type.name);
    read_defaults(protocol);
    return protocol;
}

void TransportReader::read_defaults(Protocol& protocol) const {
    Node& defaults = *protocol.defaults;
    protocol.cc_is_default = !defaults.find("cc");
    for (const std::string_view name : protocol.algorithms) {
        if (const Node* section = defaults.find(name)) protocol.sections.push_back(section);
    }
    // A plugin that was not loaded shows best as an unknown `cc`, rather than as the key of its parameters.
    if (!protocol.type.default_control.empty())
        read_algorithm(defaults.fill("cc", protocol.type.default_control), protocol);
    defaults.allow_keys(protocol.keys);
    PresetKeys(protocol.type, protocol.type).fill_others(defaults);
    protocol.transport = read_keys(defaults, protocol);
}

std::uint32_t TransportReader::read(Node& entry, const TransportType& type) {
    const Protocol& carrier = protocol(type);
    if (type.is_stream) fill_model_keys(entry, type, carrier.transport.model);
    const auto is_written = [&](std::string_view key) { return entry.find(key) != nullptr; };
    if (!type.is_stream && std::ranges::none_of(carrier.keys, is_written))
        return intern(spec_.transports, carrier.transport);
    const models::TransportSpec transport = read_keys(entry, carrier);
    if (carrier.cc_is_default && !entry.find("cc")) {
        for (const std::string_view name : carrier.algorithms) {
            if (const Node* section = entry.find(name); section && name != transport.cc.name)
                idle_sections_.push_back(section);
        }
    }
    return intern(spec_.transports, transport);
}

void TransportReader::refuse_idle_parameters() const {
    std::vector<const Node*> idle = idle_sections_;
    for (const auto& [name, protocol] : protocols_) {
        std::set<std::string_view> used;
        for (const models::TransportSpec& transport : spec_.transports) {
            if (transport.model.name == name) used.insert(transport.cc.name);
        }
        if (!protocol.cc_is_default || used.empty()) continue;
        for (const Node* section : protocol.sections) {
            if (section->key != protocol.transport.cc.name && !used.contains(section->key)) idle.push_back(section);
        }
    }
    if (idle.empty()) return;
    idle.front()->fail(
        fmt::format("has no effect, as the default congestion control is another; write cc: {} beside "
                    "it, or name the one that you mean",
                    idle.front()->key));
}

models::TransportSpec TransportReader::read_keys(Node& map, const Protocol& protocol) const {
    models::TransportSpec transport = protocol.transport;
    read_model_keys(map, protocol.type, transport.model);
    if (const Node* number = map.find("class"))
        transport.traffic_class = static_cast<std::uint8_t>(read_count(*number, 0, models::traffic_classes - 1));
    if (const Node* cc = map.find("cc")) {
        const models::CongestionControlType& type = read_algorithm(*cc, protocol);
        if (type.name != transport.cc.name)
            transport.cc = read_algorithm_defaults(*protocol.defaults, protocol.type, type);
    }
    // The parameters of an algorithm that is not in use are checked too: a variant or a sweep may choose it.
    for (const std::string_view name : protocol.algorithms) {
        Node* section = map.find(name);
        if (!section) continue;
        const models::CongestionControlType& type = *registry_.find_control(protocol.type, name);
        models::ModelChoice model = read_algorithm_defaults(*protocol.defaults, protocol.type, type);
        section->allow_keys(names_of(type.keys));
        read_model_keys(*section, type, model);
        check_model(*section, type, model);
        if (name == transport.cc.name) transport.cc = std::move(model);
    }
    if (const std::string preset = chosen_preset(protocol.type, transport.model);
        !preset.empty() && protocol.defaults) {
        PresetKeys(protocol.type, protocol.type).apply(preset, *protocol.defaults, map, transport.model);
        if (const auto* control = registry_.find_control(protocol.type, transport.cc.name))
            PresetKeys(protocol.type, *control).apply(preset, *protocol.defaults, map, transport.cc);
    }
    try {
        return models::transport_spec(registry_, transport.model, transport.cc, transport.traffic_class);
    } catch (const std::invalid_argument& error) {
        refuse_model(map, protocol.type, error);
    }
}

const models::CongestionControlType& TransportReader::read_algorithm(const Node& cc, const Protocol& protocol) const {
    const auto& family = registry_.congestion_controls();
    if (models::Registry::find(family, cc.scalar()) && std::ranges::count(protocol.algorithms, cc.text) == 0) {
        cc.refuse(
            fmt::format("is not for {}; choose from {}", protocol.type.name, fmt::join(protocol.algorithms, ", ")));
    }
    return *registry_.find_control(protocol.type, protocol.algorithms[read_choice(cc, protocol.algorithms)]);
}

}  // namespace fmsim::scenarios
