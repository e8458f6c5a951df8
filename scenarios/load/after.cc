#include "scenarios/load/after.h"

namespace fmsim::scenarios {
namespace {

struct Wait {
    const Node* name;
    std::size_t job;
};

/// For each job, those of its `after`.
std::vector<std::vector<Wait>> read_waits(const std::vector<JobEntry>& jobs) {
    std::map<std::string_view, std::size_t> by_name;
    Words names;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
        if (const Node* name = jobs[i].entry->find("name")) by_name.emplace(names.emplace_back(name->text), i);
    }
    std::vector<std::vector<Wait>> waits(jobs.size());
    for (std::size_t i = 0; i < jobs.size(); ++i) {
        const auto add = [&](const Node& name) {
            const auto found = by_name.find(name.scalar());
            if (found == by_name.end())
                name.refuse("is not the name of a collective or a job" + advice(name.text, names));
            waits[i].push_back({&name, found->second});
        };
        const Node* after = jobs[i].entry->find("after");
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
            if (states[wait.job] == State::open) wait.name->refuse("makes a cycle: neither could ever start");
            stack.push_back(wait.job);
        }
    }
}

bool share_a_host(const std::vector<NodeId>& some, const std::vector<NodeId>& others) {
    const bool are_fewer = some.size() < others.size();
    const auto is_in_both = [&](NodeId host) { return std::ranges::binary_search(are_fewer ? others : some, host); };
    return std::ranges::any_of(are_fewer ? some : others, is_in_both);
}

}  // namespace

void chain_jobs(TrafficContext& context) {
    std::vector<models::ProgramSpec>& programs = context.scenario.spec.programs;
    const std::vector<std::vector<Wait>> waits = read_waits(context.jobs);
    refuse_cycles(waits);
    for (std::size_t i = 0; i < waits.size(); ++i) {
        models::ProgramSpec& program = programs[context.jobs[i].program];
        for (const Wait& wait : waits[i]) {
            const std::uint32_t earlier = context.jobs[wait.job].program;
            if (!share_a_host(program.hosts, programs[earlier].hosts))
                wait.name->refuse("has none of this entry's hosts");
            if (programs[earlier].job->lasts_as_long_as_run())
                wait.name->refuse("lasts as long as the run, so nothing can follow it; give it a count or a stop");
            program.after.push_back(earlier);
        }
    }
}

}  // namespace fmsim::scenarios
