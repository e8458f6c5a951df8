#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "models/partitioning.h"
#include "scenarios/cli/commands.h"
#include "scenarios/cli/console.h"
#include "scenarios/cli/failure.h"
#include "scenarios/cli/inputs.h"
#include "scenarios/results/output_file.h"
#include "scenarios/results/table_file.h"
#include "scenarios/run/sources.h"
#include "scenarios/text/input_error.h"

namespace fmsim::scenarios::cli {
namespace {

constexpr std::uint64_t large_route_bytes = 200'000'000;

/// The ends of the link that limits the lookahead, as a list of two names; null if no link is cut.
Json limiting_link_json(const Scenario& scenario, const models::Partition& partition) {
    if (partition.cut_links == 0) return nullptr;
    const models::LinkSpec& link = scenario.spec.links[partition.limiting_link];
    return Json::array({std::string(scenario.node_names[link.a]), std::string(scenario.node_names[link.b])});
}

models::Volume volume_of_jobs(const models::NetworkSpec& spec) {
    models::Volume sum;
    for (const models::ProgramSpec& program : spec.programs) {
        const models::Volume volume = program.job ? program.job->volume() : models::Volume{};
        sum = {sum.messages + volume.messages, sum.bytes + volume.bytes};
    }
    return sum;
}

void say_json(const Scenario& scenario, const models::Partition& partition, std::uint64_t route_bytes) {
    const models::NetworkSpec& spec = scenario.spec;
    const models::Volume volume = volume_of_jobs(spec);
    say(fmt::format(
        R"({{"nodes": {}, "links": {}, "components": {}, "flows": {}, "ranks": {}, "cut_links": {}, )"
        R"("lookahead_ns": {}, "lookahead_link": {}, "route_bytes": {}, "messages": {:.0f}, "message_bytes": {:.0f}}})",
        spec.nodes.size(), spec.links.size(), scenario.components, spec.flows.size(), partition.ranks,
        partition.cut_links, partition.lookahead == sim::never ? "null" : nanoseconds_text(partition.lookahead),
        limiting_link_json(scenario, partition).dump(-1, ' ', true, Json::error_handler_t::replace), route_bytes,
        volume.messages, volume.bytes));
}

void say_text(const Scenario& scenario, const models::Partition& partition, std::uint64_t route_bytes) {
    const models::NetworkSpec& spec = scenario.spec;
    say(fmt::format("{} is valid.", scenario.name));
    say(fmt::format("  network  {}, {}, {}", counted(spec.nodes.size(), "node"), counted(spec.links.size(), "link"),
                    counted(scenario.components, "component")));
    if (spec.has_servers()) {
        const auto servers = static_cast<std::size_t>(std::ranges::count(spec.nodes, models::Role::nvswitch));
        const std::size_t gpus = spec.nodes.size() - std::ranges::count(spec.scale_up_ports, models::none);
        say(fmt::format("           {} with {}, each on a scale-up link", counted(servers, "server"),
                        counted(gpus, "GPU")));
    }
    say(fmt::format("  traffic  {}", counted(spec.flows.size(), "flow")));
    if (const models::Volume volume = volume_of_jobs(spec); volume.messages > 0) {
        say(fmt::format("           collectives and jobs have {}, of {} in all",
                        counted(static_cast<std::uint64_t>(std::min(volume.messages, 1e19)), "message"),
                        rough_bytes(static_cast<std::uint64_t>(std::min(volume.bytes, 1e19)))));
    }
    say(fmt::format("  ranks    {}, with {}{}", partition.ranks, counted(partition.cut_links, "cut link"),
                    partition.lookahead == sim::never ? "" : " and a lookahead of " + rough_time(partition.lookahead)));
    if (partition.cut_links > 0) {
        const models::LinkSpec& link = spec.links[partition.limiting_link];
        say(fmt::format("           which the link between {} and {} limits", scenario.node_names[link.a],
                        scenario.node_names[link.b]));
    }
    say(fmt::format("  routes   {} of memory on each rank", rough_bytes(route_bytes)));
}

models::Partition partition_of_run(const Scenario& scenario, const std::optional<PartitionFile>& file, int ranks) {
    if (file) {
        if (ranks == 0) ranks = file->ranks();
        return models::partition_with(scenario.spec, owners_in(*file, scenario, ranks), ranks);
    }
    return ranks > 0 ? models::partition_for(scenario.spec, ranks)
                     : models::choose_partition(scenario.spec, fm::usable_cpus());
}

}  // namespace

int check_command(const Arguments& arguments) {
    const std::optional<PartitionFile> file = partition_of(arguments);
    const Scenario scenario = scenario_of(arguments, registry_with(arguments.plugins));
    const std::uint64_t route_bytes = models::route_bytes(scenario.spec);
    if (route_bytes >= large_route_bytes) {
        say_warning(
            fmt::format("the routes take {} of memory on each rank, because so many nodes are destinations; "
                        "give the traffic fewer end points, as with hosts: 1000",
                        rough_bytes(route_bytes)));
    }
    if (arguments.quiet && !arguments.json && !file && arguments.save_partition.empty()) return exit_done;

    const models::Partition partition = partition_of_run(scenario, file, arguments.job.ranks);
    if (!arguments.save_partition.empty())
        write_file(arguments.save_partition, {bytes_of(partition_text(scenario.node_names, partition.owners))});
    if (arguments.json) {
        say_json(scenario, partition, route_bytes);
    } else if (!arguments.quiet) {
        say_text(scenario, partition, route_bytes);
    }
    return exit_done;
}

}  // namespace fmsim::scenarios::cli
