#include "scenarios/results/calls_table.h"

#include "scenarios/results/file_names.h"
#include "scenarios/results/tables.h"

namespace fmsim::scenarios {

CallsTable::CallsTable(const std::filesystem::path& folder, const Scenario& scenario, sim::Time end)
    : folder_(folder),
      scenario_(scenario),
      end_(end),
      table_(folder / file_names::calls, "entry,client,call,start_ns,finish_ns,response_time_ns"),
      of_all_(end, folder) {}

void CallsTable::begin_entry(const std::string& name) {
    end_entry();
    figures_.entries.push_back({name});
    of_entry_.emplace(end_, folder_);
}

void CallsTable::add(const models::Call& call, const models::SpanShare& sum) {
    const bool has_ended = sum.hosts_ended > 0 && sum.start <= sum.finish;
    // To the statistics, a call is a transfer that has sent something.
    const models::FlowResult times{
        .start = sum.start, .finish = has_ended ? sum.finish : sim::never, .sent_packets = 1};
    table_.row(std::string_view(figures_.entries.back().name), scenario_.node_names[call.client], call.round,
               times.start, times.finish, completion_time(times));
    of_all_.add(1, times);
    of_entry_.value().add(1, times);
}

void CallsTable::end_entry() {
    if (of_entry_) figures_.entries.back().times = of_entry_->finish();
}

CallFigures CallsTable::close() {
    end_entry();
    table_.close();
    figures_.times = of_all_.finish();
    return std::move(figures_);
}

}  // namespace fmsim::scenarios
