#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {

/// Counts the occurrences of something that deserves one warning in all.
class Tally {
public:
    void add(std::size_t line) { first_line_ = count_++ == 0 ? line : first_line_; }

    /// Adds "BEFORE 3 NOUNs AFTER", at the line of the first, unless there was none.
    void warn(std::vector<std::string>& warnings, const std::string& file, std::string_view before,
              std::string_view noun, std::string_view after) const {
        if (count_ == 0) return;
        warnings.push_back(located({file, first_line_}, fmt::format("{} {} {}", before, counted(count_, noun), after)));
    }

private:
    std::size_t count_ = 0;
    std::size_t first_line_ = 0;
};

}  // namespace fmsim::scenarios
