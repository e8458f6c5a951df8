// XML for the importers alone. pugixml expands no entities of a document's own and loads nothing from elsewhere.
#pragma once

#include <pugixml.hpp>
#include <string>
#include <string_view>

namespace fmsim::scenarios {

/// Without the namespace's prefix.
std::string_view local_name(pugi::xml_node element);
/// The first child of that local name, or a null node.
pugi::xml_node child_named(pugi::xml_node parent, std::string_view name);

/// A document that knows the lines of its elements. Throws InputError.
class XmlFile {
public:
    /// `path` and `text` must outlive it.
    XmlFile(const std::string& path, std::string_view text, pugi::xml_encoding encoding);

    pugi::xml_node root() const { return document_.document_element(); }
    /// Quick for elements in the file's order.
    std::size_t line_of(pugi::xml_node element) { return line_at(element.offset_debug()); }
    [[noreturn]] void refuse(pugi::xml_node element, std::string_view cause);

private:
    std::size_t line_at(std::ptrdiff_t offset);

    const std::string& path_;
    std::string_view text_;
    std::size_t counted_to_ = 0;
    std::size_t line_ = 1;
    pugi::xml_document document_;
};

}  // namespace fmsim::scenarios
