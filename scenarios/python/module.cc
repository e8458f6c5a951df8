// fmsim._core: what the Python package needs of the libraries. fmsim/_core.pyi has the types and the meanings.
//
// Paths and users' text come as bytes, since neither need be UTF-8. A simulation is a capsule and not a bound class,
// which Python could subclass, or make without its constructor.
#include <fmt/format.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <filesystem>

#include "fm/job/placement.h"
#include "scenarios/load/limits.h"
#include "scenarios/python/errors.h"
#include "scenarios/python/interpreter.h"
#include "scenarios/python/readings.h"
#include "scenarios/python/simulation.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/text/units.h"

namespace fmsim::scenarios::python {
namespace {

namespace fs = std::filesystem;
namespace py = pybind11;

using Handle = py::handle;
using Text = std::optional<std::string>;
constexpr const char* capsule_name = "fmsim.Simulation";

Simulation& simulation_in(Handle handle) {
    void* const simulation = PyCapsule_GetPointer(handle.ptr(), capsule_name);
    if (!simulation) throw py::error_already_set();
    return *static_cast<Simulation*>(simulation);
}

DrivenRun& run_in(Handle handle) { return simulation_in(handle).idle_run(); }

py::capsule handle_of(std::unique_ptr<Simulation> simulation) {
    py::capsule handle(simulation.get(), capsule_name, [](PyObject* capsule) { delete &simulation_in(capsule); });
    std::ignore = simulation.release();
    return handle;
}

auto parsed(const char* subject, std::string_view text, auto parser) {
    try {
        return parser(text);
    } catch (const ValueError& error) {
        throw InputError(error.cause(subject, text));
    }
}

py::bytes find_results(const std::string& folder) {
    const std::optional<fs::path> results = latest_results(folder);
    if (!results && has_unfinished_run(folder))
        throw InputError(fmt::format("the run in {} has not ended; fmsim resume continues it", folder));
    if (!results) throw InputError(folder + (fs::exists(folder) ? " holds no results" : " does not exist"));
    if (!summary_unless_damaged(*results))
        throw InputError(fmt::format("the results in {} are damaged; fmsim resume simulates them again", folder));
    return results->string();
}

py::capsule open(const Text& file, const Text& text, std::vector<std::string> overrides,
                 std::vector<std::string> plugins, const std::string& out, bool force) {
    const Source source{file.value_or(dict_file), std::move(overrides), std::move(plugins)};
    return handle_of(std::make_unique<Simulation>(source, text, out, force));
}

bool run(Handle handle, std::string_view time, bool from_now) {
    Simulation& simulation = simulation_in(handle);
    const sim::Time now = simulation.idle_run().now();
    return simulation.run_until(parsed("the time", time, [&](std::string_view text) {
        const sim::Time end = parse_time(text) + (from_now ? now : sim::Time{});
        if (end < now) throw ValueError("has passed: it is now " + format_time(now));
        if (end > sim::max_time) throw ValueError("leads past the limit of simulated time, about 53 days");
        return end;
    }));
}

py::tuple finish(Handle handle, bool at_once) {
    const auto [folder, summary] = simulation_in(handle).finish(at_once);
    const std::string error = summary.error.empty() ? "" : describe_failure(summary.error, summary.partial, folder);
    return py::make_tuple(py::bytes(folder.string()), message_of(error));
}

std::size_t port_count(const DrivenRun& run) { return 2 * run.scenario().spec.links.size(); }

models::PortId checked_port(const DrivenRun& run, models::PortId port) {
    if (port >= port_count(run)) throw py::index_error("no such port");
    return port;
}

models::FlowId checked_flow(const DrivenRun& run, models::FlowId flow) {
    if (flow >= run.scenario().spec.flows.size()) throw py::index_error("no such flow");
    return flow;
}

std::vector<models::PortId> ports_between(Handle handle, std::string_view from, std::string_view to) {
    const DrivenRun& run = run_in(handle);
    const NodeId first = run.node(from);
    return run.ports_between(first, run.node(to));
}

models::PortId port_of_link(Handle handle, std::string_view name) {
    std::vector<std::string_view> names;
    for (const auto& [link, its_name] : run_in(handle).scenario().link_names) {
        if (its_name == name) return 2 * link;
        names.push_back(its_name);
    }
    throw InputError(fmt::format("no link has the name {}{}", in_quotes(name), did_you_mean(name, names)));
}

py::tuple describe_port(Handle handle, models::PortId port) {
    const DrivenRun& run = run_in(handle);
    const Scenario& scenario = run.scenario();
    const auto named = scenario.link_names.find(checked_port(run, port) / 2);
    return py::make_tuple(py::bytes(scenario.node_names[scenario.spec.source_of(port)]),
                          py::bytes(scenario.node_names[scenario.spec.peer_of(port)]),
                          py::bytes(named == scenario.link_names.end() ? std::to_string(port / 2) : named->second));
}

using FlowRange = std::pair<models::FlowId, std::uint32_t>;
FlowRange flows_of(const TrafficEntry& entry) { return {entry.first_flow, entry.flows}; }

FlowRange flows_of_entry(Handle handle, std::string_view name) {
    std::vector<std::string_view> names;
    for (const TrafficEntry& entry : run_in(handle).scenario().entries) {
        if (entry.name == name) return flows_of(entry);
        names.push_back(entry.name);
    }
    throw InputError(fmt::format("traffic has no entry {}{}", in_quotes(name), did_you_mean(name, names)));
}

void change_hold(Handle handle, models::FlowId flow, auto change) {
    DrivenRun& run = run_in(handle);
    models::Hold hold = run.read_flow(checked_flow(run, flow)).hold;
    change(hold);
    run.hold_flow(flow, hold);
}

/// Nothing gives 0, which leaves the quantity to the congestion control.
auto held_quantity(const char* subject, const Text& given, auto parser) {
    using Quantity = decltype(parser(""));
    if (!given) return Quantity{};
    return parsed(subject, *given, [&](std::string_view text) {
        const Quantity quantity = parser(text);
        if (quantity == Quantity{}) throw ValueError("should be above 0; None leaves it to the congestion control");
        return quantity;
    });
}

void set_window(Handle handle, models::FlowId flow, const Text& window) {
    const std::uint64_t bytes = held_quantity("the window", window, parse_size);
    change_hold(handle, flow, [&](models::Hold& hold) { hold.window_bytes = bytes; });
}

void set_rate(Handle handle, models::FlowId flow, const Text& text) {
    const BitRate rate = held_quantity("the rate", text, [](std::string_view given) { return parse_rate(given); });
    change_hold(handle, flow, [&](models::Hold& hold) { hold.rate = rate; });
}

void define_simulation(py::module_& module) {
    module.def("open", open);
    module.def("fork", [](Handle handle, const std::string& out, bool force) {
        return handle_of(std::make_unique<Simulation>(simulation_in(handle), out, force));
    });
    module.def("now_ps", [](Handle handle) { return simulation_in(handle).now().count(); });
    module.def("run", run);
    module.def("finish", finish);
    module.def("close", [](Handle handle) { simulation_in(handle).close(); });
    module.def("take_warnings", [] {
        py::list messages;
        for (const std::string& warning : take_warnings()) messages.append(message_of(warning));
        return messages;
    });
}

void define_links(py::module_& module) {
    module.def("port_count", [](Handle handle) { return port_count(run_in(handle)); });
    module.def("ports_between", ports_between);
    module.def("port_of_link", port_of_link);
    module.def("describe_port", describe_port);
    module.def("read_port", [](Handle handle, models::PortId port, std::string_view name) {
        DrivenRun& run = run_in(handle);
        return reading(run.read_port(checked_port(run, port)), name);
    });
    module.def("change_links", [](Handle handle, std::string_view event) { run_in(handle).change_links(event); });
}

void define_flows(py::module_& module) {
    module.def("flow_count", [](Handle handle) { return run_in(handle).scenario().spec.flows.size(); });
    module.def("flows_of_entry", flows_of_entry);
    module.def("read_flow", [](Handle handle, models::FlowId flow, std::string_view name) {
        DrivenRun& run = run_in(handle);
        return reading(run.read_flow(checked_flow(run, flow)), name);
    });
    module.def("add_traffic",
               [](Handle handle, std::string_view entry) { return flows_of(run_in(handle).add_traffic(entry)); });
    module.def("set_window", set_window);
    module.def("set_rate", set_rate);
}

}  // namespace

PYBIND11_MODULE(_core, module) {
    // Under srun or mpirun, the runs that each interpreter starts are its own, and do not join as one job.
    fm::reserve_inherited_places();
    watch_forks_and_exit();
    translate_exceptions();
    module.attr("VERSION") = std::string(fmsim_version());
    module.attr("MAX_NESTING") = limits::nesting;
    module.attr("MAX_SCENARIO_BYTES") = limits::scenario_bytes;
    module.def("message_of", message_of);
    module.def("find_results", find_results);
    define_simulation(module);
    define_links(module);
    define_flows(module);
}

}  // namespace fmsim::scenarios::python
