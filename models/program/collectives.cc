#include "models/program/collectives.h"

#include <fmt/format.h>

#include <bit>

namespace fmsim::models {

/// One iteration among `hosts` positions.
class Collective::Steps {
public:
    struct Transfer {
        std::uint32_t to;
        std::uint64_t bytes;
    };

    Steps(const Collective& collective, std::size_t hosts)
        : hosts_(static_cast<std::uint32_t>(hosts)),
          bytes_(collective.bytes_),
          scatters_(collective.phases_.scatters),
          gathers_(collective.phases_.gathers),
          algorithm_(collective.algorithm_) {
        if (algorithm_ == Algorithm::halving_doubling && !std::has_single_bit(hosts))
            throw KeyError("algorithm", fmt::format("needs a power of two of hosts, not {}", hosts));
    }

    std::uint32_t steps() const { return steps_per_phase() * (scatters_ + gathers_); }
    /// How many transfers a host sends, and receives, in a step.
    std::uint32_t width() const { return algorithm_ == Algorithm::direct ? hosts_ - 1 : 1; }
    /// How many steps' data a step waits for. Halving and doubling works on all that a host has received so far.
    std::uint32_t steps_awaited(std::uint32_t step) const {
        return algorithm_ == Algorithm::halving_doubling ? step : 1;
    }

    Transfer transfer(std::uint32_t step, std::uint32_t from, std::uint32_t index) const {
        const bool scattering = scatters_ && step < steps_per_phase();
        step %= steps_per_phase();
        if (algorithm_ == Algorithm::ring) {
            return {(from + 1) % hosts_, chunks((from + hosts_ - step - scattering) % hosts_, 1)};
        }
        if (algorithm_ == Algorithm::halving_doubling) {
            const std::uint32_t distance = scattering ? hosts_ >> (step + 1) : 1U << step;
            const std::uint32_t to = from ^ distance;
            return {to, chunks((scattering ? to : from) & ~(distance - 1), distance)};
        }
        const std::uint32_t to = (from + 1 + step + index) % hosts_;
        return {to, chunks(scattering ? to : from, 1)};
    }

private:
    std::uint32_t steps_per_phase() const {
        if (algorithm_ == Algorithm::halving_doubling) return std::countr_zero(hosts_);
        return algorithm_ == Algorithm::direct ? 1 : hosts_ - 1;
    }

    /// The first chunks are a byte longer where the size does not divide. An empty one still takes a message.
    std::uint64_t chunks(std::uint64_t first, std::uint64_t count) const {
        const auto offset = [&](std::uint64_t chunk) {
            return bytes_ / hosts_ * chunk + std::min(chunk, bytes_ % hosts_);
        };
        return std::max<std::uint64_t>(offset(first + count) - offset(first), 1);
    }

    std::uint32_t hosts_;
    std::uint64_t bytes_;
    bool scatters_;
    bool gathers_;
    Algorithm algorithm_;
};

std::vector<Key> Collective::keys_with(std::vector<std::string> algorithms) {
    return {HostsKey::key(),
            Key::required("size", Unit::size, 1, max_flow_bytes),
            {"gap", Unit::time, {0}},
            Key::choice("algorithm", std::move(algorithms)),
            {"repeat", Unit::integer, {1}, 1}};
}

Collective::Collective(const Settings& settings, Phases phases)
    : phases_(phases),
      hosts_(settings),
      bytes_(settings.count("size")),
      gap_(settings.time("gap")),
      iterations_(settings.count("repeat")) {
    const std::string_view algorithm = settings.word("algorithm");
    algorithm_ = algorithm == "ring"       ? Algorithm::ring
                 : algorithm == "direct"   ? Algorithm::direct
                 : algorithm == "pairwise" ? Algorithm::pairwise
                                           : Algorithm::halving_doubling;
}

std::vector<NodeId> Collective::members(const Plan& plan) const {
    // The first so many rather than a sample, so that collectives that follow each other have the same ones.
    const auto first = plan.hosts().first(hosts_.count(plan.hosts().size()).value_or(plan.hosts().size()));
    std::vector<NodeId> hosts = hosts_.is_list() ? hosts_.listed() : std::vector(first.begin(), first.end());
    if (hosts.size() < 2) throw std::invalid_argument("needs at least two hosts");
    return hosts;
}

double Collective::count_messages(Plan& plan) const {
    const std::size_t hosts = members(plan).size();
    const Steps steps(*this, hosts);
    if (gap_ > sim::max_time - plan.start()) throw std::invalid_argument("starts, with its gap, after the time limit");
    return static_cast<double>(hosts) * static_cast<double>(iterations_) * steps.width() * steps.steps();
}

void Collective::plan(Plan& plan) const {
    plan.make_room(count_messages(plan));
    const std::vector<NodeId> hosts = members(plan);
    const Steps steps(*this, hosts.size());
    const auto per_step = static_cast<std::uint32_t>(hosts.size() * steps.width());
    const auto for_each_transfer = [&](std::uint32_t step, auto visit) {
        for (std::uint32_t from = 0; from < hosts.size(); ++from) {
            for (std::uint32_t index = 0; index < steps.width(); ++index)
                visit(from, steps.transfer(step, from, index));
        }
    };
    // Steps are counted through all iterations.
    const auto all_steps = static_cast<std::uint32_t>(iterations_ * steps.steps());
    std::vector<Plan::Trigger> triggers(hosts.size());
    for (std::uint32_t done = 0; done < all_steps; ++done) {
        const std::uint32_t step = done % steps.steps();
        if (done > 0) {
            for (std::size_t i = 0; i < hosts.size(); ++i)
                triggers[i] = plan.add_trigger(hosts[i], step > 0 ? Time{} : gap_);
            for (std::uint32_t earlier = done - (step > 0 ? steps.steps_awaited(step) : steps.steps()); earlier < done;
                 ++earlier) {
                std::uint32_t message = earlier * per_step;
                for_each_transfer(earlier % steps.steps(), [&](std::uint32_t, Steps::Transfer transfer) {
                    plan.await(triggers[transfer.to], message++, Completion::received);
                });
            }
        }
        for_each_transfer(step, [&](std::uint32_t from, Steps::Transfer transfer) {
            plan.require_path(hosts[from], hosts[transfer.to]);
            if (done == 0) {
                plan.add(hosts[from], hosts[transfer.to], transfer.bytes, plan.start());
            } else {
                plan.add(hosts[from], hosts[transfer.to], transfer.bytes, triggers[from]);
            }
        });
    }
    plan.set_collective(hosts, gap_, per_step, (all_steps - steps.steps()) * per_step);
}

}  // namespace fmsim::models
