#include "scenarios/results/job_tables.h"

#include <cmath>
#include <tuple>
#include <utility>

#include "scenarios/results/calls_table.h"
#include "scenarios/results/file_names.h"
#include "scenarios/results/table_file.h"

namespace fmsim::scenarios {
namespace {

using models::ActivityShare;
using models::CollectiveKind;
using sim::never;
using sim::Time;

/// What nccl-tests multiplies the algorithm's bandwidth by, so that the best possible is the rate of one link.
double bus_factor(const models::CollectiveRun& run) {
    const double others = (run.hosts - 1.0) / run.hosts;
    if (run.kind == CollectiveKind::allreduce) return 2 * others;
    const bool has_blocks = run.kind == CollectiveKind::allgather || run.kind == CollectiveKind::reducescatter ||
                            run.kind == CollectiveKind::alltoall;
    return has_blocks ? others : 1;
}

std::optional<std::uint64_t> whole(std::optional<double> number) {
    return number ? std::optional(static_cast<std::uint64_t>(std::round(std::min(*number, 1e19)))) : std::nullopt;
}

class JobTables {
public:
    JobTables(std::filesystem::path folder, const Scenario& scenario, const FlowSpool& spool, Time end)
        : folder_(std::move(folder)), scenario_(scenario), spool_(spool), end_(end) {}

    void add_entry(const TrafficEntry& entry) {
        const models::ProgramSpec& program = scenario_.spec.programs[entry.job];
        const models::Job& job = *program.job;
        entry_name_ = entry.name;
        if (job.iterations() + job.collectives() > 0) add_iterations_and_collectives(program);
        if (job.calls() > 0) add_calls(job);
        for (const models::Track& track : job.tracks()) add_track(job, track, spool_.activities_of(next_track_++));
    }

    JobFigures close() {
        for (std::optional<TableFile>* table : {&collectives_, &iterations_, &timeline_}) {
            if (*table) (*table)->close();
        }
        if (calls_) figures_.calls = calls_->close();
        return std::move(figures_);
    }

private:
    /// `visit` gets each of the next so many spans that has begun, with its number among them.
    void take_spans(std::uint64_t count, auto visit) {
        const std::uint64_t first = std::exchange(next_span_, next_span_ + count);
        if (count == 0) return;
        spool_.for_each_span(first, next_span_, [&](const models::SpanShare& sum) { visit(sum.span - first, sum); });
    }

    void add_iterations_and_collectives(const models::ProgramSpec& program) {
        const models::Job& job = *program.job;
        JobFigures::Entry& entry = figures_.entries.emplace_back(JobFigures::Entry{std::string(entry_name_)});
        if (!collectives_) {
            collectives_.emplace(folder_ / file_names::collectives,
                                 "entry,iteration,kind,group,hosts,bytes,start_ns,finish_ns,time_ns,"
                                 "algorithm_bandwidth_bps,bus_bandwidth_bps");
        }
        if (job.iterations() > 0 && !iterations_) {
            iterations_.emplace(folder_ / file_names::iterations,
                                "entry,iteration,start_ns,finish_ns,time_ns,compute_ns,exposed_ns");
        }
        last_finish_ = {};
        const std::uint64_t runs_before = figures_.collectives.runs;
        take_spans(job.iterations(), [&](std::uint64_t number, const models::SpanShare& sum) {
            add_iteration(number, sum, program.hosts.size());
        });
        take_spans(job.collectives(), [&](std::uint64_t number, const models::SpanShare& sum) {
            add_collective(job.collective(number), sum);
        });
        entry.is_unfinished = job.iterations() > 0 ? entry.iterations.count < job.iterations()
                                                   : figures_.collectives.runs - runs_before < job.collectives();
    }

    void add_calls(const models::Job& job) {
        if (!calls_) calls_.emplace(folder_, scenario_, end_);
        calls_->begin_entry(std::string(entry_name_));
        take_spans(job.calls(),
                   [&](std::uint64_t number, const models::SpanShare& sum) { calls_->add(job.call(number), sum); });
    }

    /// A host that is done early begins the next at once, if only to wait. That is still time of the one before.
    void add_iteration(std::uint64_t number, const models::SpanShare& sum, std::size_t hosts) {
        const Time start = last_finish_ == never ? sum.start : std::max(sum.start, last_finish_);
        last_finish_ = sum.hosts_ended == hosts ? std::max(sum.finish, start) : never;
        if (last_finish_ == never)
            return iterations_.value().row(entry_name_, number, start, never, never, never, never);
        const Time time = last_finish_ - start, compute = std::min(sum.compute, time);
        iterations_.value().row(entry_name_, number, start, last_finish_, time, compute, time - compute);
        const IterationFigures one{1, static_cast<std::uint64_t>(time.count()),
                                   static_cast<std::uint64_t>((time - compute).count()), time};
        figures_.entries.back().iterations.add(one);
        figures_.iterations.add(one);
    }

    void add_collective(const models::CollectiveRun& run, const models::SpanShare& sum) {
        const bool has_ended = sum.hosts_ended == run.hosts && sum.start <= sum.finish;
        const Time time = has_ended ? sum.finish - sum.start : never;
        CollectiveFigures plain, bus;
        if (has_ended) {
            plain = bus = {1, 8 * static_cast<double>(run.bytes), static_cast<std::uint64_t>(time.count())};
            bus.bus_bits *= bus_factor(run);
        }
        collectives_.value().row(entry_name_, run.iteration, name_of(run.kind), run.group, run.hosts, run.bytes,
                                 sum.start, has_ended ? sum.finish : never, time, whole(plain.bus_bandwidth()),
                                 whole(bus.bus_bandwidth()));
        group_of(run).figures.add(bus);
        figures_.collectives.add(bus);
    }

    JobFigures::Group& group_of(const models::CollectiveRun& run) {
        std::vector<JobFigures::Group>& groups = figures_.entries.back().groups;
        const auto found = std::ranges::find_if(groups, [&](const JobFigures::Group& group) {
            return group.name == run.group && group.kind == name_of(run.kind);
        });
        if (found != groups.end()) return *found;
        return groups.emplace_back(JobFigures::Group{std::string(run.group), std::string(name_of(run.kind))});
    }

    void add_track(const models::Job& job, const models::Track& track, std::vector<ActivityShare> activities) {
        constexpr std::array<std::string_view, ActivityShare::first_collective> names{"compute", "forward", "backward",
                                                                                      "waiting"};
        if (!timeline_)
            timeline_.emplace(folder_ / file_names::timeline, "entry,track,host,activity,group,start_ns,finish_ns");
        std::ranges::sort(activities, {},
                          [](const ActivityShare& one) { return std::tie(one.start, one.finish, one.what); });
        for (const ActivityShare& one : activities) {
            const auto row = [&](std::string_view activity, std::string_view group) {
                timeline_->row(entry_name_, std::string_view(track.name), scenario_.node_names[track.host], activity,
                               group, one.start, one.finish);
            };
            if (one.what < names.size()) {
                row(names[one.what], "");
            } else if (one.what - names.size() < job.collectives()) {
                const models::CollectiveRun run = job.collective(one.what - names.size());
                row(name_of(run.kind), run.group);
            }
        }
    }

    std::filesystem::path folder_;
    const Scenario& scenario_;
    const FlowSpool& spool_;
    const Time end_;
    std::optional<TableFile> collectives_, iterations_, timeline_;
    std::optional<CallsTable> calls_;
    std::string_view entry_name_;
    JobFigures figures_;
    std::uint64_t next_span_ = 0;
    std::uint64_t next_track_ = 0;
    /// Of the entry's latest iteration.
    Time last_finish_{};
};

}  // namespace

JobFigures write_job_tables(const std::filesystem::path& folder, const Scenario& scenario, const FlowSpool& spool,
                            Time end) {
    JobTables tables(folder, scenario, spool, end);
    for (const TrafficEntry& entry : scenario.entries) {
        if (entry.job != models::none) tables.add_entry(entry);
    }
    return tables.close();
}

}  // namespace fmsim::scenarios
