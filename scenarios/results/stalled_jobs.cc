#include "scenarios/results/stalled_jobs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "scenarios/text/input_error.h"
#include "scenarios/text/units.h"
#include "sim/rough_figures.h"

namespace fmsim::scenarios {
namespace {

using models::GiveUp;
using models::none;
using models::Stall;

constexpr std::size_t most_named = 3;

class Diagnosis {
public:
    Diagnosis(const Scenario& scenario, const models::Stalls& stalls) : scenario_(scenario), stalls_(stalls) {
        for (const TrafficEntry& entry : scenario.entries) {
            if (entry.job != none) names_[entry.job] = in_quotes(entry.name);
        }
    }

    /// In order.
    std::span<const Stall> hosts_of(std::uint32_t program) const {
        return {std::ranges::lower_bound(stalls_.hosts, program, {}, &Stall::program),
                std::ranges::upper_bound(stalls_.hosts, program, {}, &Stall::program)};
    }

    /// The error for the first sender that has given up on something that a host waits for, or nothing.
    std::string doom() const {
        for (const GiveUp& give_up : stalls_.give_ups) {
            // The receiver lacks the data, or the sender the acknowledgement.
            for (const auto& [host, peer] :
                 {std::pair(give_up.to, give_up.from), std::pair(give_up.from, give_up.to)}) {
                const Stall* stall = find(give_up.program, host);
                if (!stall) continue;
                const auto wait = std::ranges::find(stall->waits, peer, &models::Wait::awaited);
                if (wait != stall->waits.end())
                    return never_ended(give_up.program, waiting(host, *wait) + ", and " + giving_up(give_up));
            }
        }
        return "";
    }

    /// The error where the run had nothing left to do. It follows the waits until they end or go round.
    std::string deadlock() const {
        const Stall* stall = &stalls_.hosts.front();
        while (stall->after != none && find(stall->after, stall->host)) stall = find(stall->after, stall->host);
        const std::uint32_t program = stall->program;
        std::vector<std::string> links;
        for (std::set<const Stall*> seen; stall && seen.insert(stall).second;) {
            if (stall->after != none) {
                links.push_back(fmt::format("{} has yet to finish {}", node(stall->host), names_.at(stall->after)));
                stall = find(stall->after, stall->host);
            } else if (!stall->waits.empty()) {
                links.push_back(waiting(stall->host, stall->waits.front()));
                stall = find(stall->program, stall->waits.front().awaited);
            }
        }
        // The cause is at the end of the chain.
        const auto last = std::span(links).last(std::min(links.size(), 2 * most_named));
        const std::string cause =
            stalls_.give_ups.empty() ? "nothing was left to happen" : giving_up(stalls_.give_ups.front());
        return never_ended(program, fmt::format("{}{}{}", fmt::join(last, "; "), last.empty() ? "" : "; and ", cause));
    }

    std::string progress_of(std::uint32_t program) const {
        const std::span<const Stall> hosts = hosts_of(program);
        const auto waits = std::ranges::find_if(hosts, [](const Stall& stall) { return !stall.waits.empty(); });
        return fmt::format("{}, on {}{}", names_.at(program), unfinished_hosts(program),
                           waits == hosts.end() ? "" : ", where " + waiting(waits->host, waits->waits.front()));
    }

private:
    std::string_view node(models::NodeId id) const { return scenario_.node_names[id]; }

    const Stall* find(std::uint32_t program, models::NodeId host) const {
        const std::span<const Stall> hosts = hosts_of(program);
        const auto found = std::ranges::lower_bound(hosts, host, {}, &Stall::host);
        return found != hosts.end() && found->host == host ? &*found : nullptr;
    }

    std::string unfinished_hosts(std::uint32_t program) const {
        return fmt::format("{} of {}", grouped(hosts_of(program).size()),
                           counted(scenario_.spec.programs[program].hosts.size(), "host"));
    }

    std::string never_ended(std::uint32_t program, const std::string& cause) const {
        return fmt::format("the {} {} never ended on {}: {}", scenario_.spec.programs[program].model.name,
                           names_.at(program), unfinished_hosts(program), cause);
    }

    std::string waiting(models::NodeId host, const models::Wait& wait) const {
        return fmt::format("{} waits for {} in {}", node(host), node(wait.awaited), wait.operation);
    }

    std::string giving_up(const GiveUp& give_up) const {
        const models::NetworkSpec& spec = scenario_.spec;
        return fmt::format("{} gave up sending {}to {} at {}, at its max_timeouts of {}", node(give_up.from),
                           give_up.row == none ? "" : fmt::format("flow {} ", give_up.row), node(give_up.to),
                           sim::rough_time(give_up.at),
                           spec.transports[spec.programs[give_up.program].transport].traits.max_timeouts);
    }

    const Scenario& scenario_;
    const models::Stalls& stalls_;
    std::map<std::uint32_t, std::string> names_;
};

}  // namespace

StalledJobs stalled_jobs(const Scenario& scenario, const models::Stalls& stalls) {
    if (stalls.hosts.empty()) return {};
    const models::NetworkSpec& spec = scenario.spec;
    const Diagnosis diagnosis(scenario, stalls);
    if (std::string error = diagnosis.doom(); !error.empty()) return {std::move(error)};
    if (spec.end() == sim::never) return {diagnosis.deadlock()};

    std::vector<std::string> named;
    std::size_t count = 0;
    for (std::uint32_t program = 0; program < spec.programs.size(); ++program) {
        // Loading has warned of those that start too late.
        if (diagnosis.hosts_of(program).empty() || spec.programs[program].start >= spec.duration) continue;
        if (spec.programs[program].job->lasts_as_long_as_run()) continue;
        if (++count <= most_named) named.push_back(diagnosis.progress_of(program));
    }
    if (count == 0) return {};
    if (count > most_named) named.push_back(fmt::format("and {} more", grouped(count - most_named)));
    return {"",
            {fmt::format("{} left unfinished when the run ended at {}: {}", counted(count, "job"),
                         format_time(spec.end()), fmt::join(named, "; "))}};
}

}  // namespace fmsim::scenarios
