#include "scenarios/report/table_reader.h"

#include <algorithm>
#include <limits>

namespace fmsim::scenarios {
namespace {

constexpr std::size_t block_bytes = 1 << 18;

/// The length of the whole rows at the start of `text`. A line end within quotes ends no row.
std::size_t length_of_whole_rows(std::string_view text) {
    auto quotes = std::ranges::count(text, '"');
    for (std::size_t length = text.size(); length > 0; --length) {
        if (text[length - 1] == '\n' && quotes % 2 == 0) return length;
        quotes -= text[length - 1] == '"';
    }
    return 0;
}

}  // namespace

TableReader::TableReader(const std::filesystem::path& path, const std::vector<std::string_view>& columns)
    : path_(path), file_(path, std::ios::binary) {
    if (!file_) throw InputError({path.string()}, "the file is missing or cannot be read");
    std::vector<CsvReader::Names> required;
    for (const std::string_view name : columns) required.push_back({name});
    rows_.emplace(path.string(), next_block(), required);
    for (const CsvReader::Names& names : required) positions_.push_back(*rows_->find_column(names));
}

std::optional<std::size_t> TableReader::add_column(std::string_view name) {
    const std::optional<std::size_t> position = rows_->find_column({name});
    if (!position) return std::nullopt;
    positions_.push_back(*position);
    return positions_.size() - 1;
}

std::string_view TableReader::next_block() {
    buffer_.erase(0, used_);
    for (used_ = 0; used_ == 0 && !file_.eof();) {
        const std::size_t kept = buffer_.size();
        buffer_.resize(kept + std::max(kept, block_bytes));
        file_.read(buffer_.data() + kept, std::ssize(buffer_) - kept);
        if (file_.bad()) throw InputError({path_.string()}, "the file cannot be read");
        buffer_.resize(kept + file_.gcount());
        used_ = file_.eof() ? buffer_.size() : length_of_whole_rows(buffer_);
    }
    return std::string_view(buffer_).substr(0, used_);
}

bool TableReader::next_row() {
    while (!rows_->next_row()) {
        const std::string_view block = next_block();
        rows_->continue_with(block);
        if (block.empty()) return false;
    }
    return true;
}

double TableReader::number(std::size_t column) const {
    return text(column).empty() ? std::numeric_limits<double>::quiet_NaN()
                                : rows_->parse(positions_[column], parse_number);
}

std::uint64_t TableReader::count(std::size_t column) const {
    return text(column).empty() ? 0 : rows_->parse(positions_[column], parse_count);
}

Time TableReader::time(std::size_t column) const {
    const auto parse = [](std::string_view cell) { return parse_time(cell, std::chrono::nanoseconds(1)); };
    return text(column).empty() ? sim::never : rows_->parse(positions_[column], parse);
}

}  // namespace fmsim::scenarios
