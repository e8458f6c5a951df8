#include "scenarios/load/collectives.h"

#include <fmt/format.h>

#include <bit>
#include <unordered_map>

#include "scenarios/load/limits.h"

namespace fmsim::scenarios {
namespace {

using models::none;

/// One iteration of a collective among `hosts` positions, each of which owns one chunk of the data.
class Schedule {
public:
    struct Transfer {
        std::uint32_t to;
        std::uint64_t bytes;
    };

    Schedule(const Entry& entry, std::uint32_t hosts)
        : hosts_(hosts),
          bytes_(read_size(entry.keys.at("size"), 1, models::max_flow_bytes)),
          scatters_(entry.kind != "allgather"),
          gathers_(entry.kind == "allgather" || entry.kind == "allreduce") {
        const bool exchanges = entry.kind == "alltoall";
        const Node& name = entry.keys.fill("algorithm", exchanges ? "direct" : "ring");
        if (exchanges) {
            algorithm_ = read_choice(name, {"direct", "pairwise"}) ? Algorithm::pairwise : Algorithm::direct;
        } else {
            algorithm_ = static_cast<Algorithm>(read_choice(name, {"direct", "ring", "halving-doubling"}));
        }
        if (algorithm_ == Algorithm::halving_doubling && !std::has_single_bit(hosts)) {
            name.refuse(fmt::format("needs a power of two of hosts, not {}", hosts));
        }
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
    enum class Algorithm { direct, ring, halving_doubling, pairwise };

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

/// Makes gates that open once their hosts have received certain flows.
class GateMaker {
public:
    GateMaker(models::NetworkSpec& spec, const std::vector<NodeId>& hosts) : spec_(spec) {
        for (const NodeId host : hosts) gates_.emplace(host, none);
    }

    /// Leaves the gates made so far as they are.
    void begin(Time gap) {
        gap_ = gap;
        first_gate_ = spec_.gates.size();
    }

    /// Lets the gate of the flow's receiver wait for it, if that is one of the hosts.
    void await(FlowId flow) {
        const auto found = gates_.find(spec_.flows[flow].to);
        if (found == gates_.end()) return;
        auto& [host, gate] = *found;
        if (gate == none || gate < first_gate_) {
            gate = static_cast<std::uint32_t>(spec_.gates.size());
            spec_.gates.push_back({host, 0, gap_});
        }
        ++spec_.gates[gate].needs;
        spec_.signals.push_back({flow, models::Signal::When::received, gate});
    }

    void await(FlowId first, FlowId end) {
        for (FlowId flow = first; flow < end; ++flow) await(flow);
    }

    std::uint32_t gate_of(NodeId host) const { return gates_.at(host); }

private:
    models::NetworkSpec& spec_;
    std::unordered_map<NodeId, std::uint32_t> gates_;
    std::size_t first_gate_ = 0;
    Time gap_{};
};

std::vector<NodeId> read_members(const Entry& entry) {
    Node& listed = entry.keys.fill("hosts", "all");
    const std::span<const NodeId> all = entry.context.hosts;
    // The first so many rather than a sample, so that collectives that follow each other have the same ones.
    const auto first = all.first(entry.read_host_count(all.size()).value_or(all.size()));
    std::vector<NodeId> hosts = listed.is_scalar() ? std::vector(first.begin(), first.end()) : entry.read_nodes(listed);
    if (hosts.size() < 2) entry.keys.fail("needs at least two hosts");
    return hosts;
}

void add_step(const Entry& entry, const Schedule& schedule, std::uint32_t step, const std::vector<NodeId>& hosts,
              const GateMaker& gates) {
    for (std::uint32_t from = 0; from < hosts.size(); ++from) {
        const std::uint32_t gate = gates.gate_of(hosts[from]);
        for (std::uint32_t index = 0; index < schedule.width(); ++index) {
            const Schedule::Transfer transfer = schedule.transfer(step, from, index);
            entry.require_path(hosts[from], hosts[transfer.to]);
            entry.add_flow(hosts[from], hosts[transfer.to], transfer.bytes, entry.start, gate);
        }
    }
}

struct Wait {
    const Node* name;
    std::size_t collective;
};

/// For each collective, those of its `after`.
std::vector<std::vector<Wait>> read_waits(const std::vector<Collective>& collectives) {
    std::map<std::string_view, std::size_t> by_name;
    Words names;
    for (std::size_t i = 0; i < collectives.size(); ++i) {
        if (const Node* name = collectives[i].entry->find("name")) by_name.emplace(names.emplace_back(name->text), i);
    }
    std::vector<std::vector<Wait>> waits(collectives.size());
    for (std::size_t i = 0; i < collectives.size(); ++i) {
        const auto add = [&](const Node& name) {
            const auto found = by_name.find(name.scalar());
            if (found == by_name.end()) name.refuse("is not the name of a collective" + advice(name.text, names));
            waits[i].push_back({&name, found->second});
        };
        const Node* after = collectives[i].entry->find("after");
        if (after && after->is_list()) {
            std::ranges::for_each(after->children, add);
        } else if (after) {
            add(*after);
        }
    }
    return waits;
}

/// A depth-first search, with its own stack because a chain may be as long as the scenario.
void refuse_cycles(const std::vector<std::vector<Wait>>& waits) {
    enum class State : std::uint8_t { unseen, open, done };
    std::vector<State> states(waits.size(), State::unseen);
    std::vector<std::size_t> followed(waits.size());
    for (std::size_t root = 0; root < waits.size(); ++root) {
        for (std::vector<std::size_t> stack{root}; !stack.empty();) {
            const std::size_t top = stack.back();
            if (followed[top] == waits[top].size()) {
                states[top] = State::done;
                stack.pop_back();
                continue;
            }
            states[top] = State::open;
            const Wait& wait = waits[top][followed[top]++];
            if (states[wait.collective] == State::open) wait.name->refuse("makes a cycle: neither could ever start");
            stack.push_back(wait.collective);
        }
    }
}

/// The flows of a collective's last iteration, found by their receivers.
class LastFlows {
public:
    LastFlows(const models::NetworkSpec& spec, const Collective& collective) {
        for (FlowId flow = collective.last_iteration; flow < collective.end; ++flow)
            by_receiver_[spec.flows[flow].to].push_back(flow);
    }

    /// In order.
    std::vector<FlowId> to(const std::vector<NodeId>& hosts) const {
        std::vector<FlowId> flows;
        for (const NodeId host : hosts) {
            if (const auto found = by_receiver_.find(host); found != by_receiver_.end())
                flows.insert(flows.end(), found->second.begin(), found->second.end());
        }
        std::ranges::sort(flows);
        return flows;
    }

private:
    std::unordered_map<NodeId, std::vector<FlowId>> by_receiver_;
};

void add_collective(const Entry& entry, Collective collective, const Schedule& schedule, std::uint64_t iterations) {
    const std::vector<NodeId>& hosts = collective.hosts;
    collective.first_flow = entry.next_flow();
    const auto step_flows = static_cast<FlowId>(hosts.size() * schedule.width());
    GateMaker gates(entry.spec, hosts);
    for (std::uint64_t iteration = 0; iteration < iterations; ++iteration) {
        collective.last_iteration = entry.next_flow();
        for (std::uint32_t step = 0; step < schedule.steps(); ++step) {
            if (step > 0 || iteration > 0) {
                const std::uint32_t awaited = step > 0 ? schedule.steps_awaited(step) : schedule.steps();
                gates.begin(step > 0 ? Time{} : collective.gap);
                gates.await(entry.next_flow() - awaited * step_flows, entry.next_flow());
            }
            add_step(entry, schedule, step, hosts, gates);
        }
    }
    collective.first_step_end = collective.first_flow + step_flows;
    collective.end = entry.next_flow();
    entry.context.collectives.push_back(std::move(collective));
}

}  // namespace

FlowPlan plan_collective(const Entry& entry) {
    const Collective collective{&entry.keys, read_members(entry), read_time(entry.keys.fill("gap", "0s"))};
    const std::size_t hosts = collective.hosts.size();
    const Schedule schedule(entry, static_cast<std::uint32_t>(hosts));
    const std::uint64_t iterations = read_count(entry.keys.fill("repeat", "1"), 1, limits::flows);
    if (collective.gap > sim::max_time - entry.start) {
        entry.keys.fail("starts, with its gap, after the time limit of " + format_time(sim::max_time));
    }
    const double flows = static_cast<double>(hosts * iterations) * schedule.width() * schedule.steps();
    return {flows, [=] {
                entry.make_room(flows);
                add_collective(entry, collective, schedule, iterations);
            }};
}

void chain_collectives(TrafficContext& context) {
    models::NetworkSpec& spec = context.scenario.spec;
    const std::vector<std::vector<Wait>> waits = read_waits(context.collectives);
    refuse_cycles(waits);
    std::map<std::size_t, LastFlows> last_flows;
    for (std::size_t i = 0; i < waits.size(); ++i) {
        const Collective& collective = context.collectives[i];
        GateMaker gates(spec, collective.hosts);
        gates.begin(collective.gap);
        for (const Wait& wait : waits[i]) {
            const Collective& earlier = context.collectives[wait.collective];
            const std::size_t signals = spec.signals.size();
            if (earlier.hosts.size() <= collective.hosts.size()) {
                gates.await(earlier.last_iteration, earlier.end);
            } else {
                // Many small collectives may follow a large one, and must not each pass over all its flows.
                const LastFlows& flows = last_flows.try_emplace(wait.collective, spec, earlier).first->second;
                for (const FlowId flow : flows.to(collective.hosts)) gates.await(flow);
            }
            if (spec.signals.size() == signals) wait.name->refuse("has none of this entry's hosts");
        }
        for (FlowId id = collective.first_flow; id < collective.first_step_end; ++id) {
            models::FlowSpec& flow = spec.flows[id];
            flow.gate = gates.gate_of(flow.from);
            if (flow.gate == none) flow.start += collective.gap;
        }
    }
}

}  // namespace fmsim::scenarios
