#include "scenarios/import/xml_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <new>

#include "scenarios/text/input_error.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {

std::string_view local_name(pugi::xml_node element) {
    const std::string_view name = element.name();
    return name.substr(name.find(':') + 1);
}

pugi::xml_node child_named(pugi::xml_node parent, std::string_view name) {
    return parent.find_child([&](pugi::xml_node child) { return local_name(child) == name; });
}

XmlFile::XmlFile(const std::string& path, std::string_view text, pugi::xml_encoding encoding)
    : path_(path), text_(text) {
    const auto result = document_.load_buffer(text.data(), text.size(), pugi::parse_default, encoding);
    if (result.status == pugi::status_out_of_memory) throw std::bad_alloc();
    if (result) return;
    const bool at_end = trimmed(text.substr(std::min<std::size_t>(result.offset + 1, text.size()))).empty();
    throw InputError({path, line_at(result.offset)},
                     fmt::format("{}: {}", at_end ? "the XML ends too early" : "the XML is malformed",
                                 lower_case(result.description())));
}

void XmlFile::refuse(pugi::xml_node element, std::string_view cause) {
    throw InputError({path_, line_of(element)}, cause);
}

std::size_t XmlFile::line_at(std::ptrdiff_t offset) {
    const auto end = std::min(static_cast<std::size_t>(std::max<std::ptrdiff_t>(offset, 0)), text_.size());
    if (end < counted_to_) {
        counted_to_ = 0;
        line_ = 1;
    }
    line_ += count_line_ends(text_.substr(counted_to_, end - counted_to_));
    counted_to_ = end;
    return line_;
}

}  // namespace fmsim::scenarios
