// Finds an edge's rate and delay among its attributes, whose names and units differ from program to program.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "scenarios/import/attributed_graph.h"
#include "scenarios/import/graph_builder.h"

namespace fmsim::scenarios {

/// What a number without a unit counts where a file's origin settles that, and else 0.
struct BareUnits {
    BitRate rate{};
    Time latency{};  ///< Of the attribute of that name.
    Time delay{};    ///< Likewise.
};

/// What the name of an attribute says.
struct AttributeName {
    enum class Quantity : std::uint8_t { other, rate, delay, length, unit };

    Quantity quantity = Quantity::other;
    std::string plain;  ///< In lower case and without marks. For a `unit`, the name that it is the unit of.
    std::string unit;   ///< As `ms` is in `delay_ms`.
    int rank = 0;       ///< Of several rates the lowest counts.
    bool is_round_trip = false;
};

class LinkAttributes {
public:
    LinkAttributes(const GraphFile& file, const AttributedGraph& graph, BareUnits origin, GraphBuilder& builder);

    /// Throws InputError.
    void read_rate_and_delay(const AttributedGraph::Element& edge, LinkValues& link);

private:
    using Units = std::map<std::string_view, std::string_view>;

    struct Value {
        const AttributedGraph::Attribute* attribute;
        const AttributeName* name;
        std::string text;  ///< With the unit that is stated elsewhere, if it has none of its own.
    };

    const AttributeName& name_of(std::string_view key);
    Units units_in(const AttributedGraph::Element& element);
    std::vector<Value> values_of(const AttributedGraph::Element& edge, const Units& units,
                                 AttributeName::Quantity quantity);
    std::optional<BitRate> rate_of(std::vector<Value> rates);
    std::optional<Time> delay_of(std::vector<Value> delays);
    Time read_delay(const Value& delay);
    [[noreturn]] void refuse_delay(const AttributedGraph::Attribute& attribute, const std::string& cause) const;
    std::optional<Time> delay_of_length(const std::vector<Value>& lengths) const;

    GraphFile file_;
    bool is_drawing_;
    BareUnits origin_;
    GraphBuilder& builder_;
    std::unordered_map<std::string_view, AttributeName> names_;
    Units graphs_units_;
};

}  // namespace fmsim::scenarios
