// Every importer either refuses a text or gives what its header promises.
#include <cstdint>
#include <set>

#include "scenarios/import/graph.h"
#include "scenarios/import/limits.h"
#include "scenarios/import/size_cdf.h"
#include "scenarios/import/trace.h"
#include "scenarios/text/input_error.h"
#include "tests/fuzz/require.h"

using namespace fmsim;
using namespace fmsim::scenarios;
using test::require;

namespace {

bool is_time(Time time) { return time >= Time{} && time <= sim::max_time; }

void check_direction(const LinkValues& link) {
    require(link.rate != BitRate{} && is_time(link.delay.value_or(Time{})) && link.weight.value_or(1) > 0);
    require(link.loss.value_or(0) >= 0 && link.loss.value_or(0) <= 1);
}

void check_graph(std::string_view text) {
    const ImportedGraph graph = import_graph(
        "fuzz", text, text.size() % 2 ? GraphOptions{} : GraphOptions{.rate_unit = {1000}, .delay_unit = Time(1000)});
    std::set<std::string_view> names;
    for (const ImportedNode& node : graph.nodes) require(!node.name.empty() && names.insert(node.name).second);
    for (const ImportedLink& link : graph.links) {
        require(link.a != link.b && link.a < names.size() && link.b < names.size());
        check_direction(link);
        check_direction(link.reverse());
        require(!link.rate == !link.reverse().rate && !link.delay == !link.reverse().delay);
    }
    for (const auto& [id, node] : graph.ids) require(node < graph.nodes.size() && names.insert(id).second);
}

void check_trace(std::string_view text) {
    const ImportedTrace trace = import_trace("fuzz", text, {.size_unit = text.size() % 2 * 1460});
    for (const ImportedTrace::Flow& flow : trace.flows) {
        require(flow.from != flow.to && std::max(flow.from, flow.to) < trace.end_points.size());
        require(flow.bytes <= max_size_bytes && is_time(flow.start));
        require(flow.trigger == models::none || trace.triggers.at(flow.trigger).node == flow.from);
    }
    for (const models::Dependency& dependency : trace.dependencies) {
        require(dependency.flow < trace.flows.size() && trace.triggers.at(dependency.trigger).needs > 0);
    }
}

void count_trace(std::string_view text) { require(count_trace_flows("fuzz", text) <= max_imported_flows); }

void check_sizes(std::string_view text) {
    const SizeCdf cdf = import_size_cdf("fuzz", text);
    require(cdf.mean_bytes > 0 && cdf.points.back().probability == 1);
    for (const double share : {0.0, 0.5, 0.999999}) require(cdf.sample(share) <= max_size_bytes);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    for (const auto check : {check_graph, check_trace, count_trace, check_sizes}) {
        try {
            check({reinterpret_cast<const char*>(data), size});
        } catch (const InputError&) {
            continue;
        }
    }
    return 0;
}
