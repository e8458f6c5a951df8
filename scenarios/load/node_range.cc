#include "scenarios/load/node_range.h"

#include <fmt/format.h>

#include <charconv>

#include "scenarios/load/limits.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

struct NumberedName {
    explicit NumberedName(std::string_view name)
        : prefix(name.substr(0, name.find_last_not_of("0123456789") + 1)), digits(name.substr(prefix.size())) {
        is_valid = std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc();
    }

    std::string_view prefix, digits;
    std::uint64_t number = 0;
    bool is_valid;
};

}  // namespace

std::optional<NodeRange> NodeRange::of(const Node& written) {
    const std::string_view text = written.text;
    const std::size_t dots = text.find("..");
    if (dots == text.npos) return std::nullopt;
    const NumberedName first(trimmed(text.substr(0, dots))), last(trimmed(text.substr(dots + 2)));
    if (!first.is_valid || !last.is_valid) return std::nullopt;
    if (!last.prefix.empty() && last.prefix != first.prefix)
        written.refuse("is no range: its ends differ in more than their numbers");
    if (last.number < first.number) written.refuse("is no range: write the lower number first");
    if (last.number - first.number >= limits::nodes)
        written.refuse(fmt::format("has more nodes than the limit of {}", limits::nodes));
    NodeRange range(written);
    range.prefix_ = first.prefix;
    range.least_digits_ = first.digits.size();
    range.first_ = first.number;
    range.last_ = last.number;
    return range;
}

std::optional<NodeRange> NodeRange::of(const Node& written, Graph& graph) {
    return contains(written.text, "..") && !graph.find_node(written.text) ? of(written) : std::nullopt;
}

void NodeRange::for_each(const std::function<void(Node&)>& visit) const {
    Node name = *written_;
    for (std::uint64_t step = 0; step < size(); ++step) {
        name.text = fmt::format("{}{:0{}}", prefix_, first_ + step, least_digits_);
        visit(name);
    }
}

void for_each_name(Node& written, Graph& graph, const std::function<void(Node&)>& visit) {
    const std::optional<NodeRange> range = NodeRange::of(written, graph);
    range ? range->for_each(visit) : visit(written);
}

}  // namespace fmsim::scenarios
