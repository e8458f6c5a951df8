#include "scenarios/explain/stored_flow.h"

#include <fmt/format.h>

#include "scenarios/report/table_reader.h"
#include "scenarios/report/worst_flows.h"
#include "scenarios/results/completions.h"
#include "scenarios/results/table_file.h"

namespace fmsim::scenarios {
namespace {

using models::FlowResult;

std::vector<std::pair<std::string_view, std::string>> compared_cells(const FlowResult& flow) {
    const auto time = [](Time value) { return value == sim::never ? "" : nanoseconds_text(value); };
    return {{"start_ns", time(flow.start)},
            {"finish_ns", time(flow.finish)},
            {"sent_packets", std::to_string(flow.sent_packets)},
            {"delivered_packets", std::to_string(flow.delivered_packets)},
            {"delivered_bytes", std::to_string(flow.delivered_bytes)},
            {"dropped_packets", std::to_string(flow.dropped_packets)},
            {"retransmits", std::to_string(flow.retransmits)},
            {"mean_delay_ns", time(flow.mean_delay)},
            {"max_delay_ns", time(flow.max_delay)},
            {"acked_ns", time(flow.acked)},
            {"gave_up_ns", time(flow.gave_up)},
            {"timeouts", std::to_string(flow.timeouts)}};
}

/// The columns that every reading begins with.
enum Column : std::uint8_t { number, start, finish, sent, delivered, ideal_fct };

class FlowRows : public TableReader {
public:
    explicit FlowRows(const std::filesystem::path& table)
        : TableReader(table, {"flow", "start_ns", "finish_ns", "sent_packets", "delivered_bytes", "ideal_fct_ns"}),
          gave_up_(add_column("gave_up_ns")) {}

    FlowResult flow() const {
        return {.start = time(start),
                .finish = time(finish),
                .gave_up = gave_up_ ? time(*gave_up_) : sim::never,
                .ideal_fct = time(ideal_fct),
                .sent_packets = count(sent),
                .delivered_bytes = count(delivered)};
    }

private:
    std::optional<std::size_t> gave_up_;
};

}  // namespace

ChosenFlow worst_flow(const std::filesystem::path& table, const models::NetworkSpec& spec, Time end) {
    FlowRows rows(table);
    WorstFlows transfers;
    std::optional<std::pair<std::uint64_t, models::FlowId>> least_delivered;
    models::FlowId id = 0;
    for (auto planned = spec.flows.begin(); id < spec.flows.size() && rows.next_row(); ++planned, ++id) {
        if (rows.count(number) != id)
            throw InputError(rows.where(), "the flows are out of order; was the file sorted?");
        const FlowResult flow = rows.flow();
        if (!has_started(flow, end) || spec.share_server((*planned).from, (*planned).to)) continue;
        if ((*planned).bytes > 0 && !spec.traits_of(*planned).is_stream())
            transfers.add({id, (*planned).bytes, flow, end});
        const std::pair share(flow.delivered_bytes, id);
        least_delivered = std::min(least_delivered.value_or(share), share);
    }
    if (id < spec.flows.size()) {
        throw InputError({table.string()},
                         fmt::format("the file has {}, but the run wrote {}", counted(id, "row"), spec.flows.size()));
    }
    if (!least_delivered) throw InputError({table.string()}, "no flow has sent packets, so there is none to explain");
    if (transfers.flows().empty())
        return {least_delivered->second, "the fewest bytes delivered, as none is a transfer"};
    const RankedFlow& worst = transfers.flows().front();
    return {static_cast<models::FlowId>(worst.id),
            worst.finished ? "the highest slowdown" : "unfinished, with the highest slowdown so far"};
}

StoredFlow::StoredFlow(const std::filesystem::path& table, models::FlowId flow) : flow_(flow) {
    FlowRows rows(table);
    std::vector<std::optional<std::size_t>> columns;
    for (const auto& [name, cell] : compared_cells({})) columns.push_back(rows.add_column(name));
    while (rows.next_row()) {
        if (rows.count(number) != flow) continue;
        where_ = rows.where();
        begun_ = rows.flow();
        for (const std::optional<std::size_t> column : columns)
            cells_.push_back(column ? std::optional<std::string>(rows.text(*column)) : std::nullopt);
        return;
    }
    throw InputError({table.string()}, fmt::format("the file has no row for flow {}, but the run wrote one", flow));
}

bool StoredFlow::has_started(Time end) const { return scenarios::has_started(begun_, end); }

std::optional<std::string> StoredFlow::first_difference(const FlowResult& again) const {
    auto stored = cells_.begin();
    for (const auto& [name, now] : compared_cells(again)) {
        const std::optional<std::string>& then = *stored++;
        if (!then || *then == now) continue;
        return fmt::format("flow {} has {} {} in {}:{}, and {} now", flow_, name, in_quotes(*then), where_.file,
                           where_.line, in_quotes(now));
    }
    return std::nullopt;
}

}  // namespace fmsim::scenarios
