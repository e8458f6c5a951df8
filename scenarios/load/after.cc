#include "scenarios/load/after.h"

#include <unordered_map>

namespace fmsim::scenarios {
namespace {

using models::none;

/// Makes triggers that open once their hosts have received certain flows.
class TriggerMaker {
public:
    TriggerMaker(models::NetworkSpec& spec, const std::vector<NodeId>& hosts, Time gap) : spec_(spec), gap_(gap) {
        for (const NodeId host : hosts) triggers_.emplace(host, none);
    }

    /// Lets the trigger of the flow's receiver wait for it, if that is one of the hosts.
    void await(FlowId flow) {
        const auto found = triggers_.find(spec_.flows[flow].to);
        if (found == triggers_.end()) return;
        auto& [host, trigger] = *found;
        if (trigger == none) {
            trigger = static_cast<std::uint32_t>(spec_.triggers.size());
            spec_.triggers.push_back({host, 0, gap_});
        }
        ++spec_.triggers[trigger].needs;
        spec_.dependencies.push_back({flow, models::Completion::received, trigger});
    }

    void await(FlowId first, FlowId end) {
        for (FlowId flow = first; flow < end; ++flow) await(flow);
    }

    std::uint32_t trigger_of(NodeId host) const { return triggers_.at(host); }

private:
    models::NetworkSpec& spec_;
    Time gap_;
    std::unordered_map<NodeId, std::uint32_t> triggers_;
};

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

}  // namespace

void chain_collectives(TrafficContext& context) {
    models::NetworkSpec& spec = context.scenario.spec;
    const std::vector<std::vector<Wait>> waits = read_waits(context.collectives);
    refuse_cycles(waits);
    std::map<std::size_t, LastFlows> last_flows;
    for (std::size_t i = 0; i < waits.size(); ++i) {
        const Collective& collective = context.collectives[i];
        TriggerMaker triggers(spec, collective.hosts, collective.gap);
        for (const Wait& wait : waits[i]) {
            const Collective& earlier = context.collectives[wait.collective];
            const std::size_t dependencies = spec.dependencies.size();
            if (earlier.hosts.size() <= collective.hosts.size()) {
                triggers.await(earlier.last_iteration, earlier.end);
            } else {
                // Many small collectives may follow a large one, and must not each pass over all its flows.
                const LastFlows& flows = last_flows.try_emplace(wait.collective, spec, earlier).first->second;
                for (const FlowId flow : flows.to(collective.hosts)) triggers.await(flow);
            }
            if (spec.dependencies.size() == dependencies) wait.name->refuse("has none of this entry's hosts");
        }
        for (FlowId id = collective.first_flow; id < collective.first_step_end; ++id) {
            models::FlowSpec& flow = spec.flows.stored(id);
            flow.trigger = triggers.trigger_of(flow.from);
            if (flow.trigger == none) flow.start += collective.gap;
        }
    }
}

}  // namespace fmsim::scenarios
