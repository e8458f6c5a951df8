#include "scenarios/report/events.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "scenarios/load/events.h"
#include "scenarios/load/inputs.h"
#include "scenarios/load/values.h"
#include "scenarios/load/yaml.h"
#include "scenarios/report/stored_keys.h"
#include "scenarios/results/file_names.h"

namespace fmsim::scenarios {
namespace {

constexpr std::size_t most_events = 200;
constexpr std::size_t most_text_bytes = 200;

/// A list's items are joined by `between`, and a map's keys stand before their values.
std::string words_of(const Node& node, std::string_view between) {
    if (node.is_scalar()) return node.text;
    std::vector<std::string> words;
    for (const Node& child : node.children) {
        const bool is_subject = child.key.empty() || child.key == "name" || child.key == "between";
        const std::string text = words_of(child, between);
        words.push_back(is_subject ? text : child.key + ' ' + text);
    }
    return fmt::to_string(fmt::join(words, node.is_list() && node.depth() == 1 ? between : ", "));
}

/// Empty for a key that changes no link.
std::string describe_action(const Node& action) {
    const std::string& key = action.key;
    if (key == "set_link") return "link " + words_of(action, " – ");
    if (key == "link_down" || key == "link_up")
        return fmt::format("link {} {}", words_of(action, " – "), key.substr(5));
    if (key == "node_down" || key == "node_up") return fmt::format("node {} {}", words_of(action, ", "), key.substr(5));
    return "";
}

void add_actions(sim::Time at, const Node& event, EventList& list) {
    for (const Node& action : event.children) {
        std::string text = describe_action(action);
        if (text.empty()) continue;
        if (text.size() > most_text_bytes) text.replace(most_text_bytes, text.npos, "…");
        list.first.push_back({at, std::move(text)});
        ++list.count;
    }
}

/// Repeats past the limit are only counted.
void add_event(Node& event, sim::Time end, EventList& list) {
    const EventTimes times = read_event_times(event, end);
    if (times.first > end) return;
    const std::size_t before = list.count, marked = std::min<std::uint64_t>(times.count, most_events);
    for (std::size_t number = 0; number < marked; ++number) add_actions(times.at(number), event, list);
    list.count += (list.count - before) / marked * (times.count - marked);
}

/// The log is in order of time and may have millions of lines, so those past the limit are only counted.
void add_driver_actions(const Inputs::File& log, sim::Time end, EventList& list) {
    constexpr std::array keys{R"("set_link":)", R"("link_down":)", R"("link_up":)"};
    std::size_t parsed = 0;
    for (std::string_view rest = log.bytes; !rest.empty();) {
        const std::string_view line = take_line(rest);
        if (std::ranges::none_of(keys, [&](const char* key) { return line.find(key) != line.npos; })) continue;
        if (++parsed > most_events) {
            ++list.count;
            continue;
        }
        Node action = parse_yaml(log.path, line);
        action.adopt_descendants();
        const sim::Time at(read_count(action.at("at_ps"), 0, sim::max_time.count()));
        if (at > end) return;
        add_actions(at, action, list);
    }
}

}  // namespace

EventList read_stored_events(const std::filesystem::path& folder, sim::Time end) {
    const std::filesystem::path file = folder / file_names::scenario;
    EventList list;
    try {
        Inputs inputs = Inputs::stored_with(file);
        Node root = parse_yaml(file.string(), stored_keys(file, {"version", "events", "driver"}));
        root.adopt_descendants();
        if (Node* events = root.find("events")) {
            for (Node& event : events->items()) add_event(event, end, list);
        }
        if (Node* driver = root.find("driver")) add_driver_actions(inputs.open(*driver), end, list);
    } catch (const InputError& error) {
        return {.problem = fmt::format("the plots mark no events: {}", error.what())};
    }
    std::ranges::stable_sort(list.first, {}, &MarkedEvent::at);
    if (list.first.size() > most_events) list.first.resize(most_events);
    return list;
}

}  // namespace fmsim::scenarios
