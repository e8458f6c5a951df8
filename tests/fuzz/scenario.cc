// The loader either refuses a text, or gives a sound network that its resolved text gives again.
#include "scenarios/load/scenario.h"

#include <cstdint>
#include <optional>

#include "scenarios/text/input_error.h"
#include "tests/fuzz/require.h"
#include "tests/scenarios/same_network.h"

using namespace fmsim;
using namespace fmsim::scenarios;
using test::require;

namespace {

/// What a scenario can name as inputs/NAME. No file is ever opened.
std::vector<InputFile> inputs() {
    return {{"g", "graph [ node [ id 0 label \"a\" ] node [ id 1 label \"b\" ] edge [ source 0 target 1 delay 1 ] ]"},
            {"t", "from,to,size,start\na,b,1,0\n"},
            {"c", "0 0\n1000 1\n"}};
}

bool is_time(sim::Time time) { return time >= sim::Time{} && time <= sim::max_time; }

void check_network(const models::NetworkSpec& spec) {
    const auto are_ends = [&](models::NodeId a, models::NodeId b) {
        return a != b && std::max(a, b) < spec.nodes.size();
    };
    for (const models::LinkSpec& link : spec.links) {
        require(are_ends(link.a, link.b) && is_time(spec.profiles.at(link.profiles[0]).delay) &&
                is_time(spec.profiles.at(link.profiles[1]).delay));
    }
    for (const models::FlowSpec& flow : spec.flows) {
        require(are_ends(flow.from, flow.to) && is_time(flow.start) && flow.transport < spec.transports.size());
        require(flow.bytes <= models::max_flow_bytes && (flow.bytes > 0 || spec.duration != sim::never));
        require(flow.trigger == models::none || flow.is_posted() || spec.triggers.at(flow.trigger).node == flow.from);
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const models::Registry registry = models::built_in_models();
    std::optional<Scenario> first;
    try {
        first = load_scenario({std::string(data, data + size), inputs()}, registry);
    } catch (const InputError&) {
        return 0;
    }
    check_network(first->spec);
    const Scenario again = load_scenario(first->resolved, registry);
    require(test::same_network(first->spec, again.spec) && first->node_names == again.node_names);
    require(first->name == again.name && first->resolved.text == again.resolved.text);
    return 0;
}
