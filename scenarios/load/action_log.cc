#include "scenarios/load/action_log.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <limits>

#include "scenarios/load/limits.h"
#include "scenarios/load/yaml.h"
#include "scenarios/text/files.h"

namespace fmsim::scenarios {
namespace {

using Json = nlohmann::ordered_json;
using models::Driver;

constexpr std::uint64_t log_format = 1;
constexpr std::uint64_t most = std::numeric_limits<std::uint64_t>::max();

Words link_actions() { return {"set_link", "link_down", "link_up"}; }

Node node_of(const nlohmann::json& json, const Position& position, std::size_t depth) {
    if (depth > limits::nesting) refuse_nesting(position.location());
    Node node{.position = position, .key_position = position};
    if (json.is_null()) return node;
    if (!json.is_structured()) {
        node.kind = Node::Kind::scalar;
        node.text = json.is_string() ? json.get<std::string>() : json.dump();
        return node;
    }
    node.kind = json.is_array() ? Node::Kind::list : Node::Kind::map;
    for (auto item = json.begin(); item != json.end(); ++item) {
        node.children.push_back(node_of(*item, position, depth + 1));
        if (json.is_object()) node.children.back().key = item.key();
    }
    return node;
}

/// The caller must let it adopt its descendants.
Node parse(std::string_view text, const Position& position) {
    // The ordered kind would search all keys of an object for each new one.
    const auto json = nlohmann::json::parse(text, nullptr, false);
    if (json.is_discarded()) throw InputError(position.location(), "this is not valid JSON");
    return node_of(json, position, 0);
}

Json json_of(const Node& node) {
    Json json = node.is_scalar() ? Json(node.text)
                : node.is_list() ? Json::array()
                : node.is_map()  ? Json::object()
                                 : Json();
    for (const Node& child : node.children)
        node.is_list() ? json.push_back(json_of(child)) : void(json[child.key] = json_of(child));
    return json;
}

std::string text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Node& only_member(Node& map, const Words& names) {
    map.allow_keys(names);
    if (map.members().size() != 1) map.fail(fmt::format("needs just one of {}", fmt::join(names, ", ")));
    return map.children.front();
}

Driver read_header(Node& header) {
    if (const Node& format = header.at("format"); read_count(format, 1, most) > log_format)
        format.refuse(fmt::format("needs a later fmsim: this one reads up to {}", log_format));
    header.allow_keys({"format", "driver"});
    return read_choice(header.at("driver"), {"transfers", "steering"}) == 0 ? Driver::transfers : Driver::steering;
}

void read_transfer(Time at, Node& keys, Loader& loader) {
    keys.allow_keys({"from", "to", "bytes", "tag"});
    const NodeId from = loader.graph.read_node(keys.at("from")), to = loader.graph.read_node(keys.at("to"));
    if (from == to) keys.fail("goes from a node to itself");
    if (loader.graph.ports_of(from).empty()) keys.at("from").refuse("has no link");
    const models::NetworkSpec& spec = loader.scenario.spec;
    if (!spec.drive.tags.empty()) {
        const models::FlowSpec last = spec.flows[spec.flows.size() - 1];
        if (last.start == at && last.from > from) keys.fail("is out of order: those of one time go by their sources");
    }
    if (spec.flows.size() >= limits::flows)
        keys.fail(fmt::format("brings the number of flows above the limit of {}", limits::flows));
    add_transfer(loader.scenario, {from, to, read_count(keys.at("bytes"), 1, models::max_flow_bytes), at},
                 read_count(keys.at("tag"), 0, most));
}

void read_hold(Time at, Node& keys, Steering& steering) {
    keys.allow_keys({"flow", "window_bytes", "rate_bps"});
    const Node& flow = keys.at("flow");
    try {
        steering.hold({at,
                       static_cast<FlowId>(read_count(flow, 0, limits::flows)),
                       {read_count(keys.at("window_bytes"), 0, most), {read_count(keys.at("rate_bps"), 0, most)}}});
    } catch (const ValueError& error) {
        flow.refuse(error.what());
    }
}

}  // namespace

void read_action_log(const Inputs::File& file, Loader& loader) {
    Position position{std::make_shared<const std::string>(file.path)};
    models::DriveSpec& drive = loader.scenario.spec.drive;
    std::optional<Steering> steering;
    Words actions{"transfer", "end"};
    Time latest{};
    for (std::string_view rest = plain_text(file.path, file.bytes); !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(rest.size(), line.size() + 1));
        ++position.line;
        if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
        Node keys = parse(line, position);
        keys.adopt_descendants();
        if (drive.driver == Driver::nobody) {
            begin_driving(loader.scenario, read_header(keys));
            if (drive.driver == Driver::transfers) continue;
            steering.emplace(loader);
            actions = link_actions() + Words{"traffic", "hold", "end"};
            continue;
        }
        if (drive.end != sim::never) throw InputError(position.location(), "no action can follow the end");
        latest = Time(read_count(keys.at("at_ps"), latest.count(), sim::max_time.count()));
        keys.erase("at_ps");
        Node& action = only_member(keys, actions);
        if (action.key == "end") {
            drive.end = latest;
        } else if (action.key == "transfer") {
            read_transfer(latest, action, loader);
        } else if (action.key == "hold") {
            read_hold(latest, action, *steering);
        } else if (action.key != "traffic") {
            steering->change_links(latest, action);
        } else if (action.items().size() == 1) {
            steering->add_traffic(latest, action);
        } else {
            action.fail("should have one entry");
        }
    }
    if (drive.driver == Driver::nobody) throw InputError({file.path}, "this log of a driver's actions is empty");
}

void add_transfer(Scenario& scenario, const models::TimedMessage& transfer, std::uint64_t tag) {
    models::NetworkSpec& spec = scenario.spec;
    if (spec.drive.tags.empty()) scenario.entries.push_back({"transfers", spec.flows.size()});
    ++scenario.entries.back().flows;
    spec.flows.push_back({transfer.from, transfer.to, transfer.bytes, transfer.at, spec.drive.transport});
    spec.drive.tags.push_back(tag);
}

ActionLog::ActionLog(Driver driver)
    : text_(text_of({{"format", log_format}, {"driver", driver == Driver::transfers ? "transfers" : "steering"}}) +
            '\n') {}

void ActionLog::note(Time at, const Node& action) {
    text_ += text_of({{"at_ps", at.count()}, {action.key, json_of(action)}}) + '\n';
}

void ActionLog::change_links(Time at, std::string_view event, Steering& steering) {
    Node keys = parse(event, {});
    keys.adopt_descendants();
    Node& action = only_member(keys, link_actions());
    steering.change_links(at, action);
    note(at, action);
}

void ActionLog::add_traffic(Time at, std::string_view entry, Steering& steering) {
    Node keys{.kind = Node::Kind::map};
    Node& entries = keys.children.emplace_back(Node{.kind = Node::Kind::list, .key = "traffic"});
    entries.children.push_back(parse(entry, {}));
    keys.adopt_descendants();
    steering.add_traffic(at, entries);
    note(at, entries);
}

void ActionLog::hold(const models::HoldChange& change, Steering& steering) {
    try {
        steering.hold(change);
    } catch (const ValueError& error) {
        throw InputError(fmt::format("flow {} {}", change.flow, error.what()));
    }
    fmt::format_to(std::back_inserter(text_),
                   R"({{"at_ps":{},"hold":{{"flow":{},"window_bytes":{},"rate_bps":{}}}}}{})", change.at.count(),
                   change.flow, change.hold.window_bytes, change.hold.rate.bits_per_second, '\n');
}

std::string ActionLog::finish(const Scenario& scenario) {
    const models::NetworkSpec& spec = scenario.spec;
    for (FlowId flow = spec.drive.listed.flows; const std::uint64_t tag : spec.drive.tags) {
        const models::FlowSpec transfer = spec.flows[flow++];
        const Json keys{{"from", scenario.node_names[transfer.from]},
                        {"to", scenario.node_names[transfer.to]},
                        {"bytes", transfer.bytes},
                        {"tag", tag}};
        text_ += text_of({{"at_ps", transfer.start.count()}, {"transfer", keys}}) + '\n';
    }
    if (spec.drive.end != sim::never) text_ += text_of({{"at_ps", spec.drive.end.count()}, {"end", true}}) + '\n';
    return std::move(text_);
}

}  // namespace fmsim::scenarios
