#include "scenarios/load/node.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

/// Between brackets, YAML takes `rate:1Gbps` and the end of `size: 1,000` for keys without a value.
std::string key_advice(const Node& member, const Words& names) {
    if (member.kind != Node::Kind::null) return advice(member.key, names);
    if (contains(member.key, ":")) return "; put a space after the colon";
    if (is_digit(member.key[0]))
        return "; a comma ends a value, so write a point for decimals and nothing for thousands";
    return advice(member.key, names);
}

}  // namespace

Words operator+(Words words, const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
    return words;
}

std::string advice(std::string_view word, const Words& choices) {
    constexpr std::size_t most_listed = 24;
    std::string nearest = did_you_mean(word, choices);
    if (!nearest.empty() || choices.empty() || choices.size() > most_listed) return nearest;
    return fmt::format("; choose from {}", fmt::join(choices, ", "));
}

void Node::adopt_descendants() {
    std::uint32_t count = 0;
    for (Node& child : children) {
        child.parent = this;
        child.index = count++;
        child.adopt_descendants();
    }
}

std::size_t Node::depth() const {
    std::size_t deepest = 0;
    for (const Node& child : children) deepest = std::max(deepest, child.depth());
    return deepest + (is_list() || is_map());
}

const std::string& Node::scalar() const {
    if (kind == Kind::null) fail("has no value");
    if (!is_scalar()) fail(fmt::format("is a {}, but should be a single value", is_list() ? "list" : "map"));
    return text;
}

void Node::refuse_kind(std::string_view wanted) const {
    if (is_scalar()) refuse(fmt::format("should be {}", wanted));
    fail(fmt::format("should be {}", wanted));
}

std::list<Node>& Node::items() {
    if (kind == Kind::null) kind = Kind::list;
    if (!is_list())
        refuse_kind(is_map() ? "a list, as in [a, b] or with \"- \" before each item" : "a list, as in [a, b]");
    return children;
}

std::list<Node>& Node::members(std::string_view example) {
    if (kind == Kind::null) kind = Kind::map;
    if (!is_map()) refuse_kind(fmt::format("a map, as in {}", example));
    return children;
}

Node* Node::find(std::string_view name) {
    const auto found = std::ranges::find(members(), name, &Node::key);
    return found == children.end() ? nullptr : &*found;
}

Node& Node::at(std::string_view name) {
    Node* member = find(name);
    if (!member) fail(fmt::format("needs the key {}", in_quotes(name)));
    return *member;
}

Node& Node::fill(std::string_view name, std::string_view default_text) {
    if (Node* member = find(name)) return *member;
    return children.emplace_back(
        Node{Kind::scalar, false, std::string(name), std::string(default_text), {}, position, position, this});
}

Node& Node::fill_map(std::string_view name) {
    if (Node* member = find(name)) return *member;
    Node& added = fill(name, "");
    added.kind = Kind::map;
    return added;
}

void Node::erase(std::string_view name) {
    members().remove_if([&](const Node& member) { return member.key == name; });
}

void Node::allow_keys(const Words& names) {
    if (is_scalar() || is_list()) refuse_kind(fmt::format("a map, with keys among {}", fmt::join(names, ", ")));
    for (const Node& member : members()) {
        if (std::ranges::find(names, member.key) != names.end()) continue;
        throw InputError(member.key_position.location(), fmt::format("{} has the unknown key {}{}", path(),
                                                                     in_quotes(member.key), key_advice(member, names)));
    }
}

std::string Node::path() const {
    if (!parent) return "the scenario";
    if (parent->is_map()) return parent->parent ? parent->path() + '.' + key : key;
    return fmt::format("{}[{}]", parent->path(), index);
}

std::string Node::remark(std::string_view predicate) const {
    // The parser places a missing value at whatever follows it, which may be lines below.
    const bool at_key = kind == Kind::null && key_position.file;
    return located((at_key ? key_position : position).location(), fmt::format("{} {}", path(), predicate));
}

void Node::fail(std::string_view predicate) const { throw InputError(remark(predicate)); }

void Node::refuse(std::string_view clause) const { fail(fmt::format("is {}, which {}", in_quotes(text), clause)); }

}  // namespace fmsim::scenarios
