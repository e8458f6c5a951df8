#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/text/csv.h"
#include "scenarios/text/units.h"

namespace fmsim::scenarios {

/// Reads chosen columns of a results folder's CSV file, a block at a time: it may be larger than memory.
/// A column is addressed by its position in `columns`. Throws InputError.
class TableReader {
public:
    TableReader(const std::filesystem::path& path, const std::vector<std::string_view>& columns);

    /// Reads a column that earlier releases did not write, and gives its position. Nothing if the file lacks it.
    std::optional<std::size_t> add_column(std::string_view name);

    bool next_row();
    std::string_view text(std::size_t column) const { return rows_->cell(positions_[column]); }
    /// NaN for an empty cell.
    double number(std::size_t column) const;
    /// 0 for an empty cell.
    std::uint64_t count(std::size_t column) const;
    /// From nanoseconds; `never` for an empty cell.
    Time time(std::size_t column) const;
    Location where() const { return rows_->where(); }

private:
    /// The next whole rows; empty at the end of the file.
    std::string_view next_block();

    std::filesystem::path path_;
    std::ifstream file_;
    std::string buffer_;
    std::size_t used_ = 0;
    std::optional<CsvReader> rows_;
    std::vector<std::size_t> positions_;
};

}  // namespace fmsim::scenarios
