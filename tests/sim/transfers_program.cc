// One application in two forms, for network_federate_test.py: `transfers_program alone SCENARIO` has a Network of its
// own, and `transfers_program federate` uses that of `fmsim federate`. The other modes are federates too.
#include <fmsim/scenarios/network.h>
#include <fmsim/transfers.h>
#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <map>
#include <optional>

using namespace fmsim;
using namespace std::chrono_literals;
using sim::Time;

namespace {

struct Start {
    std::string from, to;
    std::uint64_t bytes, tag;
};

/// Four chains begin together, on paths that are alike. Others begin in their midst, and long after them.
const std::multimap<Time, Start> plan{
    {0s, {"h0", "h1", 30'000, 100}},     {0s, {"h4", "h5", 30'000, 200}},    {0s, {"h8", "h9", 30'000, 300}},
    {0s, {"h12", "h13", 30'000, 400}},   {40us, {"h2", "h6", 200'000, 500}}, {40us, {"h2", "h6", 1, 600}},
    {40us, {"h10", "h6", 200'000, 700}}, {2s, {"h3", "h14", 5000, 800}},     {1h, {"h3", "h14", 5000, 900}}};

/// Prints the arrival, and gives the next link of its chain.
std::optional<Start> on_arrival(Time now, const Start& arrived) {
    fmt::print("{} {} {} {} {}\n", now.count(), arrived.tag, arrived.from, arrived.to, arrived.bytes);
    if (arrived.tag % 100 == 4) return std::nullopt;
    return Start{arrived.to, fmt::format("h{}", (std::stoi(arrived.to.substr(1)) + 5) % 16), arrived.bytes + 7000,
                 arrived.tag + 1};
}

void run_alone(const char* scenario) {
    scenarios::Network network({scenario});
    const auto start = [&](const Start& each) {
        network.start_transfer(network.node(each.from), network.node(each.to), each.bytes, each.tag);
    };
    network.on_received([&](const scenarios::Transfer& done) {
        const Start arrived{std::string(network.name(done.from)), std::string(network.name(done.to)), done.bytes,
                            done.tag};
        if (const auto next = on_arrival(network.now(), arrived)) start(*next);
    });
    for (const auto& [time, each] : plan) {
        network.run_until(time);
        start(each);
    }
    network.run();
    fmt::print("digest {:016x}\n", network.digest());
}

void check(fmsim_status status) {
    if (status == FMSIM_OK) return;
    fmt::print(stderr, "application: {}\n", fmsim_last_error());
    std::exit(7);
}

void drive(fmsim_federate* federate, fmsim_transfers* network) {
    const auto start = [&](const Start& each) {
        check(fmsim_transfers_start(network, each.from.c_str(), each.to.c_str(), each.bytes, each.tag));
    };
    for (auto planned = plan.begin();;) {
        fmsim_time now = 0;
        check(fmsim_federate_advance(federate, planned == plan.end() ? FMSIM_NEVER : planned->first.count(), &now));
        if (now == FMSIM_NEVER) return;
        for (fmsim_transfer done{}; fmsim_transfers_next(network, &done);)
            if (const auto next = on_arrival(Time{now}, {done.from, done.to, done.bytes, done.tag})) start(*next);
        for (; planned != plan.end() && planned->first.count() == now; ++planned) start(planned->second);
    }
}

void watch(fmsim_federate* federate, fmsim_transfers* network) {
    check(fmsim_transfers_watch(network, "h6"));
    for (fmsim_time now = 0; now != FMSIM_NEVER; check(fmsim_federate_advance(federate, FMSIM_NEVER, &now)))
        for (fmsim_transfer done{}; fmsim_transfers_next(network, &done);) fmt::print("watched {} {}\n", now, done.tag);
}

void make_mistakes(fmsim_federate* federate, fmsim_transfers* network) {
    const auto show = [](fmsim_status status) { fmt::print("{} {}\n", int{status}, fmsim_last_error()); };
    show(fmsim_transfers_open(nullptr, &network));
    show(fmsim_transfers_open(federate, nullptr));
    show(fmsim_transfers_start(nullptr, "h0", "h1", 1, 0));
    show(fmsim_transfers_start(network, nullptr, "h1", 1, 0));
    show(fmsim_transfers_start(network, "h0", nullptr, 1, 0));
    show(fmsim_transfers_watch(network, nullptr));
    show(fmsim_transfers_start(network, "h0", "h16", 1, 0));
    show(fmsim_transfers_start(network, "h0", "h1", UINT64_MAX, 0));
    if (fmsim_transfers_next(nullptr, nullptr) != 0) std::abort();
}

}  // namespace

int main(int /*argc*/, char** argv) {
    // Several programs share the stream.
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    const std::string mode = argv[1];
    if (mode == "alone") {
        run_alone(argv[2]);
        return 0;
    }
    fmsim_federate* federate = nullptr;
    fmsim_transfers* network = nullptr;
    check(fmsim_federate_join(mode.c_str(), FMSIM_SYNC_AUTO, &federate));
    check(fmsim_transfers_open(federate, &network));
    if (mode == "federate") drive(federate, network);
    if (mode == "watch") watch(federate, network);
    if (mode == "mistakes") make_mistakes(federate, network);
    if (mode == "crash") std::_Exit(5);
    if (mode == "compute") {
        fmt::print("computing\n");
        ::pause();
    }
    check(fmsim_federate_leave(federate, nullptr));
}
