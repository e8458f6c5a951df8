#include "scenarios/run/same_scenario.h"

#include <algorithm>

#include "scenarios/load/migration.h"
#include "scenarios/load/yaml.h"
#include "scenarios/load/yaml_writer.h"

namespace fmsim::scenarios {
namespace {

struct OldDefault {
    Words section;
    std::string_view key;
    std::string_view value;
};

/// What version 1 of a stored scenario has for keys whose default now depends on the network, or is written
/// in another unit.
std::vector<OldDefault> defaults_of_version_1() {
    return {{{"defaults", "link"}, "rate", "10Gbps"},
            {{"defaults", "link"}, "delay", "1us"},
            {{"defaults", "rdma"}, "mtu", "1000B"},
            {{"defaults", "rdma"}, "timeout", "4ms"},
            {{"defaults", "rdma", "dcqcn"}, "alpha_timer", "55us"},
            {{"defaults", "rdma", "dcqcn"}, "rate_timer", "55us"},
            {{"routing"}, "metric", "hops"}};
}

Node* member_of(Node* map, std::string_view key) { return map && map->is_map() ? map->find(key) : nullptr; }

Node* section_of(Node& root, const Words& path) {
    Node* node = &root;
    for (const std::string_view key : path) node = member_of(node, key);
    return node;
}

bool has_value(Node& root, const OldDefault& old) {
    const Node* node = member_of(section_of(root, old.section), old.key);
    return node && node->is(old.value);
}

/// Whether each value of `wanted` is that of `loaded`, or else that of `stored`: a migration takes a value that the
/// user wrote for a default, if the two were equal. The order of keys does not count. Null stands for a missing key.
bool agree(Node& wanted, Node* loaded, Node* stored) {
    if (!loaded || wanted.kind != loaded->kind || wanted.text != loaded->text)
        return stored && agree(wanted, stored, nullptr);
    if (wanted.is_map()) {
        const auto is_wanted = [&](const Node& member) { return wanted.find(member.key) != nullptr; };
        return std::ranges::all_of(loaded->children, is_wanted) &&
               std::ranges::all_of(wanted.children, [&](Node& member) {
                   return agree(member, loaded->find(member.key), member_of(stored, member.key));
               });
    }
    if (wanted.children.size() != loaded->children.size()) return false;
    const bool has_stored = stored && stored->children.size() == wanted.children.size();
    auto loaded_item = loaded->children.begin();
    auto stored_item = has_stored ? stored->children.begin() : loaded_item;
    return std::ranges::all_of(wanted.children,
                               [&](Node& item) { return agree(item, &*loaded_item++, &*stored_item++); });
}

bool same_inputs(const ResolvedScenario& a, const ResolvedScenario& b) {
    return std::ranges::equal(a.inputs, b.inputs, [](const InputFile& x, const InputFile& y) {
        return x.name == y.name && x.bytes == y.bytes;
    });
}

Node tree_of(std::string_view text) { return parse_yaml("scenario.yaml", with_readable_name(text)); }

}  // namespace

bool same_scenario(const ResolvedScenario& a, const ResolvedScenario& b) {
    return a.text == b.text && same_inputs(a, b);
}

bool was_stored_as(const ResolvedScenario& wanted, std::string_view text, ResolvedScenario loaded,
                   const models::Registry& registry) {
    if (!same_inputs(wanted, loaded)) return false;
    if (wanted.text == loaded.text) return true;
    Node stored_keys = tree_of(text);
    Node wanted_keys = tree_of(wanted.text), loaded_keys = tree_of(loaded.text);
    // Keys that a later release has added come last in what was stored before it.
    if (const Node* version = stored_keys.find("version"); !version || !version->is("1"))
        return agree(wanted_keys, &loaded_keys, &stored_keys);

    for (const OldDefault& old : defaults_of_version_1()) {
        if (has_value(loaded_keys, old) && !has_value(wanted_keys, old))
            section_of(loaded_keys, old.section)->erase(old.key);
    }
    loaded.text = emit_yaml(loaded_keys);
    try {
        Node with_new_defaults = tree_of(load_scenario(std::move(loaded), registry).resolved.text);
        return agree(wanted_keys, &with_new_defaults, &stored_keys);
    } catch (const InputError&) {
        return false;  // It is not valid without one of those keys, which its user must therefore have written.
    }
}

}  // namespace fmsim::scenarios
