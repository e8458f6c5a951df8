#include "scenarios/load/includes.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "scenarios/load/limits.h"
#include "scenarios/load/migration.h"
#include "scenarios/load/values.h"
#include "scenarios/load/yaml.h"

namespace fmsim::scenarios {
namespace {

bool joins_lists(std::string_view key) { return key == "traffic" || key == "events" || key == "overrides"; }

/// Keys of one kind of thing make no sense for another.
bool is_another_kind(Node& earlier, Node& later) {
    const auto differs = [&](std::string_view key) {
        const Node *before = earlier.find(key), *now = later.find(key);
        return now && (!before || before->text != now->text);
    };
    if (later.key == "topology")
        return differs("generator") || differs("file") || (later.find("links") && !earlier.find("links"));
    return differs("kind") && earlier.find("kind");
}

/// Both are maps.
void merge(Node& earlier, Node later) {
    std::map<std::string, std::list<Node>::iterator, std::less<>> members;
    for (auto member = earlier.children.begin(); member != earlier.children.end(); ++member)
        members.emplace(member->key, member);
    for (Node& member : later.children) {
        const auto found = members.find(member.key);
        if (found == members.end()) {
            earlier.children.push_back(std::move(member));
            continue;
        }
        Node& before = *found->second;
        if (member.kind == Node::Kind::null) {
            earlier.children.erase(found->second);
        } else if (before.is_list() && member.is_list() && joins_lists(member.key)) {
            before.children.splice(before.children.end(), member.children);
        } else if (before.is_map() && member.is_map() && !is_another_kind(before, member)) {
            merge(before, std::move(member));
        } else {
            before = std::move(member);
        }
    }
    earlier.position = later.position;
}

class Includer {
public:
    explicit Includer(Inputs& inputs) : inputs_(inputs) {}

    /// Merges the files that `root` names, and then `root`, into `whole`.
    void add(Node root) {
        root.adopt_descendants();
        if (Node* include = root.find("include")) {
            if (include->is_scalar()) {
                add_file(*include);
            } else {
                for (const Node& path : include->items()) add_file(path);
            }
            root.erase("include");
        }
        merge(whole, std::move(root));
    }

    Node whole{.kind = Node::Kind::map};

private:
    void add_file(const Node& path) {
        const Inputs::Part& part = inputs_.open_part(path);
        if (open_.contains(&part)) path.refuse("includes this file in turn");
        if (open_.size() == limits::nesting)
            path.refuse(fmt::format("passes the limit of {} includes within each other", limits::nesting));
        // Two parts may build on the same one, whose traffic must not be there twice.
        if (!seen_.insert(&part).second) return;
        if ((bytes_ += part.bytes.size()) > limits::scenario_bytes)
            path.refuse(fmt::format("brings the included files above the limit of {} bytes", limits::scenario_bytes));
        Node root = parse_yaml(part.path, part.bytes);
        root.members();
        root.adopt_descendants();
        if (Migration(root).is_needed())
            path.refuse("was stored by fmsim 0.1.1, with its defaults; run it, and include the new scenario.yaml");
        check_version(root);
        root.erase("version");
        root.erase("name");
        open_.insert(&part);
        add(std::move(root));
        open_.erase(&part);
    }

    Inputs& inputs_;
    std::set<const Inputs::Part*> seen_, open_;
    std::uint64_t bytes_ = 0;
};

}  // namespace

void merge_includes(Node& root, std::span<const Override> overrides, Inputs& inputs) {
    for (const Override& change : overrides) {
        if (change.key != "include") continue;
        root.erase("include");
        root.children.push_back(parse_yaml_option("--set include", change.value));
        root.children.back().key = "include";
    }
    if (!root.find("include")) return;
    Includer includer(inputs);
    includer.add(std::move(root));
    root = std::move(includer.whole);
}

}  // namespace fmsim::scenarios
