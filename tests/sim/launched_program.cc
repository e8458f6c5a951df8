// launched_program SCENARIO STEP...: one rank of a job, which makes the calls that the steps name.
#include <fmsim/fm/job.h>
#include <fmsim/scenarios/network.h>
#include <fmsim/sim/federate.h>
#include <fmsim/sim/simulation.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <thread>

using namespace fmsim;
using namespace std::chrono_literals;

namespace {

/// Steps through `count` microseconds. Federate 0 sends to the others with a lookahead of 1 us, and they to it of 1 ms.
void step_through(sim::Federate& federate, int count, std::chrono::milliseconds pause) {
    for (int to = 0; to < federate.count(); ++to)
        if (to != federate.id()) federate.declare_channel(to, federate.id() == 0 ? 1us : 1000us);
    for (int step = 0; step < count; ++step) {
        federate.advance(step * 1us);
        std::this_thread::sleep_for(pause);
    }
}

void fork_helper(void (*before_exit)()) {
    const pid_t helper = ::fork();
    if (helper == 0) {
        before_exit();
        std::exit(0);
    }
    int status = 0;
    if (::waitpid(helper, &status, 0) != helper || status != 0) throw std::runtime_error("the helper failed");
}

// Static, so that a forked helper's exit destroys its copies.
std::optional<fm::Job> job;
std::optional<sim::Federate> federate;
std::optional<sim::Simulation<int>> simulation;
std::optional<scenarios::Network> network;

}  // namespace

int main(int count, char** words) try {
    const std::string scenario = words[1];
    const std::map<std::string, std::function<void()>> steps{
        {"join", [] { job = fm::Job::join(); }},
        {"barrier", [] { job->endpoint().barrier(); }},
        {"close", [] { job->close(); }},
        {"federate", [] { job ? federate.emplace(job->endpoint()) : federate.emplace(); }},
        {"router", [] { federate.emplace(sim::FederateOptions{"router"}); }},
        {"advance", [] { federate->advance(1s); }},
        {"step", [] { step_through(*federate, 50, 0ms); }},
        {"step-slowly", [] { step_through(*federate, 50, 30ms); }},
        {"leave", [] { federate->leave(); }},
        {"simulation",
         [] {
             simulation.emplace(sim::ProcessLayout{4, 1us}, job->endpoint());
         }},
        {"simulate", [] { simulation->run(sim::never, [](auto&, int) {}); }},
        {"network", [&] { network.emplace(scenarios::Source{scenario}, &*job); }},
        {"run", [] { network->run(); }},
        {"digest", [] { network->digest(); }},
        {"destroy", [] { network.reset(), simulation.reset(), federate.reset(); }},
        {"pause", [] { std::this_thread::sleep_for(3s); }},
        {"fork", [] { fork_helper([] {}); }},
        {"fork-and-leave", [] { fork_helper([] { federate->leave(); }); }},
    };
    for (int word = 2; word < count; ++word) {
        const auto step = steps.find(words[word]);
        if (step != steps.end())
            step->second();
        else if (std::system(words[word]) != 0)
            return 3;
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
