#include "models/program/collective/collectives.h"

#include <fmt/format.h>

#include <bit>
#include <utility>

#include "models/program/collective/ring.h"
#include "models/program/collective/steps.h"
#include "models/program/collective/tree.h"

namespace fmsim::models {
namespace {

using Kind = CollectiveKind;

/// No number of a message or a run can then wrap.
constexpr double most_messages = 0x1p62;

auto with_algorithm(Algorithm algorithm, const Shape& shape, auto visit) {
    if (algorithm == Algorithm::tree) return visit(Trees(shape));
    if (algorithm != Algorithm::ring) return visit(Steps(shape, algorithm));
    const bool has_root = shape.kind == Kind::broadcast || shape.kind == Kind::reduce || shape.kind == Kind::send;
    return has_root ? visit(Chain(shape)) : visit(Ring(shape));
}

}  // namespace

std::vector<Algorithm> algorithms_of(CollectiveKind kind) {
    using enum Algorithm;
    if (kind == Kind::allreduce) return {ring, tree, direct, halving_doubling};
    if (kind == Kind::allgather || kind == Kind::reducescatter) return {ring, direct, halving_doubling};
    return kind == Kind::alltoall ? std::vector{direct, pairwise} : std::vector{ring};
}

/// One group's run, with what follows from its numbers. Its messages are numbered by transfer, and then by channel.
class Collectives::Run {
public:
    Run(const Collectives& job, RunId run, std::uint32_t group)
        : id(run),
          placed(job.series_.at(run.series)),
          groups(job.groups_[placed.series.groups]),
          hosts(std::span(groups.groups.hosts).subspan(std::size_t{group} * groups.groups.size, groups.groups.size)),
          number(run.iteration * job.runs_per_iteration_ + placed.first_run + run.index * groups.layouts.size() +
                 group),
          first_message(run.iteration * job.messages_per_iteration_ + placed.first_message +
                        (run.index * groups.layouts.size() + group) * placed.messages_per_run),
          layout_(groups.layouts[group]),
          payload_bytes_(job.payload_bytes_) {}

    const RunId id;
    const PlacedSeries& placed;
    const PlacedGroups& groups;
    const std::span<const NodeId> hosts;
    const std::uint64_t number;
    const std::uint64_t first_message;

    auto on_channel(std::uint32_t channel, auto visit) const {
        const Series& series = placed.series;
        const std::uint64_t bytes = bytes_of_parts(series.bytes, placed.channels, channel);
        return with_algorithm(placed.algorithm, {layout_, series.kind, channel, bytes, series.root}, visit);
    }
    std::uint32_t channel_of(std::uint64_t message) const {
        return static_cast<std::uint32_t>((message - first_message) % placed.channels);
    }
    std::uint64_t index_of(std::uint64_t message) const { return (message - first_message) / placed.channels; }
    Member member(NodeId host) const { return groups.positions.of(host) % groups.groups.size; }

    JobMessage message(std::uint32_t channel, const Transfer& transfer) const {
        const std::uint64_t connection = (std::uint64_t{placed.series.groups} * max_channels + channel) * 2;
        return {hosts[transfer.from], hosts[transfer.to], transfer.bytes, connection + transfer.tree};
    }

    /// Makes it, if this is the first that the host hears of the run.
    RunProgress& progress_in(RunsUnderWay& runs, Member member) const {
        const auto [found, is_new] = runs.try_emplace(number);
        RunProgress& progress = found->second;
        progress.channels.resize(placed.channels);
        for (std::uint32_t channel = 0; is_new && channel < placed.channels; ++channel) {
            const auto receives = [&](const auto& algorithm) { return algorithm.receives(member); };
            progress.awaited += std::max<std::uint64_t>(on_channel(channel, receives), 1);
        }
        return progress;
    }

    void begin(RunProgress& progress, ProgramContext& host) const {
        progress.begun_at = host.now();
        host.begin_collective(number);
    }

    void advance(const auto& algorithm, std::uint32_t channel, RunProgress& progress, Member member,
                 ProgramContext& host) const {
        // In whole packets, so that a chunk that has come within a server can go on to the next one whole.
        const std::uint64_t wanted = placed.series.chunk_bytes.value_or(algorithm.chunk_bytes());
        const std::uint64_t chunk_bytes = ((wanted - 1) / payload_bytes_ + 1) * payload_bytes_;
        algorithm.advance(progress.channels[channel], member, [&](std::uint64_t index, std::uint64_t ready_bytes) {
            host.post({first_message + index * placed.channels + channel, message(channel, algorithm.transfer(index)),
                       ready_bytes, chunk_bytes, algorithm.receives(member) == 0});
        });
    }

    std::optional<RunId> end_if_done(RunsUnderWay& runs, const RunProgress& progress, ProgramContext& host) const {
        if (!progress.has_begun() || progress.awaited > 0) return std::nullopt;
        host.end_collective(number, progress.begun_at);
        runs.erase(number);
        return id;
    }

private:
    const GroupLayout& layout_;
    std::uint64_t payload_bytes_;
};

Collectives::Collectives(const Plan& plan, std::uint64_t iterations, Time opens_after)
    : iterations_(iterations), opens_after_(opens_after), payload_bytes_(plan.transport().payload_bytes) {}

std::uint32_t Collectives::add_groups(const Plan& plan, Groups groups) {
    if (groups.size < 2) throw std::invalid_argument("needs at least two hosts");
    PlacedGroups& placed = groups_.emplace_back(PlacedGroups{std::move(groups)});
    const std::span hosts = placed.groups.hosts;
    for (std::size_t first = 0; first < hosts.size(); first += placed.groups.size) {
        const auto group = hosts.subspan(first, placed.groups.size);
        if (placed.layouts.emplace_back(plan, group).servers() == 1) continue;
        for (const NodeId host : group) placed.nics = std::max(placed.nics, plan.seat_of(host).gpus);
    }
    placed.positions = HostPositions(hosts);
    return static_cast<std::uint32_t>(groups_.size() - 1);
}

std::uint64_t Collectives::add_series(const Plan& plan, const Series& series) {
    PlacedGroups& groups = groups_.at(series.groups);
    const std::vector<Algorithm> possible = algorithms_of(series.kind);
    const Algorithm algorithm = series.algorithm.value_or(possible.front());
    if (std::ranges::count(possible, algorithm) == 0)
        throw KeyError("algorithm", fmt::format("cannot do {}", name_of(series.kind)));
    if (algorithm == Algorithm::halving_doubling && !std::has_single_bit(groups.groups.size))
        throw KeyError("algorithm", fmt::format("needs a power of two of hosts, not {}", groups.groups.size));
    if (series.bytes > max_flow_bytes) throw std::invalid_argument("has a collective of more than 2^60 bytes");

    const std::uint32_t channels = groups.groups.channels.value_or(
        std::clamp<std::uint64_t>(series.bytes / least_chunk_bytes, 1, std::min(groups.nics, max_channels)));
    const std::uint64_t transfers = with_algorithm(algorithm, {groups.layouts.front(), series.kind, 0, 0, series.root},
                                                   [](const auto& chosen) { return chosen.transfers(); });
    const auto real = [](std::uint64_t count) { return static_cast<double>(count); };
    const double added = real(series.runs) * real(groups.layouts.size()) * real(transfers) * channels;
    if (real(iterations_) * (real(messages_per_iteration_) + added) > most_messages)
        throw std::invalid_argument("has more messages than the limit of 2^62");

    series_.push_back(
        {series, algorithm, channels, transfers * channels, runs_per_iteration_, messages_per_iteration_});
    runs_per_iteration_ += series.runs * groups.layouts.size();
    messages_per_iteration_ += series.runs * groups.layouts.size() * transfers * channels;
    if (groups.checked.emplace(series.kind, algorithm, channels, series.root).second) {
        for (std::uint32_t group = 0; group < groups.layouts.size(); ++group)
            require_paths(plan, Run(*this, {series_.size() - 1, 0, 0}, group));
    }
    return series_.size() - 1;
}

void Collectives::require_paths(const Plan& plan, const Run& run) {
    // Where each talks to each, there can be too many pairs to ask about.
    constexpr std::size_t many_hosts = 256;
    if (run.hosts.size() > many_hosts) {
        const auto pool = plan.pool_of({run.hosts.begin(), run.hosts.end()});
        if (pool->most_peers() + 1 == run.hosts.size()) return;
    }
    for (std::uint32_t channel = 0; channel < run.placed.channels; ++channel) {
        run.on_channel(channel, [&](const auto& algorithm) {
            for (std::uint64_t index = 0; index < algorithm.connections(); ++index) {
                const Transfer transfer = algorithm.transfer(index);
                plan.require_path(run.hosts[transfer.from], run.hosts[transfer.to]);
            }
        });
    }
}

Collectives::Run Collectives::run_at(std::uint64_t iteration, const PlacedSeries& series, std::uint64_t nth) const {
    const std::size_t groups = groups_[series.series.groups].layouts.size();
    const RunId id{static_cast<std::uint64_t>(&series - series_.data()), iteration, nth / groups};
    return {*this, id, static_cast<std::uint32_t>(nth % groups)};
}

Collectives::Run Collectives::run_of_number(std::uint64_t number) const {
    const std::uint64_t within = number % runs_per_iteration_;
    const PlacedSeries& series = std::ranges::upper_bound(series_, within, {}, &PlacedSeries::first_run)[-1];
    return run_at(number / runs_per_iteration_, series, within - series.first_run);
}

Collectives::Run Collectives::run_of_message(std::uint64_t number) const {
    const std::uint64_t within = number % messages_per_iteration_;
    const PlacedSeries& series = std::ranges::upper_bound(series_, within, {}, &PlacedSeries::first_message)[-1];
    return run_at(number / messages_per_iteration_, series, (within - series.first_message) / series.messages_per_run);
}

JobMessage Collectives::message(std::uint64_t number) const {
    const Run run = run_of_message(number);
    const std::uint32_t channel = run.channel_of(number);
    const Transfer transfer =
        run.on_channel(channel, [&](const auto& algorithm) { return algorithm.transfer(run.index_of(number)); });
    JobMessage message = run.message(channel, transfer);
    if (transfer.opens && run.id == RunId{}) message.starts_after = opens_after_;
    return message;
}

Volume Collectives::volume() const {
    double bytes = 0;
    for (const PlacedSeries& series : series_) {
        const Run run = run_at(0, series, 0);
        const auto runs = static_cast<double>(iterations_ * series.series.runs * run.groups.layouts.size());
        for (std::uint32_t channel = 0; channel < series.channels; ++channel)
            bytes += runs * run.on_channel(channel, [](const auto& algorithm) { return algorithm.total_bytes(); });
    }
    return {static_cast<double>(messages()), bytes};
}

CollectiveRun Collectives::collective(std::uint64_t number) const {
    const Run run = run_of_number(number);
    const Groups& groups = run.groups.groups;
    return {run.placed.series.kind, groups.name, groups.size, run.placed.series.bytes, run.id.iteration};
}

bool Collectives::begin(RunsUnderWay& runs, RunId id, ProgramContext& host) const {
    const PlacedGroups& groups = groups_[series_.at(id.series).series.groups];
    const Run run(*this, id, groups.positions.of(host.host()) / groups.groups.size);
    const Member member = run.member(host.host());
    RunProgress& progress = run.progress_in(runs, member);
    run.begin(progress, host);
    for (std::uint32_t channel = 0; channel < run.placed.channels; ++channel)
        run.on_channel(channel,
                       [&](const auto& algorithm) { run.advance(algorithm, channel, progress, member, host); });
    return run.end_if_done(runs, progress, host).has_value();
}

std::optional<RunId> Collectives::on_chunk(RunsUnderWay& runs, const Arrival& arrival, ProgramContext& host) const {
    const Run run = run_of_message(arrival.number);
    const Member member = run.member(host.host());
    RunProgress& progress = run.progress_in(runs, member);
    if (run.placed.series.kind == Kind::send && !progress.has_begun()) run.begin(progress, host);
    const std::uint32_t channel = run.channel_of(arrival.number);
    run.on_channel(channel, [&](const auto& algorithm) {
        algorithm.note(progress.channels[channel], run.index_of(arrival.number), arrival);
        if (progress.has_begun()) run.advance(algorithm, channel, progress, member, host);
    });
    progress.awaited -= arrival.is_whole;
    return run.end_if_done(runs, progress, host);
}

std::optional<RunId> Collectives::on_completion(RunsUnderWay& runs, std::uint64_t number, ProgramContext& host) const {
    const Run run = run_of_message(number);
    RunProgress& progress = run.progress_in(runs, run.member(host.host()));
    progress.channels[run.channel_of(number)].received.add({0, 1});
    --progress.awaited;
    return run.end_if_done(runs, progress, host);
}

std::vector<Wait> Collectives::waits(const RunsUnderWay& runs, NodeId host) const {
    std::vector<Wait> waits;
    for (const auto& [number, under_way] : runs) {
        if (!under_way.has_begun()) continue;
        const Run run = run_of_number(number);
        const Member member = run.member(host);
        const std::string& group = run.groups.groups.name;
        const std::string operation = fmt::format("the {}{}{} of iteration {}", group, group.empty() ? "" : " ",
                                                  name_of(run.placed.series.kind), run.id.iteration);
        for (std::uint32_t channel = 0; channel < run.placed.channels; ++channel) {
            const ChannelProgress& progress = under_way.channels.at(channel);
            run.on_channel(channel, [&](const auto& algorithm) {
                if (progress.received.size() < std::max<std::uint64_t>(algorithm.receives(member), 1))
                    waits.push_back({operation, run.hosts[algorithm.awaited(progress, member)]});
            });
        }
    }
    return waits;
}

}  // namespace fmsim::models
