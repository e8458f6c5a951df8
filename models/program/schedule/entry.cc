#include "models/program/schedule/entry.h"

#include <fmt/format.h>

#include <cmath>

namespace fmsim::models {

std::vector<Key> ScheduleEntry::keys() {
    // A rank that waits for nothing goes through all of them in one instant.
    constexpr double most_iterations = 1e6;
    std::vector<Key> keys{
        Key::required("file", Unit::schedule), HostsKey::key(), {"repeat", Unit::integer, {1}, 1, most_iterations}};
    std::ranges::move(CollectiveKeys::keys(CollectiveKind::allreduce), std::back_inserter(keys));
    std::ranges::find(keys, "algorithm", &Key::name)->words.emplace_back(name_of(Algorithm::pairwise));
    return keys;
}

ScheduleEntry::ScheduleEntry(const Settings& settings)
    : schedule_(settings.value("file").schedule),
      hosts_(settings),
      keys_(settings, CollectiveKind::allreduce),
      iterations_(settings.count("repeat")) {
    if (settings.word("algorithm") == name_of(Algorithm::pairwise)) keys_.algorithm = Algorithm::pairwise;
}

std::vector<NodeId> ScheduleEntry::choose_hosts(const Plan& plan) const {
    std::vector<NodeId> hosts = hosts_.first_of(plan.hosts());
    const std::uint32_t ranks = schedule_->ranks;
    if (ranks == 0) {
        const double step = schedule_->parallelism.least_ranks();
        if (hosts.size() >= 2 && std::fmod(static_cast<double>(hosts.size()), step) == 0) return hosts;
        throw std::invalid_argument(
            fmt::format("has a file that does not count its GPUs, and hosts gives {}; it must give {}", hosts.size(),
                        step > 1 ? fmt::format("a multiple of {}", step) : "at least 2"));
    }
    if (hosts_.is_all() && hosts.size() < ranks) {
        throw std::invalid_argument(
            fmt::format("has a schedule of {} ranks, but the network's hosts are only {}", ranks, hosts.size()));
    }
    if (!hosts_.is_all() && hosts.size() != ranks)
        throw KeyError("hosts", fmt::format("must give one for each of the schedule's {} ranks", ranks));
    hosts.resize(ranks);
    return hosts;
}

void ScheduleEntry::plan(Plan& plan) {
    std::vector<NodeId> hosts = choose_hosts(plan);
    job_ = std::make_shared<ScheduleJob>(plan, schedule_, hosts, iterations_, keys_);
    plan.set_job(job_);
    plan.run_on(std::move(hosts));
}

}  // namespace fmsim::models
