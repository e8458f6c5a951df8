#include "scenarios/run/gather_results.h"

#include <fmt/format.h>

#include "models/run/collect.h"
#include "scenarios/results/file_names.h"
#include "scenarios/results/job_tables.h"
#include "scenarios/results/stalled_jobs.h"
#include "scenarios/results/tables.h"
#include "scenarios/results/unfinished.h"
#include "scenarios/text/units.h"
#include "sim/balance/machine.h"

namespace fmsim::scenarios {
namespace {

/// In the order of their rows. Their shares are filed by source, so all are added up at once.
std::vector<models::FlowSum> sums_of_transfers(const models::NetworkSpec& spec, const FlowSpool& spool) {
    std::vector<models::FlowSum> all(spec.drive.tags.size()), sums;
    for (const auto& [source, rows] : models::transfers_by_source(spec)) {
        for (std::uint32_t first = 0; first < rows.size(); first += flows_per_stretch) {
            sums.assign(std::min<std::size_t>(flows_per_stretch, rows.size() - first), {});
            spool.add_up(models::key_of_transfer(source, first), sums);
            for (std::size_t i = 0; i < sums.size(); ++i) all[rows[first + i] - spec.drive.listed.flows] = sums[i];
        }
    }
    return all;
}

/// Gives every flow with its entry and its result, in order.
void for_each_flow(const Scenario& scenario, const FlowSpool& spool, models::Collector& collector, auto visit) {
    const models::FlowList& flows = scenario.spec.flows;
    const std::vector<models::FlowSum> transfers = sums_of_transfers(scenario.spec, spool);
    const auto planned = static_cast<models::FlowId>(flows.size() - transfers.size());
    std::vector<models::FlowSum> sums;
    auto entry = scenario.entries.begin();
    models::FlowId id = 0;
    for (const models::FlowSpec& flow : flows) {
        if (id % flows_per_stretch == 0 && id < planned) {
            sums.assign(std::min(flows_per_stretch, planned - id), {});
            spool.add_up(id, sums);
        }
        while (id >= entry->first_flow + entry->flows) ++entry;
        const models::FlowSum& sum = id < planned ? sums[id % flows_per_stretch] : transfers[id - planned];
        visit(models::NumberedFlow{id, flow}, *entry, collector.result_of(flow, sum));
        ++id;
    }
}

FlowReport write_flows(const Scenario& scenario, models::Collector& collector, RunOutput& output, Findings& findings) {
    const sim::Time end = collector.totals().simulated;
    const ResultsFolder& folder = output.folder();
    const FlowSelection everything;
    FlowsTable table(folder.staging() / file_names::flows, scenario);
    FigureCounter figures(end, folder.scratch());
    FlowCounter report(everything, end, folder.scratch());
    UnfinishedFlows unfinished(scenario, end);
    for_each_flow(scenario, std::exchange(output.spool(), FlowSpool()), collector,
                  [&](const models::NumberedFlow& flow, const TrafficEntry& entry, const models::FlowResult& result) {
                      const std::uint64_t bytes = transfer_bytes(scenario.spec, flow.spec);
                      table.add(flow, entry.name, result);
                      figures.add(bytes, result);
                      report.add(entry.name, bytes, result);
                      unfinished.add(flow, result);
                  });
    table.close();
    findings.flows = figures.finish();
    findings.warnings_of_unfinished = unfinished.warnings();
    return report.finish();
}

LinkReport write_links(const Scenario& scenario, models::Collector& collector, const ResultsFolder& folder) {
    LinksTable table(folder.staging() / file_names::links, scenario);
    LinkCounter report(scenario.spec.links, scenario.node_names, scenario.link_names, scenario.places);
    collector.gather_ports([&](models::PortId first, std::span<const models::PortResult> ports) {
        table.add(first, ports);
        report.add(ports);
    });
    table.close();
    return report.finish();
}

}  // namespace

void spool_shares(SharePacker& packer, sim::Team& team, RunOutput* output) {
    for (const sim::Bytes& block : team.gather(packer.take())) output->spool().append(block);
}

Findings gather_results(models::Network& network, SharePacker& packer, const Scenario& scenario, sim::Team& team,
                        RunOutput* output) {
    packer.add(network.take_finished());
    models::Collector collector = network.collector();
    packer.add(collector.unfinished());
    spool_shares(packer, team, output);
    Findings findings{.totals = collector.totals(), .counters = collector.counters()};
    const models::Stalls stalls = collector.stalls();
    if (team.rank() != 0) {
        collector.gather_ports({});
        return findings;
    }
    const ResultsFolder& folder = output->folder();
    folder.require_held();
    findings.jobs = write_job_tables(folder.staging(), scenario, output->spool(), findings.totals.simulated);
    FlowReport flows = write_flows(scenario, collector, *output, findings);
    StalledJobs stalled = stalled_jobs(scenario, stalls);
    findings.hung_job = std::move(stalled.error);
    std::ranges::move(stalled.warnings, std::back_inserter(findings.warnings_of_unfinished));
    findings.report.emplace(scenario.name, std::move(flows), write_links(scenario, collector, folder));
    if (!findings.counters.empty())
        write_counters(folder.staging() / file_names::counters, scenario, findings.counters);
    return findings;
}

void publish_results(Findings& findings, Summary& summary, const Scenario& scenario, const models::Registry& registry,
                     RunOutput& output, const Publication& publication) {
    output.write_recorded(scenario, registry, summary.totals.simulated);
    summary.flows = findings.flows;
    summary.jobs = std::move(findings.jobs);
    summary.counters = std::move(findings.counters);
    // The error of a partial run explains all that it left undone.
    if (!summary.partial) {
        std::ranges::move(findings.warnings_of_unfinished, std::back_inserter(summary.warnings));
        if (const sim::Time start = scenario.spec.record.start; start > summary.totals.simulated) {
            summary.warnings.push_back(fmt::format("nothing was recorded: the run ended at {}, and record.start is {}",
                                                   format_time(summary.totals.simulated), format_time(start)));
        }
        summary.error = findings.hung_job;
    }
    summary.run.ranks.front().peak_rss_bytes = sim::peak_resident_bytes();
    summary.run.wall = std::chrono::steady_clock::now() - publication.started;
    const std::filesystem::path published = output.publish(scenario, summary, !publication.throwaway);
    if (!publication.throwaway) output.add_report(published, *findings.report, publication.warn);
}

}  // namespace fmsim::scenarios
