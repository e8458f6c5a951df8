// The CSV files of a results folder. New columns go last.
#pragma once

#include <fmsim/sim/random.h>

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>

#include "models/results.h"
#include "scenarios/load/scenario.h"
#include "scenarios/results/table_file.h"

namespace fmsim::scenarios {

/// `never` for an unfinished flow.
sim::Time completion_time(const models::FlowResult& flow);
std::optional<double> slowdown(const models::FlowResult& flow);

/// flows.csv. Flows must come in order.
class FlowsTable {
public:
    FlowsTable(const std::filesystem::path& path, const Scenario& scenario);

    void add(const models::NumberedFlow& planned, std::string_view entry, const models::FlowResult& flow);
    void close() { table_.close(); }

private:
    models::FlowId first_on_connection(const models::NumberedFlow& flow);

    const Scenario& scenario_;
    TableFile table_;
    /// The job whose rows are being written, and the first of each of its connections.
    std::size_t program_ = 0;
    std::map<std::tuple<models::NodeId, models::NodeId, std::uint64_t>, models::FlowId> first_flows_;
};

/// links.csv. Ports must come in order.
class LinksTable {
public:
    LinksTable(const std::filesystem::path& path, const Scenario& scenario);

    void add(models::PortId first, std::span<const models::PortResult> ports);
    void close() { table_.close(); }

private:
    const Scenario& scenario_;
    TableFile table_;
};

void write_counters(const std::filesystem::path& path, const Scenario& scenario,
                    std::span<const models::CounterResult> counters);

/// link_series.csv and flow_series.csv, each where the scenario asks for it. Samples must come in time order.
class SeriesFiles {
public:
    SeriesFiles(const std::filesystem::path& folder, const Scenario& scenario);

    void add(const models::PortSample& sample);
    void add(const models::FlowSample& sample);
    void close();

private:
    /// The rate over the interval in which a total rose from `before` to `picobits`, rounded down. Updates `before`.
    std::uint64_t bits_per_second(sim::Uint128& before, sim::Uint128 picobits) const;

    const Scenario& scenario_;
    std::optional<TableFile> links_;
    std::optional<TableFile> flows_;
    /// In picobits at the last sample, by port and by flow.
    std::unordered_map<std::uint64_t, sim::Uint128> sent_, acked_;
};

}  // namespace fmsim::scenarios
