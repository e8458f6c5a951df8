#include "scenarios/report/stored_keys.h"

#include <algorithm>

#include "scenarios/load/file_snapshot.h"

namespace fmsim::scenarios {

std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    return line;
}

std::string stored_keys(const std::filesystem::path& file, std::initializer_list<std::string_view> keys) {
    const auto stored = read_input(file);
    std::string_view rest = stored.bytes;
    std::string kept;
    for (bool is_wanted = false; !rest.empty(); kept += '\n') {
        const std::string_view line = take_line(rest);
        if (!line.empty() && line[0] >= 'a' && line[0] <= 'z')
            is_wanted = std::ranges::count(keys, line.substr(0, line.find(':'))) > 0;
        if (is_wanted) kept += line;
    }
    return kept;
}

}  // namespace fmsim::scenarios
