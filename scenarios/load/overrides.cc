#include "scenarios/load/overrides.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <map>

#include "scenarios/load/limits.h"
#include "scenarios/load/values.h"
#include "scenarios/load/yaml.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

void mark_overridden(Node& node) {
    node.overridden = true;
    for (Node& child : node.children) mark_overridden(child);
}

/// Cuts the first step off `a.b`, `a[0].b` or `[0].b`.
std::string_view take_step(std::string_view& path, std::size_t length = std::string_view::npos) {
    if (length == std::string_view::npos) {
        length = path.starts_with('[') ? std::min(path.find(']'), path.size() - 1) + 1 : path.find_first_of(".[");
    }
    std::string_view step = path.substr(0, length);
    path.remove_prefix(step.size());
    if (path.starts_with('.')) path.remove_prefix(1);
    if (step.starts_with('[') && step.ends_with(']')) step = step.substr(1, step.size() - 2);
    return step;
}

std::string_view name_of(Node& item) {
    const Node* name = item.is_map() ? item.find("name") : nullptr;
    return name ? std::string_view(name->text) : "";
}

using Item = std::list<Node>::iterator;

/// Finds the items of a list without a search, since a variant may change each of many.
class ListIndex {
public:
    explicit ListIndex(Node& list) : list_(list) {
        for (auto item = list.children.begin(); item != list.children.end(); ++item) add_name(item);
    }

    /// The item that the path begins with, by its name or its position. A name may hold dots, so the longest is taken.
    Item take_item(std::string_view& path, const Position& where) {
        for (std::size_t length = path.size(); length != path.npos && length > 0;
             length = path.rfind('.', length - 1)) {
            const auto [found, end] = by_name_.equal_range(path.substr(0, length));
            if (found == end) continue;
            take_step(path, length);
            return found->second;
        }
        const std::string_view step = take_step(path);
        std::size_t position = list_.children.size();
        if (is_digits(step)) std::from_chars(step.data(), step.data() + step.size(), position);
        if (position >= list_.children.size()) refuse(step, where);
        while (first_items_.size() <= position)
            first_items_.push_back(first_items_.empty() ? list_.children.begin() : std::next(first_items_.back()));
        return first_items_[latest_position_ = position];
    }

    void add_name(Item item) {
        if (const std::string_view name = name_of(*item); !name.empty()) by_name_.emplace(name, item);
    }

    /// Before the item changes, which may rename it.
    void drop_name(Item item) {
        const auto [first, end] = by_name_.equal_range(name_of(*item));
        const auto own = std::find_if(first, end, [&](const auto& named) { return named.second == item; });
        if (own != end) by_name_.erase(own);
    }

    /// Before the item that was taken last is removed.
    void drop_position(Item item) {
        if (latest_position_ < first_items_.size() && first_items_[latest_position_] == item) {
            first_items_.erase(first_items_.begin() + static_cast<std::ptrdiff_t>(latest_position_));
        } else {
            first_items_.clear();
        }
    }

private:
    [[noreturn]] void refuse(std::string_view step, const Position& where) const {
        Words names;
        for (Node& item : list_.children) {
            if (const std::string_view name = name_of(item); !name.empty()) names.push_back(name);
        }
        const std::string hint = is_digits(step) || names.empty()
                                     ? fmt::format("; it has {}, counted from 0", list_.children.size())
                                     : advice(step, names);
        throw InputError(where.location(), fmt::format("{} has no entry {}{}", list_.key, in_quotes(step), hint));
    }

    Node& list_;
    std::multimap<std::string, Item, std::less<>> by_name_;
    std::deque<Item> first_items_;  ///< As far as a position has been asked for.
    std::size_t latest_position_ = 0;
};

/// A map changes only the keys that it has, unless it is a whole new entry or topology.
bool merges(Node& value, const Node& target, const Node& parent) {
    if (!value.is_map() || !target.is_map()) return false;
    if (parent.is_list()) return !value.find("kind");
    return target.key != "topology" || !(value.find("generator") || value.find("file") || value.find("links"));
}

/// Changes one tree, whose lists nothing else may change meanwhile.
class Editor {
public:
    explicit Editor(Node& root) : root_(root) {}

    /// A null value removes what is at `path`. Returns false if it found nothing to remove.
    bool apply(std::string_view path, Node value) {
        mark_overridden(value);
        return assign(root_, 1, path, std::move(value));
    }

    bool apply(const Override& change) {
        Node value = parse_yaml_option(change.key == "seed" ? "--seed" : "--set " + change.key, change.value);
        if (trimmed(change.value).empty()) {
            throw InputError(value.position.location(), "the value is missing; write null to remove the key");
        }
        value.key_position = value.position;
        return apply(change.key, std::move(value));
    }

private:
    /// Puts `value` at `path` below `parent`, whose `level` is 1 at the top.
    bool assign(Node& parent, std::size_t level, std::string_view path, Node value) {
        const Position where = value.key_position;
        if (level + value.depth() > limits::nesting) refuse_nesting(where.location());
        const std::size_t children_before = parent.children.size();
        ListIndex* index = parent.is_list() ? &indexes_.try_emplace(&parent, parent).first->second : nullptr;
        const auto target = index ? index->take_item(path, where) : take_member(parent, path, where);
        if (index) index->drop_name(target);
        if (path.empty() && value.kind == Node::Kind::null) {
            if (index) index->drop_position(target);
            forget(*target);
            parent.children.erase(target);
            return parent.children.size() < children_before;
        }
        bool found = true;
        if (!path.empty()) {
            found = assign(*target, level + 1, path, std::move(value));
        } else if (merges(value, *target, parent)) {
            for (Node& member : value.children) {
                const std::string key = member.key;
                assign(*target, level + 1, key, std::move(member));
            }
        } else {
            forget(*target);
            value.key = target->key;
            *target = std::move(value);
        }
        if (index) index->add_name(target);
        return found;
    }

    /// The member that the path begins with, after adding it if it is missing.
    static Item take_member(Node& parent, std::string_view& path, const Position& where) {
        // A single value gives way to a map, as in `delay.uniform`; the reader refuses a map that has no place.
        if (!parent.is_map()) parent = {Node::Kind::map, true, parent.key, "", {}, where, where};
        const std::string key(take_step(path));
        const auto found = std::ranges::find(parent.children, key, &Node::key);
        if (found != parent.children.end()) return found;
        return parent.children.insert(found, {Node::Kind::null, true, key, "", {}, where, where});
    }

    void forget(const Node& node) {
        indexes_.erase(&node);
        for (const Node& child : node.children) forget(child);
    }

    Node& root_;
    std::map<const Node*, ListIndex> indexes_;
};

void apply_variant(Node& root) {
    root.adopt_descendants();
    Node& variants = root.fill_map("variants");
    Words names;
    for (Node& variant : variants.members()) {
        variant.members();
        names.push_back(variant.key);
    }
    std::list<Node> changes;
    if (const Node* chosen = root.find("variant")) {
        if (names.empty()) chosen->refuse("is unknown: the scenario has no variants");
        changes = std::move(variants.at(names[read_choice(*chosen, names)]).children);
    }
    root.erase("variants");
    root.erase("variant");
    Editor editor(root);
    for (Node& change : changes) {
        const std::string path = change.key;
        editor.apply(path, std::move(change));
    }
}

}  // namespace

Override parse_override(std::string_view assignment) {
    const std::size_t equals = assignment.find('=');
    const std::string_view key = trimmed(assignment.substr(0, equals));
    if (equals == std::string_view::npos || key.empty()) {
        throw InputError(fmt::format("--set is {}, which should be KEY=VALUE", in_quotes(assignment)));
    }
    return {std::string(key), std::string(assignment.substr(equals + 1))};
}

std::vector<std::string> apply_overrides(Node& root, std::span<const Override> overrides) {
    root.members();
    for (const Override& change : overrides) {
        if (change.key == "variant") Editor(root).apply(change);
    }
    apply_variant(root);
    std::vector<std::string> warnings;
    Editor editor(root);
    for (const Override& change : overrides) {
        // A misspelt key that is removed never meets the reader that would refuse it.
        if (change.key != "variant" && change.key != "include" && !editor.apply(change))
            warnings.push_back(located({"--set " + change.key}, "the scenario has no such key, so nothing is removed"));
    }
    root.adopt_descendants();
    return warnings;
}

}  // namespace fmsim::scenarios
