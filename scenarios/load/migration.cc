#include "scenarios/load/migration.h"

#include <fmt/format.h>

#include <limits>

#include <algorithm>
#include <vector>

#include "scenarios/load/values.h"
#include "scenarios/load/yaml_writer.h"
#include "scenarios/text/files.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

/// Null where there is no such key, or no map to have it.
Node* find_at(Node& top, const Words& path) {
    Node* node = &top;
    for (const std::string_view key : path) node = node && node->is_map() ? node->find(key) : nullptr;
    return node;
}

bool has_value(Node& top, const Words& path, std::string_view text) {
    const Node* node = find_at(top, path);
    return node && node->is(text);
}

bool has_all(Node& root, const Words& path, const Words& keys) {
    return std::ranges::all_of(keys, [&](std::string_view key) { return find_at(root, path + Words{key}); });
}

/// People write a few of these keys, and never all.
bool was_stored_before_presets(Node& root) {
    return has_all(root, {}, {"version", "name", "seed"}) && !has_all(root, {"defaults", "tcp"}, {"preset"}) &&
           has_all(
               root, {"defaults", "tcp"},
               {"cc", "mss", "initial_cwnd", "min_rto", "sack", "delayed_ack", "handshake", "window", "max_timeouts"});
}

bool was_stored(Node& root) {
    return has_value(root, {"version"}, "1") && was_stored_before_presets(root) &&
           has_all(root, {"defaults", "link"}, {"rate", "delay", "overhead", "loss", "weight", "queue"}) &&
           has_all(root, {"defaults", "switch"}, {"buffer", "pfc"}) &&
           has_all(root, {"defaults", "rdma"}, {"cc", "mtu", "window", "timeout", "max_timeouts"}) &&
           has_all(root, {"routing"}, {"metric", "multipath", "convergence"});
}

struct StoredQueue {
    Node* keys;
    /// It may inherit from another than the default one.
    bool changes_another;
};

void find_queues(Node& node, bool changes_another, std::vector<StoredQueue>& queues) {
    changes_another |= node.key == "overrides" || node.key == "core_link" || node.key == "global_link";
    if (node.key == "queue" && node.is_map()) return queues.push_back({&node, changes_another});
    for (Node& child : node.children) find_queues(child, changes_another, queues);
}

/// A queue's `key` that is `off` now turns off the default marks too. It stays only where it undoes an inherited value.
void erase_default_marking(Node& root, Node& default_queue, std::string_view key, std::string_view off) {
    std::vector<StoredQueue> queues{{&default_queue, false}};
    if (Node* topology = root.find("topology")) find_queues(*topology, false, queues);
    const auto is_on = [&](const StoredQueue& queue) {
        return queue.keys->find(key) && !has_value(*queue.keys, {key}, off);
    };
    const bool on_by_default = is_on(queues.front()), on_somewhere = std::ranges::any_of(queues, is_on);
    for (const StoredQueue& queue : queues) {
        const bool may_inherit_on =
            (queue.changes_another ? on_somewhere : on_by_default) || has_value(*queue.keys, {"kind"}, "fq-codel");
        if (!may_inherit_on && !is_on(queue)) queue.keys->erase(key);
    }
}

void erase_defaults(Node& root) {
    Node& queue = *find_at(root, {"defaults", "link", "queue"});
    if (!queue.is_map()) return;
    if (has_value(queue, {"limit"}, "1000p")) queue.erase("limit");
    erase_default_marking(root, queue, "ecn_threshold", "0p");
    erase_default_marking(root, queue, "ecn", "false");
    Node* ecn = find_at(root, {"defaults", "switch", "ecn"});
    if (ecn && has_value(*ecn, {"kmin"}, "400KB") && has_value(*ecn, {"kmax"}, "1.6MB")) {
        ecn->erase("kmin");
        ecn->erase("kmax");
    }
}

}  // namespace

std::string with_readable_name(std::string_view text) {
    constexpr std::string_view version = "version: 1\n", key = "name: ";
    const std::size_t begin = version.size() + key.size(), end = text.find('\n', begin);
    if (!text.starts_with(version) || !text.substr(version.size()).starts_with(key) || end == text.npos ||
        !text.substr(end).starts_with("\nseed: ")) {
        return std::string(text);
    }
    const std::string_view written = text.substr(begin, end - begin);
    const std::string name = utf8_or_latin1(std::string(written));
    if (name == written && !contains(name, "\r")) return std::string(text);
    Node line{Node::Kind::map};
    line.fill("name", name);
    return fmt::format("{}{}{}", version, emit_yaml(line), text.substr(end + 1));
}

void check_version(Node& root) {
    constexpr std::uint64_t format_version = 2;
    Node& version = root.fill("version", std::to_string(format_version));
    if (read_count(version, 1, std::numeric_limits<std::uint64_t>::max()) > format_version) {
        version.refuse(fmt::format("needs a later fmsim: this one reads up to version {}", format_version));
    }
    version.text = std::to_string(format_version);
}

Migration::Migration(Node& root) : is_needed_(was_stored(root)) {
    if (is_needed_) erase_defaults(root);
    // Written out, this default would override a preset that --set adds.
    if (was_stored_before_presets(root) && has_value(root, {"defaults", "tcp", "delayed_ack"}, "false"))
        find_at(root, {"defaults", "tcp"})->erase("delayed_ack");
}

void Migration::refuse_size(Node& size, std::string_view clause) {
    if (!is_needed_ || size.overridden)
        size.refuse(fmt::format("{}. If you mean it, write {{exactly: {}}}", clause, size.text));
    insisted_.insert(&size);
}

void Migration::finish() {
    for (Node* size : insisted_) {
        size->kind = Node::Kind::map;
        size->fill("exactly", size->text);
    }
}

}  // namespace fmsim::scenarios
