// Topologies in other programs' formats.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/import/geography.h"
#include "scenarios/text/units.h"

namespace fmsim::scenarios {

struct ImportedNode {
    enum class Kind : std::uint8_t {
        both,  ///< The file does not tell hosts from switches.
        host,
        forwarder,
        nvswitch,    ///< Its links go to hosts, each of which has no other such link. They have no loss.
        management,  ///< Of an out-of-band network, which neither carries traffic nor takes part in it.
    };
    std::string name;  ///< Unique and not empty: the label where that tells the node from all others, else the id.
    Kind kind = Kind::both;
    std::optional<Place> place;
    /// Over all its links together, where several of them take their rates from these; else 0.
    BitRate upload{};
    BitRate download{};
};

/// What a file says of one direction of a link.
struct LinkValues {
    std::optional<BitRate> rate;   ///< Positive.
    std::optional<Time> delay;     ///< May be 0.
    std::optional<double> loss;    ///< From 0 to 1.
    std::optional<double> weight;  ///< Positive.
    friend bool operator==(const LinkValues&, const LinkValues&) = default;
};

/// Its own values are those from `a` to `b`. The two directions lack the same ones.
struct ImportedLink : LinkValues {
    ImportedLink(std::uint32_t from, std::uint32_t to) : a(from), b(to) {}

    /// From `b` to `a`.
    const LinkValues& reverse() const {
        return *(different_reverse ? different_reverse.get() : static_cast<const LinkValues*>(this));
    }

    std::uint32_t a;
    std::uint32_t b;  ///< Not `a`.
    std::unique_ptr<LinkValues> different_reverse;
};

struct ImportedGraph {
    std::vector<ImportedNode> nodes;  ///< In the file's order; at least one.
    std::vector<ImportedLink> links;
    /// The ids of nodes that are named by their labels. None is the name of a node.
    std::vector<std::pair<std::string, std::uint32_t>> ids;
    bool labels_name_all = false;
    std::vector<std::string> warnings;  ///< What was left out or assumed. Each names the file.
};

/// The keys beside a topology's `file`.
struct GraphOptions {
    std::string format;                 ///< One of graph_formats(), or empty to recognise it from the content.
    BitRate rate_unit{};                ///< What a rate without a unit counts; 0 for the format's own, if it has one.
    bool ignore_unclear_rates = false;  ///< With a warning, in place of a refusal.
    Time delay_unit{};                  ///< The same for a delay.
    std::string delay_attribute;        ///< The one attribute that holds delays, or `none`; empty for any that says so.
    std::optional<bool> directed;  ///< Whether an entry is one direction of a link; nothing for what the file says.
    bool has_nvswitches = true;    ///< Whether those that a file declares are more than switches.
};

/// The values of `format`: gml, graphml, brite and so on.
std::vector<std::string_view> graph_formats();

/// Reads `text`, the content of `file`. Throws InputError.
ImportedGraph import_graph(const std::string& file, std::string_view text, const GraphOptions& options = {});

/// Where the nodes of a map lie, by name and by id, whatever it says of its links' values. `format` is as in
/// GraphOptions. Throws InputError.
std::map<std::string, Place> import_places(const std::string& file, std::string_view text, const std::string& format);

}  // namespace fmsim::scenarios
