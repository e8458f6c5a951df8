#include "scenarios/load/schema.h"

#include <nlohmann/json.hpp>

#include "scenarios/import/graph.h"
#include "scenarios/import/trace.h"
#include "scenarios/load/generators.h"
#include "scenarios/load/traffic.h"

namespace fmsim::scenarios {
namespace {

using Json = nlohmann::ordered_json;
using models::Key;
using models::Unit;

/// YAML has its own idea of which scalars are numbers, and an editor shows the schema the result. The patterns only
/// tell a number from a word, and whether it has a unit: the loader knows many spellings of those.
constexpr const char* values = R"({
  "text": {"type": ["string", "number", "boolean"]},
  "count": {"type": ["number", "string"], "minimum": 0, "pattern": "^\\s*\\+?[0-9.]"},
  "number": {"type": ["number", "string"], "pattern": "^\\s*[-+]?[0-9.]"},
  "flag": {"anyOf": [{"type": "boolean"}, {"type": "string", "pattern": "^(?:[Tt]rue|[Ff]alse|[Yy]es|[Nn]o|[Oo]n|[Oo]ff)$"}]},
  "time": {"type": ["number", "string"], "minimum": 0, "maximum": 0, "pattern": "^\\s*\\+?(?:0|[0-9.].*[^0-9.\\s])\\s*$",
           "examples": ["1us", "5ms"]},
  "rate": {"type": ["number", "string"], "minimum": 0, "maximum": 0, "pattern": "^\\s*\\+?(?:0|[0-9.].*[^0-9.\\s])\\s*$",
           "examples": ["100Gbps"]},
  "size": {"anyOf": [{"$ref": "#/definitions/count"}, {"$ref": "#/definitions/insisted"}], "examples": ["1MB"]},
  "queue_size": {"anyOf": [{"$ref": "#/definitions/size"}], "examples": ["100p", "1MB"]},
  "insisted": {"type": "object", "properties": {"exactly": {"$ref": "#/definitions/count"}}, "required": ["exactly"],
               "additionalProperties": false},
  "auto": {"const": "auto"},
  "all": {"const": "all"},
  "strict": {"const": "strict"},
  "variants": {"type": "object", "additionalProperties": {"type": ["object", "null"]}}
})";

Json any_of(Json choices) { return choices.size() == 1 ? choices[0] : Json{{"anyOf", std::move(choices)}}; }
Json list_of(const Json& item) { return {{"type", "array"}, {"items", item}}; }
Json one_of_words(const auto& words) { return {{"enum", words}}; }

/// See DeclaredKey::type.
Json of_type(std::string_view type) {
    Json choices = Json::array();
    while (!type.empty()) {
        const std::string_view one = type.substr(0, type.find('|'));
        type.remove_prefix(std::min(type.size(), one.size() + 1));
        choices.push_back(one.starts_with('[') ? list_of(of_type(one.substr(1, one.size() - 2)))
                                               : Json{{"$ref", "#/definitions/" + std::string(one)}});
    }
    return any_of(std::move(choices));
}

/// `null` removes an included key, and stands for an empty list or map.
Json property(const Json& value) { return any_of(Json::array({value, {{"type", "null"}}})); }

Json of_unit(Unit unit) {
    switch (unit) {
        case Unit::number:
            return of_type("number");
        case Unit::integer:
            return of_type("count");
        case Unit::flag:
            return of_type("flag");
        case Unit::time:
            return of_type("time");
        case Unit::rate:
            return of_type("rate");
        case Unit::size:
            return of_type("size");
        case Unit::queue_size:
            return of_type("queue_size");
        default:
            return of_type("text");
    }
}

Json property_of(const Key& key) {
    Json one = Json::array();
    if (key.unit != Unit::word) one.push_back(of_unit(key.unit));
    if (!key.words.empty()) one.push_back(one_of_words(key.words));
    Json forms = key.form == Key::Form::list ? Json::array() : one;
    if (key.form == Key::Form::list || key.form == Key::Form::one_or_list) forms.push_back(list_of(any_of(one)));
    if (key.form == Key::Form::one_or_nodes || (key.form != Key::Form::one && key.unit == Unit::node)) {
        forms.push_back(of_type("[text]"));
        forms.push_back({{"type", "string"}, {"pattern", R"(\.\.)"}});
    }
    Json json = property(any_of(std::move(forms)));
    const models::Value& usual = key.default_value;
    if (!usual.is_absent && !usual.is_list) json["default"] = format_value(usual, key.unit);
    return json;
}

/// A map that has only the keys that it is given.
class Map {
public:
    Map() = default;
    explicit Map(DeclaredKeys keys) { add(keys); }

    Map& add(DeclaredKeys keys) {
        for (const DeclaredKey& key : keys) {
            Json json = property(of_type(key.type));
            json["description"] = key.meaning;
            add(key.name, std::move(json));
        }
        return *this;
    }
    Map& add(const models::ModelType& model) {
        std::map<std::string, Json> inner_maps;
        for (const Key& key : model.keys) {
            const std::size_t dot = key.name.find('.');
            if (dot == std::string::npos) {
                add(key.name, property_of(key));
                continue;
            }
            Json& map = inner_maps.try_emplace(key.name.substr(0, dot), Map().json()).first->second;
            map["properties"][key.name.substr(dot + 1)] = property_of(key);
            if (key.is_required) map["required"].push_back(key.name.substr(dot + 1));
        }
        for (const auto& [name, map] : inner_maps) add(name, property(map));
        return *this;
    }
    /// Two models that can stand here may have a key of one name.
    Map& add(std::string_view name, Json value) {
        Json& known = properties_[std::string(name)];
        known = known.is_null() || known == value ? std::move(value) : any_of(Json::array({known, value}));
        return *this;
    }

    Json json() const { return {{"type", "object"}, {"properties", properties_}, {"additionalProperties", false}}; }

private:
    Json properties_ = Json::object();
};

Json has(std::string_view key) { return {{"required", Json::array({key})}}; }

Json where(std::string_view key, std::string_view word, const Json& then) {
    Json condition = has(key);
    condition["properties"][std::string(key)]["const"] = word;
    return {{"if", condition}, {"then", then}};
}

void add_transport(Map& map, const models::TransportType& transport, const models::Registry& registry) {
    map.add(transport).add(declared::transport);
    Words controls;
    for (const models::CongestionControlType& control : registry.congestion_controls()) {
        if (transport.default_control.empty() || !transport.accepts(control)) continue;
        controls.push_back(control.name);
        map.add(control.name, property(Map().add(control).json()));
    }
    if (!controls.empty()) map.add("cc", property(one_of_words(controls)));
}

Json entry_schema(const models::Registry& registry) {
    Json json = Map(declared::entry).json();
    json.erase("additionalProperties");
    json["required"] = Json::array({"kind"});
    for (const TrafficKind& kind : traffic_kinds(registry)) {
        Map map(kind.keys);
        Json required = Json::array();
        const auto require = [&](const models::ModelType& model) {
            for (const Key& key : model.keys) {
                const Json name = key.name.substr(0, key.name.find('.'));
                if (key.is_required && std::ranges::count(required, name) == 0) required.push_back(name);
            }
        };
        if (kind.program) map.add(*kind.program);
        if (kind.program) require(*kind.program);
        // Any other transport may have them under `defaults`.
        if (kind.transport && kind.transport->is_stream) require(*kind.transport);
        for (const models::TransportType& transport : registry.transports()) {
            if (kind.transport ? kind.transport == &transport : !transport.is_stream)
                add_transport(map, transport, registry);
        }
        Json keys = map.json();
        keys["required"] = std::move(required);
        json["allOf"].push_back(where("kind", kind.name, keys));
    }
    return json;
}

/// A queue may inherit its kind.
Json queue_schema(const models::Registry& registry) {
    Map any(declared::queue);
    Json by_kind;
    for (const models::QueueType& kind : registry.queues()) {
        any.add(kind);
        by_kind.push_back(where("kind", kind.name, Map(declared::queue).add(kind).json()));
    }
    Json json = any.json();
    json["allOf"] = std::move(by_kind);
    return json;
}

/// A topology may change one that is included, and so not tell its form.
Json topology_schema() {
    Map any(declared::listed_topology);
    any.add(declared::imported_topology).add(declared::generated_topology);
    Json by_form = Json::array({{{"if", has("file")}, {"then", Map(declared::imported_topology).json()}}});
    for (const auto& [name, keys] : keys_of_generators()) {
        any.add(keys);
        by_form.push_back(where("generator", name, Map(declared::generated_topology).add(keys).json()));
    }
    Json json = any.json();
    json["allOf"] = std::move(by_form);
    return json;
}

Json definitions(const models::Registry& registry) {
    Json json = Json::parse(values);
    json["links"] = of_type("text|[text]");
    json["protocol"] = one_of_words(TransportReader::sections(registry));
    json["queue_kind"] = one_of_words(names_of(registry.queues()));
    json["path_chooser"] = one_of_words(names_of(registry.path_choosers()));
    json["entry_kind"] = one_of_words(names_of(traffic_kinds(registry)));
    json["generator"] = one_of_words(names_of(keys_of_generators()));
    json["metric"] = one_of_words(declared::metrics);
    json["graph_format"] = one_of_words(graph_formats());
    json["trace_format"] = one_of_words(trace_formats());

    Map defaults(declared::defaults);
    for (const models::TransportType& transport : registry.transports()) {
        Map section;
        add_transport(section, transport, registry);
        if (!transport.is_stream) defaults.add(transport.name, property(section.json()));
    }
    json["defaults"] = defaults.json();
    Map routing(declared::routing);
    for (const models::PathChooserType& chooser : registry.path_choosers())
        routing.add(chooser.name, property(Map().add(chooser).json()));
    json["routing"] = routing.json();

    const Map link = Map(declared::link_direction).add(declared::link_reverse);
    json["link"] = link.json();
    json["link_direction"] = Map(declared::link_direction).json();
    json["link_setting"] = Map(declared::link_setting).json();
    json["scale_up_link"] = Map(declared::scale_up_direction).add(declared::scale_up_reverse).json();
    json["scale_up_direction"] = Map(declared::scale_up_direction).json();
    json["server"] = of_type("text|[text]");
    json["listed_link"] = Map(link).add(declared::link_ends).json();
    json["delay_range"] = Map(declared::delay_range).json();
    json["rate_trace"] = Map(declared::rate_trace).json();
    json["loss_bursts"] = Map(declared::loss_bursts).json();
    json["queue"] = queue_schema(registry);
    json["switch"] = Map(declared::switch_profile).json();
    json["marking_curve"] = Map(declared::marking_curve).json();
    json["marking_point"] = one_of_words(declared::marking_points);
    json["headroom"] = Map(declared::headroom).json();
    json["headroom_use"] = one_of_words(declared::headroom_uses);
    json["ports_of_rate"] = Map(declared::ports_of_rate).json();
    json["scheduler"] = Map(declared::scheduler).json();
    json["override"] = {{"if", has("switches")},
                        {"then", Map(declared::switch_override).add(declared::switch_profile).json()},
                        {"else", of_type("listed_link")}};
    json["topology"] = topology_schema();
    json["entry"] = entry_schema(registry);
    json["event"] = Map(declared::event).add(declared::event_actions).json();
    json["event"].update(has("at"));
    json["set_link"] = Map(declared::link_ends).add(declared::link_setting).add(declared::set_link_reverse).json();
    json["record"] = Map(declared::record).json();
    return json;
}

}  // namespace

std::string scenario_schema(const models::Registry& registry) {
    Json json{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "An fmsim scenario"}};
    json.update(Map(declared::resolved).add(declared::unresolved).json());
    json["patternProperties"]["^x-"] = Json::object();
    json["definitions"] = definitions(registry);
    return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace fmsim::scenarios
