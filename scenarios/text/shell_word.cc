#include "scenarios/text/shell_word.h"

#include "scenarios/text/strings.h"

namespace fmsim::scenarios {

std::string pasteable(const std::filesystem::path& path) {
    const std::string word = (path.string().starts_with('-') ? "." / path : path).string();
    const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || contains("/._-+=", {&c, 1}); };
    if (std::ranges::all_of(word, is_plain)) return word;
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
    return quoted + '\'';
}

}  // namespace fmsim::scenarios
