// Scenarios that fmsim 0.1.1 stored. They have that release's defaults written out, which would now pass for the user's
// own choices, and may have values that are now refused.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "scenarios/load/node.h"

namespace fmsim::scenarios {

/// `text`, with a name that 0.1.1 wrote as no valid YAML put right.
std::string with_readable_name(std::string_view text);

/// Refuses a later version, and writes this one. It comes before all else, as the keys of a later version would be
/// refused with a less helpful cause.
void check_version(Node& root);

class Migration {
public:
    /// Rewrites `root` to say what it meant, if 0.1.1 stored it. Overrides must come afterwards, as they are today's.
    explicit Migration(Node& root);

    bool is_needed() const { return is_needed_; }
    /// Refuses a size that is hardly meant, with the way to insist on it. One that 0.1.1 stored is insisted on.
    void refuse_size(Node& size, std::string_view clause);
    /// Writes that into the tree, once it has been read.
    void finish();

private:
    bool is_needed_;
    std::set<Node*> insisted_;
};

}  // namespace fmsim::scenarios
