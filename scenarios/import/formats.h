// Tables of file formats, whose rows have a `name`.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {

template <typename Table>
std::vector<std::string_view> format_names(const Table& formats) {
    std::vector<std::string_view> names;
    for (const auto& format : formats) names.push_back(format.name);
    return names;
}

/// Throws an InputError about `file` if there is none of that name.
template <typename Table>
const auto& find_format(const Table& formats, std::string_view name, const std::string& file) {
    for (const auto& format : formats) {
        if (format.name == name) return format;
    }
    throw InputError(
        {file}, fmt::format("there is no format {}{}", in_quotes(name), did_you_mean(name, format_names(formats))));
}

}  // namespace fmsim::scenarios
