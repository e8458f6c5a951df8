#include "scenarios/import/graph_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <compare>

#include "scenarios/import/ambiguous_input.h"
#include "scenarios/import/limits.h"
#include "scenarios/text/files.h"
#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {
namespace {

void fill_gaps(LinkValues& values, const LinkValues& from) {
    if (!values.rate) values.rate = from.rate;
    if (!values.delay) values.delay = from.delay;
    if (!values.loss) values.loss = from.loss;
    if (!values.weight) values.weight = from.weight;
}

/// Sorts the entries between two nodes together: first those from the lower, each in the file's order.
struct EntryOrder {
    EntryOrder(const ImportedLink& entry, std::uint32_t index)
        : ends(std::minmax(entry.a, entry.b)), backward(entry.a > entry.b), link(index) {}
    auto operator<=>(const EntryOrder&) const = default;

    std::pair<std::uint32_t, std::uint32_t> ends;
    bool backward;
    std::uint32_t link;
};

/// Calls `visit` with each entry from a to b that has one from b to a, and with that: the earlier first.
template <typename Visit>
void for_each_mirrored(std::vector<EntryOrder> entries, Visit visit) {
    std::ranges::sort(entries);
    for (auto group = entries.begin(); group != entries.end();) {
        const auto end =
            std::find_if(group, entries.end(), [&](const EntryOrder& entry) { return entry.ends != group->ends; });
        const auto middle = std::ranges::find(group, end, true, &EntryOrder::backward);
        for (auto there = group, back = middle; there != middle && back != end; ++there, ++back)
            visit(std::min(there->link, back->link), std::max(there->link, back->link));
        group = end;
    }
}

}  // namespace

std::uint32_t GraphBuilder::declare_node(std::string_view id, std::size_t line, std::string label) {
    const std::size_t before = graph_.nodes.size();
    const std::uint32_t node = mention_node(id, line);
    if (node != before) throw InputError({file_, line}, fmt::format("the node {} is declared twice", in_quotes(id)));
    if (!label.empty()) labels_.emplace_back(std::move(label), node);
    return node;
}

std::uint32_t GraphBuilder::mention_node(std::string_view id, std::size_t line) {
    if (id.empty()) throw InputError({file_, line}, "the node has no id");
    const auto [node, added] = ids_.add(id);
    if (node >= max_imported_nodes) refuse_too_many({file_, line}, "nodes", max_imported_nodes);
    if (added) graph_.nodes.push_back({std::string(id)});
    return node;
}

std::uint32_t GraphBuilder::declared_node(std::string_view id, std::size_t line) const {
    if (const auto node = ids_.find(id)) return *node;
    throw InputError({file_, line},
                     fmt::format("a link names the node {}, which the file does not declare", in_quotes(id)));
}

std::optional<BitRate> GraphBuilder::read_rate(std::string_view text, BitRate formats_unit, std::string_view subject,
                                               std::size_t line) {
    const BitRate unit = options_.rate_unit == BitRate{} ? formats_unit : options_.rate_unit;
    const std::optional<double> bare = to_number(text);
    used_rate_unit_ |= bare.has_value();
    if (bare > 0.0 && unit == BitRate{}) {
        if (options_.ignore_unclear_rates) {
            ignore_rate(line);
            return std::nullopt;
        }
        throw AmbiguousInput({file_, line},
                             ValueError("has no unit, and could count bit/s as well as Mbit/s; beside file, write "
                                        "rate_unit: 1bps, 1Mbps or whichever it is")
                                 .cause(subject, text),
                             "rate_unit", subject);
    }
    try {
        return parse_rate(text, unit);
    } catch (const ValueError& error) {
        throw InputError({file_, line}, error.cause(subject, text));
    }
}

Time GraphBuilder::read_delay(std::string_view text, Time formats_unit, std::string_view subject, std::size_t line) {
    const Time unit = options_.delay_unit == Time{} ? formats_unit : options_.delay_unit;
    const std::optional<double> bare = to_number(text);
    used_delay_unit_ |= bare.has_value();
    if (bare > 0.0 && unit == Time{}) {
        throw AmbiguousInput({file_, line},
                             ValueError("has no unit, and could count seconds as well as milliseconds; beside file, "
                                        "write delay_unit: 1s, 1ms or whichever it is")
                                 .cause(subject, text),
                             "delay_unit", subject);
    }
    try {
        return parse_time(text, unit);
    } catch (const ValueError& error) {
        throw InputError({file_, line}, error.cause(subject, text));
    }
}

void GraphBuilder::add_entry(ImportedLink link, std::size_t line, bool is_direction) {
    if (link.a == link.b) return self_loops_.add(line);
    if (graph_.links.size() == max_imported_links) refuse_too_many({file_, line}, "links", max_imported_links);
    if (link.rate == BitRate{} || link.reverse().rate == BitRate{}) zero_rates_.add(line);
    if (link.rate == BitRate{}) link.rate.reset();
    if (link.reverse().rate == BitRate{}) link.different_reverse->rate.reset();
    if (link.weight && *link.weight <= 0) {
        link.weight.reset();
        bad_weights_.add(line);
    }
    if (graph_.links.empty()) first_link_line_ = line;
    if (options_.directed.value_or(is_direction))
        directions_.push_back(static_cast<std::uint32_t>(graph_.links.size()));
    graph_.links.push_back(std::move(link));
}

/// A script that writes each node's neighbours lists every link twice, and may well not say so.
void GraphBuilder::refuse_if_all_are_mirrored() const {
    const std::vector<ImportedLink>& links = graph_.links;
    if (options_.directed || expects_parallel_links_ || !directions_.empty()) return;
    const std::size_t backward = std::ranges::count_if(links, [](const ImportedLink& link) { return link.a > link.b; });
    // Two nodes alone show no pattern.
    const auto joins_first_pair = [&](const ImportedLink& link) {
        return std::minmax(link.a, link.b) == std::minmax(links[0].a, links[0].b);
    };
    if (2 * backward != links.size() || std::ranges::all_of(links, joins_first_pair)) return;
    std::vector<EntryOrder> entries;
    entries.reserve(links.size());
    for (std::uint32_t link = 0; link < links.size(); ++link) entries.emplace_back(links[link], link);
    std::size_t pairs = 0;
    for_each_mirrored(std::move(entries), [&](std::uint32_t, std::uint32_t) { ++pairs; });
    if (pairs < backward) return;
    throw AmbiguousInput(
        {file_, first_link_line_},
        fmt::format("every link is listed both ways, though the file is not directed; beside file, write "
                    "directed: true for {} links, or directed: false for {} in parallel pairs",
                    pairs, links.size()),
        "directed");
}

void GraphBuilder::pair_directions() {
    std::vector<ImportedLink>& links = graph_.links;
    std::vector<EntryOrder> entries;
    entries.reserve(directions_.size());
    for (const std::uint32_t link : directions_) entries.emplace_back(links[link], link);
    std::vector<bool> merged(links.size());
    for_each_mirrored(std::move(entries), [&](std::uint32_t earlier, std::uint32_t later) {
        links[earlier].different_reverse = std::make_unique<LinkValues>(links[later]);
        merged[later] = true;
    });
    std::erase_if(links, [&, first = links.data()](const ImportedLink& link) { return merged[&link - first]; });
}

void GraphBuilder::complete(ImportedLink& link) const {
    fill_gaps(link, link.reverse());
    const std::optional<Place>& a = graph_.nodes[link.a].place;
    const std::optional<Place>& b = graph_.nodes[link.b].place;
    if (!link.delay && a && b) link.delay = fibre_delay(distance_meters(*a, *b));
    if (!link.different_reverse) return;
    fill_gaps(*link.different_reverse, link);
    if (*link.different_reverse == link) link.different_reverse.reset();
}

void GraphBuilder::name_by_labels() {
    NameIndex seen;
    std::vector<std::uint32_t> uses;
    bool some_are_other_ids = false;
    const auto is_other_id = [&](std::string_view label, std::uint32_t node) {
        return ids_.find(label).value_or(node) != node;
    };
    for (const auto& [label, node] : labels_) {
        const auto [number, added] = seen.add(label);
        if (added) uses.push_back(0);
        ++uses[number];
        some_are_other_ids |= is_other_id(label, node);
    }
    const bool name_all = graph_.labels_name_all = uses.size() == graph_.nodes.size();
    for (auto& [label, node] : labels_) {
        std::string& name = graph_.nodes[node].name;
        // While any node goes by its id, no label may take another's.
        if (label == name || uses[*seen.find(label)] > 1 || (!name_all && is_other_id(label, node))) continue;
        if (!name_all || !some_are_other_ids) graph_.ids.emplace_back(std::move(name), node);
        name = std::move(label);
    }
}

void GraphBuilder::check_options() {
    const std::string& attribute = options_.delay_attribute;
    if (!attribute.empty() && attribute != "none" && !used_delay_attribute_)
        throw InputError({file_}, fmt::format("no link has the delay_attribute {}", in_quotes(attribute)));
    if (options_.rate_unit != BitRate{} && !used_rate_unit_)
        warnings().push_back(located({file_}, "no rate lacks a unit, so rate_unit changes nothing"));
    if (options_.delay_unit != Time{} && !used_delay_unit_)
        warnings().push_back(located({file_}, "no delay lacks a unit, so delay_unit changes nothing"));
}

ImportedGraph GraphBuilder::finish() {
    if (graph_.nodes.empty()) throw InputError({file_, 1}, "the file has no nodes");
    refuse_if_all_are_mirrored();
    pair_directions();
    for (ImportedLink& link : graph_.links) complete(link);
    name_by_labels();
    if (!std::ranges::all_of(graph_.nodes, is_utf8, &ImportedNode::name)) {
        warnings().push_back(
            located({file_}, "some names are not UTF-8, so a scenario cannot spell them; save the file as UTF-8"));
    }
    warn(unclear_rates_, "ignored the speed of", "link", "where it has no known unit; rate_unit gives one to numbers");
    warn(self_loops_, "left out", "link", "from a node to itself");
    warn(zero_rates_, "ignored the rate of", "link", "where it is 0");
    warn(bad_weights_, "ignored the weight of", "link", "where it is not positive");
    check_options();
    return std::move(graph_);
}

}  // namespace fmsim::scenarios
