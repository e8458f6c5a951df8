#include "scenarios/import/schedule/builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <queue>

#include "scenarios/import/limits.h"

namespace fmsim::scenarios {
namespace {

constexpr std::size_t longest_name = 100;

/// `order` is the graph's topological order, and lacks some operations.
std::vector<RankOperation> find_cycle(const OperationGraph& graph, std::uint32_t rank,
                                      const std::vector<std::uint32_t>& order) {
    std::vector<bool> can_run(graph.operations.size()), is_visited(graph.operations.size());
    for (const std::uint32_t operation : order) can_run[operation] = true;
    std::vector<std::uint32_t> awaited(graph.operations.size());
    for (const OperationGraph::Edge& edge : graph.dependencies) {
        if (!can_run[edge.before]) awaited[edge.after] = edge.before;
    }
    auto operation = static_cast<std::uint32_t>(std::find(can_run.begin(), can_run.end(), false) - can_run.begin());
    for (; !is_visited[operation]; operation = awaited[operation]) is_visited[operation] = true;
    std::vector<RankOperation> cycle{{rank, operation}};
    while (awaited[cycle.back().operation] != operation) cycle.push_back({rank, awaited[cycle.back().operation]});
    return cycle;
}

}  // namespace

void index_dependencies(OperationGraph& graph) {
    std::ranges::stable_sort(graph.dependencies, {}, &OperationGraph::Edge::before);
    for (Operation& operation : graph.operations) operation.dependencies = operation.successors_end = 0;
    for (const OperationGraph::Edge& edge : graph.dependencies) {
        ++graph.operations[edge.before].successors_end;
        ++graph.operations[edge.after].dependencies;
    }
    graph.roots.clear();
    for (std::uint32_t i = 0; i < graph.operations.size(); ++i) {
        if (i > 0) graph.operations[i].successors_end += graph.operations[i - 1].successors_end;
        if (graph.operations[i].dependencies == 0) graph.roots.push_back(i);
    }
}

std::vector<std::uint32_t> topological_order(const OperationGraph& graph) {
    std::priority_queue ready(std::greater<>(), graph.roots);
    std::vector<std::uint32_t> order, met(graph.operations.size());
    while (!ready.empty()) {
        order.push_back(ready.top());
        ready.pop();
        for (const OperationGraph::Edge& edge : graph.successors(order.back())) {
            if (++met[edge.after] == graph.operations[edge.after].dependencies) ready.push(edge.after);
        }
    }
    return order;
}

void ScheduleBuilder::begin_graph(const std::string& file) {
    if (files_.empty() || files_.back().second != file) files_.emplace_back(schedule.graphs.size(), file);
    schedule.graphs.emplace_back();
}

std::uint32_t ScheduleBuilder::add(Operation operation, std::string_view name) {
    const auto rank = static_cast<std::uint32_t>(schedule.graphs.size() - 1);
    const auto position = static_cast<std::uint32_t>(graph().operations.size());
    if (++operations_ > max_schedule_operations)
        refuse_too_many(location_of(rank, operation), "operations", max_schedule_operations);
    if (operation.kind == Operation::Kind::send) {
        count(operation.bytes);
        operation.number = static_cast<std::uint32_t>(schedule.messages.size());
        if (operation.peer != rank) schedule.messages.push_back({rank, position});
    }
    graph().has_wildcards |= operation.is_wildcard();
    graph().names += name.substr(0, longest_name);
    operation.name_end = static_cast<std::uint32_t>(graph().names.size());
    graph().operations.push_back(operation);
    return position;
}

std::uint32_t ScheduleBuilder::add_compute(Operation operation, std::string_view name) {
    // A double would round the longest times.
    if (options.compute_scale != 1) {
        const double picoseconds = std::round(static_cast<double>(operation.time.count()) * options.compute_scale);
        if (picoseconds >= static_cast<double>(sim::max_time.count())) {
            throw InputError(location_of(static_cast<std::uint32_t>(schedule.graphs.size() - 1), operation),
                             "compute_scale takes a computation past the limit of 53 days");
        }
        operation.time = sim::Time(static_cast<std::int64_t>(picoseconds));
    }
    const bool takes_time = operation.time > sim::Time{};
    operation.kind = takes_time ? Operation::Kind::compute : Operation::Kind::join;
    if (!takes_time) operation.processor = Operation::no_processor;
    return add(operation, name);
}

void ScheduleBuilder::add_dependency(OperationGraph::Edge edge) {
    if (++dependencies_ > max_schedule_dependencies)
        refuse_too_many({files_.back().second}, "dependencies", max_schedule_dependencies);
    graph().dependencies.push_back(edge);
}

void ScheduleBuilder::end_graph() {
    graph().operations.shrink_to_fit();
    index_dependencies(graph());
    const std::vector<std::uint32_t> order = topological_order(graph());
    if (order.size() < graph().operations.size())
        refuse_cycle(find_cycle(graph(), static_cast<std::uint32_t>(schedule.graphs.size() - 1), order));
}

void ScheduleBuilder::count(std::uint64_t bytes) {
    schedule.volume.messages += 1;
    schedule.volume.bytes += static_cast<double>(bytes);
}

Location ScheduleBuilder::location_of(std::uint32_t rank, const Operation& operation) const {
    const auto next = std::ranges::upper_bound(files_, rank, {}, [](const auto& file) { return file.first; });
    return {std::prev(next)->second, schedule.places_are_lines ? operation.place : 0};
}

void ScheduleBuilder::refuse(RankOperation at, std::string_view cause) const {
    throw InputError(location_of(at.rank, schedule[at]), cause);
}

void ScheduleBuilder::refuse_cycle(std::span<const RankOperation> cycle, std::string_view advice) const {
    constexpr std::size_t most_named = 12;
    std::string text = "the schedule cannot finish: " + schedule.describe(cycle[0]);
    if (cycle.size() == 1) refuse(cycle[0], text + " waits for itself");
    for (std::size_t i = 1; i < std::min(cycle.size(), most_named); ++i)
        text += fmt::format("\n  {}waits for {},", i > 1 ? "which " : "", schedule.describe(cycle[i]));
    text += "\n  which waits for the first";
    if (cycle.size() > most_named) text += fmt::format(", through {} more", grouped(cycle.size() - most_named));
    refuse(cycle[0], text + std::string(advice));
}

}  // namespace fmsim::scenarios
