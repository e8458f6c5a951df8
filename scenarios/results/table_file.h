#pragma once

#include <fmsim/sim/time.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fmsim::scenarios {

/// Nanoseconds, with up to three decimals.
std::string nanoseconds_text(sim::Time time);

/// The text of some rows of a CSV file. A time that is `never` and a missing value are empty cells, and a real number
/// has nine significant digits.
class Rows {
public:
    void add(const auto&... values) {
        if (const std::size_t most = size_ + (room_for(values) + ...); most > text_.size()) text_.resize(2 * most);
        char* end = text_.data() + size_;
        ((end = cell(end, values), *end++ = ','), ...);
        end[-1] = '\n';
        size_ = end - text_.data();
    }
    std::string_view text() const { return {text_.data(), size_}; }
    void clear() { size_ = 0; }

private:
    static constexpr std::size_t room_for_number = 32;

    static std::size_t room_for(const auto& value) {
        if constexpr (std::is_convertible_v<decltype(value), std::string_view>) {
            return 2 * std::string_view(value).size() + 4;
        } else {
            return room_for_number;
        }
    }

    /// These return the end of what they wrote.
    static char* cell(char* out, std::uint64_t number) {
        if (number >= 10) return digits(out, number);
        *out = static_cast<char>('0' + number);
        return out + 1;
    }
    static char* cell(char* out, std::uint32_t number) { return cell(out, std::uint64_t{number}); }
    static char* cell(char* out, double number);
    static char* cell(char* out, sim::Time time);
    static char* cell(char* out, std::string_view text);
    template <class T>
    static char* cell(char* out, const std::optional<T>& value) {
        return value ? cell(out, *value) : out;
    }
    static char* digits(char* out, std::uint64_t number);

    std::vector<char> text_;
    std::size_t size_ = 0;
};

/// A CSV file that is written row by row. Every failure is a std::system_error that names the file.
class TableFile {
public:
    TableFile(std::filesystem::path path, std::string_view header);

    void row(const auto&... values) {
        rows_.add(values...);
        if (rows_.text().size() >= block_bytes) write_rows();
    }
    /// Required at the end: a destructor could not report a full disk.
    void close() { write_rows(); }

private:
    static constexpr std::size_t block_bytes = std::size_t{1} << 18;

    void write_rows();

    std::filesystem::path path_;
    Rows rows_;
};

}  // namespace fmsim::scenarios
