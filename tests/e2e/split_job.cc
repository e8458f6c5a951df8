// split_job SCENARIO: of five ranks, two pairs run a network each, and the last runs none.
// Alone, it writes what each pair should.
#include <fmsim/fm/job.h>
#include <fmsim/scenarios/network.h>

#include <iostream>
#include <utility>

using fmsim::scenarios::Network;

namespace {

void run(const char* scenario, int pair, fmsim::scenarios::NetworkOptions options) {
    options.out = (options.job ? "pair-" : "alone-") + std::to_string(pair);
    Network network({scenario, {"seed=" + std::to_string(pair)}}, options);
    const std::vector<fmsim::scenarios::NodeId> hosts = network.hosts();
    bool has_arrived = false;
    network.on_received([&](const auto&) { has_arrived = true; });
    for (std::size_t host = 0; host + 1 < hosts.size(); ++host) {
        if (network.owns(hosts[host])) network.start_transfer(hosts[host], hosts[host + 1], 30'000);
        if (!network.run_to_callback() || std::exchange(has_arrived, false) != network.owns(hosts[host + 1]))
            throw std::runtime_error("a transfer has not arrived where it should");
    }
    network.finish();
}

}  // namespace

int main(int, char** argv) try {
    fmsim::fm::Job job = fmsim::fm::Job::join();
    const std::vector<int> pairs[] = {{2, 0}, {1, 3}};
    for (int pair = 0; pair < 2; ++pair) {
        if (job.size() == 1) run(argv[1], pair, {});
        if (job.size() > 1 && job.rank() % 2 == pair && job.rank() < 4) run(argv[1], pair, {&job, pairs[pair]});
    }
    job.close();
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
