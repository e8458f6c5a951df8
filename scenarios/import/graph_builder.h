#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/import/graph_formats.h"
#include "scenarios/import/tally.h"
#include "scenarios/text/name_index.h"

namespace fmsim::scenarios {

/// What all graph formats share: ids and names, bare numbers, self-loops, directions and limits. Throws InputError.
class GraphBuilder {
public:
    explicit GraphBuilder(const GraphFile& file) : file_(file.path), options_(file.options) {}

    /// Refuses an id that was declared before.
    std::uint32_t declare_node(std::string_view id, std::size_t line, std::string label = {});
    /// For formats whose nodes are the ids that occur.
    std::uint32_t mention_node(std::string_view id, std::size_t line);
    /// Refuses an id that was not declared.
    std::uint32_t declared_node(std::string_view id, std::size_t line) const;
    ImportedNode& node(std::uint32_t index) { return graph_.nodes[index]; }

    /// A rate as the file writes it under `subject`. A bare number counts `rate_unit`, or else `formats_unit`. Without
    /// either it is refused as ambiguous, or gives nothing if the options have such rates ignored.
    std::optional<BitRate> read_rate(std::string_view text, BitRate formats_unit, std::string_view subject,
                                     std::size_t line);
    /// The same for a delay, which is never ignored.
    Time read_delay(std::string_view text, Time formats_unit, std::string_view subject, std::size_t line);
    void ignore_rate(std::size_t line) { unclear_rates_.add(line); }
    void found_delay_attribute() { used_delay_attribute_ = true; }

    /// Takes self-loops, and rates and weights that are not positive: these are left out, with a warning. A link
    /// without a delay gets that of the distance between its ends, if they have places.
    void add_link(ImportedLink link, std::size_t line) { add_entry(std::move(link), line, false); }
    /// Adds one direction. Each entry from a to b makes one link with an entry from b to a, or alone.
    void add_direction(ImportedLink link, std::size_t line) { add_entry(std::move(link), line, true); }
    void add_entry(ImportedLink link, std::size_t line, bool is_direction);
    /// The file says that links between the same nodes are parallel, whichever end they name first.
    void expect_parallel_links() { expects_parallel_links_ = true; }

    std::vector<std::string>& warnings() { return graph_.warnings; }
    void warn(const Tally& tally, std::string_view before, std::string_view noun, std::string_view after) {
        tally.warn(warnings(), file_, before, noun, after);
    }

    ImportedGraph finish();

private:
    void refuse_if_all_are_mirrored() const;
    void pair_directions();
    void complete(ImportedLink& link) const;
    void name_by_labels();
    void check_options();

    std::string file_;
    const GraphOptions& options_;
    ImportedGraph graph_;
    NameIndex ids_;
    std::vector<std::pair<std::string, std::uint32_t>> labels_;  ///< Those that are not empty, with their nodes.
    std::vector<std::uint32_t> directions_;                      ///< Into the links.
    std::size_t first_link_line_ = 0;
    bool expects_parallel_links_ = false;
    bool used_rate_unit_ = false;
    bool used_delay_unit_ = false;
    bool used_delay_attribute_ = false;
    Tally self_loops_;
    Tally zero_rates_;
    Tally unclear_rates_;
    Tally bad_weights_;
};

}  // namespace fmsim::scenarios
