// A partition as a CSV of `node,rank`, by the nodes' names.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/text/name_index.h"
#include "sim/partition.h"

namespace fmsim::scenarios {

/// Throws InputError, with the file and the line.
class PartitionFile {
public:
    /// The header may be left out.
    PartitionFile(std::string file, std::string_view text);

    /// The highest rank that it names, and one.
    int ranks() const { return ranks_; }
    /// Each node's rank, for a job of `ranks`. `links` have the least delay that they ever have.
    std::vector<std::int32_t> owners(const Names& nodes, std::span<const sim::Channel> links, int ranks) const;
    /// Refuses a file that parts a GPU from its NVSwitch.
    void require_together(std::string_view gpu, std::string_view nvswitch) const;

private:
    struct Row {
        std::size_t line;
        std::int32_t rank;
    };

    [[noreturn]] void refuse_unknown(std::uint32_t row, const Names& nodes) const;

    std::string file_;
    NameIndex names_;  ///< Numbered as rows_ is.
    std::vector<Row> rows_;
    int ranks_ = 0;
};

/// What PartitionFile reads as these owners.
std::string partition_text(const Names& nodes, std::span<const std::int32_t> owners);

}  // namespace fmsim::scenarios
