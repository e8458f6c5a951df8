// A scenario as a tree of text that knows where each piece was written.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {

using Words = std::vector<std::string_view>;

/// `words` followed by `more`.
Words operator+(Words words, const Words& more);

/// The end of a message about a `word` that is not among the `choices`: the nearest one, or else all of them.
std::string advice(std::string_view word, const Words& choices);

struct Position {
    std::shared_ptr<const std::string> file;
    std::uint32_t line = 0;
    std::uint32_t column = 0;

    Location location() const { return {file ? *file : "", line, column}; }
};

/// Readers write the defaults that they use into the tree, which thereby becomes the resolved scenario.
struct Node {
    enum class Kind : std::uint8_t { null, scalar, list, map };

    Kind kind = Kind::null;
    bool overridden = false;  ///< It came from `--set` or a variant.
    std::string key;          ///< In a map.
    std::string text;         ///< Of a scalar.
    std::list<Node> children;
    Position position;
    Position key_position;
    const Node* parent = nullptr;  ///< Set by adopt_descendants, after which the tree's root must not move.
    std::uint32_t index = 0;       ///< Among the parent's children. Set with it.

    bool is_scalar() const { return kind == Kind::scalar; }
    bool is_list() const { return kind == Kind::list; }
    bool is_map() const { return kind == Kind::map; }
    bool is(std::string_view word) const { return is_scalar() && text == word; }

    void adopt_descendants();
    /// How many lists and maps lie within each other here; 0 for a single value.
    std::size_t depth() const;

    // Each of these refuses a node of another kind. Nothing at all counts as an empty list or map.
    const std::string& scalar() const;
    std::list<Node>& items();
    std::list<Node>& members(std::string_view example = "{key: value}");

    Node* find(std::string_view name);
    /// Refuses a map without the key.
    Node& at(std::string_view name);
    /// The member, after adding it if it is missing.
    Node& fill(std::string_view name, std::string_view default_text);
    Node& fill_map(std::string_view name);
    void erase(std::string_view name);
    /// Refuses any other key.
    void allow_keys(const Words& names);

    /// Such as `topology.links[2].delay`.
    std::string path() const;
    /// "FILE:LINE:COLUMN: PATH predicate".
    std::string remark(std::string_view predicate) const;
    /// Throws that remark as an InputError.
    [[noreturn]] void fail(std::string_view predicate) const;
    /// Throws the InputError "PATH is "TEXT", which clause".
    [[noreturn]] void refuse(std::string_view clause) const;

private:
    [[noreturn]] void refuse_kind(std::string_view wanted) const;
};

}  // namespace fmsim::scenarios
