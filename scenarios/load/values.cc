#include "scenarios/load/values.h"

#include <fmt/format.h>

#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

template <class Parser>
auto parse(const Node& node, Parser parser) {
    try {
        return parser(node.scalar());
    } catch (const ValueError& error) {
        node.refuse(error.what());
    }
}

}  // namespace

void refuse_range(const Node& node, bool too_small, std::string_view bound) {
    node.refuse(fmt::format("{} {}", too_small ? "should be at least" : "is above the limit of", bound));
}

double read_number(const Node& node) { return parse(node, parse_share); }

Time read_time(const Node& node, Time most) {
    const Time time = parse(node, [](std::string_view text) { return parse_time(text); });
    if (time > most) refuse_range(node, false, format_time(most));
    return time;
}

Time read_positive_time(const Node& node) {
    const Time time = read_time(node);
    if (time == Time{}) node.refuse("should be above 0");
    return time;
}

BitRate read_rate(const Node& node) {
    return parse(node, [](std::string_view text) { return parse_rate(text); });
}

BitRate read_positive_rate(const Node& node) {
    const BitRate rate = read_rate(node);
    if (rate == BitRate{}) node.refuse("should be above 0");
    return rate;
}

std::uint64_t read_size(const Node& node, std::uint64_t least, std::uint64_t most) {
    const std::uint64_t bytes = parse(node, parse_size);
    if (bytes < least || bytes > most) refuse_range(node, bytes < least, format_size(std::clamp(bytes, least, most)));
    return bytes;
}

const Node& size_in(const Node& node) {
    const bool insists = node.is_map() && node.children.size() == 1 && node.children.front().key == "exactly";
    return insists ? node.children.front() : node;
}

QueueSize read_queue_size(const Node& node) { return parse(size_in(node), parse_queue_size); }

bool is_auto(const Node& node) { return node.is_scalar() && equal_ignoring_case(trimmed(node.text), "auto"); }

std::uint64_t read_count(const Node& node, std::uint64_t least, std::uint64_t most) {
    const std::uint64_t count = parse(node, parse_count);
    if (count < least || count > most) refuse_range(node, count < least, std::to_string(count < least ? least : most));
    return count;
}

double read_probability(const Node& node) {
    const double probability = parse(node, parse_share);
    if (probability < 0 || probability > 1) node.refuse("should be from 0 to 1, or a percentage such as 2%");
    return probability;
}

double read_positive_number(const Node& node) {
    const double number = parse(node, parse_share);
    if (number <= 0) node.refuse("should be above 0");
    return number;
}

bool read_flag(const Node& node) {
    const std::string word = lower_case(trimmed(node.scalar()));
    if (word == "true" || word == "yes" || word == "on") return true;
    if (word == "false" || word == "no" || word == "off") return false;
    node.refuse("should be true or false");
}

const std::string& read_name(const Node& node) {
    if (node.scalar().empty()) node.fail("is empty");
    return node.text;
}

std::size_t read_choice(const Node& node, const Words& choices) {
    auto found = std::ranges::find(choices, node.scalar());
    const auto folded = [](std::string_view word) { return lower_case(trimmed(word)); };
    if (found == choices.end()) found = std::ranges::find(choices, folded(node.text), folded);
    if (found == choices.end()) node.refuse("is unknown" + advice(node.text, choices));
    return found - choices.begin();
}

}  // namespace fmsim::scenarios
