#include "scenarios/load/program_entry.h"

#include <cmath>
#include <unordered_set>

#include "scenarios/load/model_keys.h"
#include "scenarios/load/node_range.h"
#include "scenarios/load/schedule_files.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

using models::Key;
using models::Unit;
using models::Value;

class MeasuredSizes final : public models::SizeDistribution {
public:
    explicit MeasuredSizes(SizeCdf cdf) : cdf_(std::move(cdf)) {}
    double mean_bytes() const override { return cdf_.mean_bytes; }
    std::uint64_t sample(double uniform) const override { return cdf_.sample(uniform); }

private:
    SizeCdf cdf_;
};

/// Reads the values that need the network, or a file.
class EntryValues final : public ValueReader {
public:
    explicit EntryValues(Entry& entry) : entry_(entry) {}

    Value read_one(Node& node, const Key& key) const override {
        if (key.unit == Unit::schedule) return {.schedule = read_schedule(node, entry_)};
        Value value = key.unit == Unit::node    ? read_node(node, key)
                      : key.unit == Unit::sizes ? read_sizes(node, key)
                                                : ValueReader::read_one(node, key);
        if (!value.is_word) value.text = node.text;
        return value;
    }

    Value read_nodes(Node& list) const override {
        Value nodes = Value::list({});
        std::unordered_set<std::uint64_t> seen;
        const auto add = [&](Node& name) {
            nodes.items.push_back(read_one(name, {"", Unit::node}));
            if (!seen.insert(nodes.items.back().count()).second) name.refuse("is in the list already");
        };
        if (is_range_of_nodes(list)) {
            for_each_name(list, entry_.context.graph, add);
        } else {
            for (Node& item : list.items()) for_each_name(item, entry_.context.graph, add);
        }
        if (nodes.items.empty()) list.fail("is empty");
        return nodes;
    }

    bool is_range_of_nodes(const Node& node) const override {
        return NodeRange::of(node, entry_.context.graph).has_value();
    }

private:
    Value read_node(const Node& name, const Key& key) const {
        Graph& graph = entry_.context.graph;
        // A node may be called as a word is, and is then meant.
        if (const auto word = find_word(name, key); word && !graph.find_node(name.text)) return *word;
        return {static_cast<double>(graph.read_node(name))};
    }

    Value read_sizes(Node& sizes, Key key) const {
        if (names_a_size(sizes.scalar())) {
            for (const Node* beside : {entry_.keys.find("size_unit"), entry_.keys.find("discrete")}) {
                if (beside) beside->fail("applies only where " + key.name + " is a file");
            }
            key.unit = Unit::size;
            return ValueReader::read_one(sizes, key);
        }
        const Inputs::File file = entry_.context.inputs.open(sizes);
        const CdfOptions options = read_cdf_options(entry_.keys);
        auto& known = entry_.context.distributions[{file.path, options}];
        if (!known) known = std::make_shared<MeasuredSizes>(import_size_cdf(file.path, file.bytes, options));
        return {.distribution = known};
    }

    Entry& entry_;
};

bool read_rows(Node& keys, const models::ProgramType& program, bool is_endless) {
    const Node& rows = keys.fill("rows", program.has_rows && !is_endless ? "true" : "false");
    if (is_endless && read_flag(rows)) rows.refuse("needs a count: rows are numbered before the run");
    return read_flag(rows);
}

/// Gives a program's refusals the place of its entry.
auto refusing_at(Node& keys, auto step) {
    try {
        return step();
    } catch (const models::KeyError& error) {
        refuse_key(keys, error);
    } catch (const std::invalid_argument& error) {
        keys.fail(error.what());
    }
}

}  // namespace

std::vector<DeclaredKey> loaders_keys_for(const models::ProgramType& program) {
    std::vector<DeclaredKey> keys;
    if (std::ranges::count(program.keys, Unit::sizes, &Key::unit) > 0)
        std::ranges::copy(declared::distribution, std::back_inserter(keys));
    if (std::ranges::count(program.keys, Unit::schedule, &Key::unit) > 0)
        std::ranges::copy(declared::schedule, std::back_inserter(keys));
    if (program.has_job) std::ranges::copy(declared::job, std::back_inserter(keys));
    return keys;
}

FlowPlan plan_program(Entry& entry, const models::ProgramType& program) {
    models::ModelChoice choice = default_model(program);
    fill_model_keys(entry.keys, program, choice);
    read_model_keys(entry.keys, program, choice, EntryValues(entry));
    entry.has_job = program.has_job;
    const auto make = [&program](const models::ModelChoice& chosen) {
        return program.make(models::Settings(program.keys, chosen.values));
    };
    const double flows = refusing_at(entry.keys, [&] { return make(choice)->count_messages(entry); });
    const bool has_rows = !program.has_job || read_rows(entry.keys, program, std::isinf(flows));
    return {has_rows ? flows : 0, [&entry, make, choice = std::move(choice)] {
                refusing_at(entry.keys, [&] {
                    std::shared_ptr<models::AnyProgram> planned = make(choice);
                    planned->plan(entry);
                    entry.finish(choice, std::move(planned));
                });
            }};
}

// A file's name may begin with a digit too, but hardly ends in a unit.
bool names_a_size(std::string_view text) {
    const std::size_t unit = std::min(text.find_first_not_of("0123456789.eE+-_, "), text.size());
    std::string letters = lower_case(text.substr(unit));
    for (const std::string_view word : {"bytes", "byte", "bits", "bit"}) {
        if (letters.ends_with(word)) letters.resize(letters.size() - word.size());
    }
    return unit > 0 && text.find_first_of("0123456789") < unit && letters.size() <= 3 &&
           letters.find_first_not_of("kmgtibp") == std::string::npos;
}

CdfOptions read_cdf_options(Node& keys) {
    CdfOptions options;
    if (const Node* unit = keys.find("size_unit")) options.size_unit = read_size(*unit, 1);
    if (const Node* discrete = keys.find("discrete")) options.discrete = read_flag(*discrete);
    return options;
}

}  // namespace fmsim::scenarios
