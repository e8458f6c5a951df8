// What GML, GraphML, DOT and node-link JSON have in common: nodes and edges with named attributes, and what those
// attributes mean.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "scenarios/import/graph_formats.h"

namespace fmsim::scenarios {

struct AttributedGraph {
    using Keys = std::initializer_list<std::string_view>;

    struct Attribute {
        std::string_view key;
        std::string_view value;
        std::size_t line;
        bool is_nested = false;  ///< It holds attributes of its own, which are not read, and has a blank value.

        /// It is blank, or what programs and people write for a missing number.
        bool is_missing() const;
    };

    /// A node has the attribute `id`, and an edge `source` and `target`. Of equal keys the first counts.
    struct Element {
        std::size_t line = 0;
        std::vector<Attribute> attributes;
        bool directed = false;

        /// The first of `keys`, in any letter case, that is not blank.
        const Attribute* find(Keys keys) const;
        /// The first that is not missing.
        const Attribute* find_number(Keys keys) const;
        std::string_view text_of(Keys keys) const;
    };

    Element whole;  ///< The graph's own attributes.
    std::vector<Element> nodes;
    std::vector<Element> edges;
    bool is_drawing = false;  ///< By yEd, where `speed` is a note in free text.
};

/// Throws InputError.
ImportedGraph interpret(const GraphFile& file, const AttributedGraph& graph);

}  // namespace fmsim::scenarios
