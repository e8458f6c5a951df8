#include "models/run/balancing.h"

#include <map>

#include "sim/balance/machine.h"
#include "sim/plain_bytes.h"
#include "sim/waiting/report.h"

namespace fmsim::models {
namespace {

using namespace std::chrono_literals;
using Action = sim::Balancer::Action;
using Clock = std::chrono::steady_clock;

// First guesses, which the balancer corrects by the moves that it sees.
constexpr sim::Seconds cost_of_any_move = 1ms;
constexpr sim::Seconds cost_per_link = 300ns;
constexpr sim::Seconds cost_per_moved_item = 300ns;

struct Change {
    NodeId node;
    std::int32_t rank;
};

/// On rank 0: each rank's value.
template <class T>
std::vector<T> gather(sim::Team& team, const T& own) {
    std::vector<T> all;
    const auto bytes = std::as_bytes(std::span(&own, 1));
    for (std::span<const std::byte> block : team.gather({bytes.begin(), bytes.end()}))
        all.push_back(sim::take_plain<T>(block));
    return all;
}

std::vector<int> number_machines(sim::Team& team) {
    const std::string own = sim::machine_identity();
    const auto text = std::as_bytes(std::span(own));
    std::map<std::string, int> numbers;
    std::vector<int> machines;
    for (const sim::Bytes& block : team.gather({text.begin(), text.end()})) {
        const std::string identity(reinterpret_cast<const char*>(block.data()), block.size());
        machines.push_back(numbers.try_emplace(identity, static_cast<int>(numbers.size())).first->second);
    }
    return machines;
}

}  // namespace

Balancing::Balancing(Rank& rank, sim::Rounds& rounds, sim::Team& team, const std::vector<std::int32_t>& owners,
                     Move move)
    : rank_(rank),
      rounds_(rounds),
      team_(team),
      owners_(owners),
      move_(std::move(move)),
      survey_(rank),
      machines_(number_machines(team)) {
    if (team.rank() != 0) return;
    balancer_.emplace(machines_, cost_of_any_move + cost_per_link * rank.context.spec.links.size());
}

sim::Rounds::End Balancing::run(Time limit) {
    const Clock::time_point deadline = Clock::now() + sim::Rounds::usual_length;
    for (;;) {
        const sim::Effort before = team_.effort();
        const std::uint64_t events_before = rank_.context.kernel.events_run();
        // Any rank can end a round, so it is enough that rank 0 knows the length of the first.
        const sim::Seconds length = balancer_ ? balancer_->round_length() : order_.round_length;
        const sim::Rounds::End end = rounds_.run(limit, duration_cast<std::chrono::nanoseconds>(length));
        if (!end.has_events || end.reached >= rank_.context.spec.end()) return end;
        const auto round =
            gather(team_, figures_of(team_.effort() - before, rank_.context.kernel.events_run() - events_before));
        if (balancer_) {
            order_ = {balancer_->note(round), Clock::now() >= deadline, balancer_->any_rests(),
                      balancer_->round_length()};
        }
        team_.broadcast_in_place(std::as_writable_bytes(std::span(&order_, 1)));
        if (order_.action == Action::begin_survey) survey_.begin();
        if (order_.action == Action::move || order_.action == Action::move_back) move(order_.action);
        if (order_.returns || end.reached >= limit) return end;
    }
}

sim::RoundFigures Balancing::figures_of(const sim::Effort& round, std::uint64_t events) {
    const std::uint64_t items =
        rank_.context.kernel.pending() + rank_.forwarding.queued.packets_waiting() + rank_.forwarding.ports.in_use();
    sim::RoundFigures figures{round.elapsed, round.work, round.cpu_delay, {}, events, cost_per_moved_item * items};
    const auto earlier = std::exchange(idle_cpu_time_, std::nullopt);
    if (order_.any_rests && rank_.context.kernel.placement().is_idle()) {
        idle_cpu_time_ = sim::idle_cpu_time();
        figures.idle_cpus = *idle_cpu_time_ - earlier.value_or(*idle_cpu_time_);
    }
    return figures;
}

void Balancing::move(Action action) {
    const Clock::time_point began = Clock::now();
    const std::vector<sim::Bytes> reports = team_.gather(survey_.report());
    const auto memories = gather(team_, sim::RankMemory{sim::peak_resident_bytes(), sim::available_bytes()});
    sim::Bytes changes;
    if (balancer_) {
        const std::vector<std::int32_t> next = action == Action::move ? balanced_owners(reports) : earlier_owners_;
        if (fits_memory(next, memories)) {
            for (NodeId node = 0; node < next.size(); ++node) {
                if (next[node] != owners_[node]) sim::append_plain(changes, Change{node, next[node]});
            }
        }
        earlier_owners_ = owners_;
    }
    team_.broadcast(changes);
    if (changes.empty()) {
        survey_.begin();
    } else {
        std::vector<std::int32_t> next = owners_;
        sim::for_each_plain<Change>(changes, [&](const Change& change) { next[change.node] = change.rank; });
        move_(std::move(next));
    }
    if (balancer_) {
        changes.empty() ? balancer_->stayed(Clock::now() - began) : balancer_->moved(Clock::now() - began);
        order_.any_rests = balancer_->any_rests();
        order_.round_length = balancer_->round_length();
    }
    team_.broadcast_in_place(std::as_writable_bytes(std::span(&order_, 1)));
}

std::vector<std::int32_t> Balancing::balanced_owners(std::span<const sim::Bytes> reports) const {
    const NetworkSpec& spec = rank_.context.spec;
    std::vector<double> load(spec.nodes.size()), by_rank(team_.size());
    std::vector<sim::Channel> channels = channels_of(spec);
    for (const sim::Bytes& report : reports) LoadSurvey::add(report, spec, load, channels);
    for (NodeId node = 0; node < load.size(); ++node) by_rank[owners_[node]] += load[node];
    return sim::repartition(load, channels, owners_, balancer_->speeds(by_rank));
}

bool Balancing::fits_memory(std::span<const std::int32_t> owners, std::span<const sim::RankMemory> memories) const {
    // A node's state is taken to follow its ports.
    std::vector<double> sizes(owners.size());
    for (NodeId node = 0; node < sizes.size(); ++node)
        sizes[node] = 1 + static_cast<double>(rank_.forwarding.topology().edges(node).size());
    return sim::move_fits_memory(sizes, owners_, owners, machines_, memories);
}

}  // namespace fmsim::models
