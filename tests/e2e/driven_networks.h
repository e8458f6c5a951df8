// Small scenarios of every kind of port, for the tests of driven runs.
#pragma once

#include <fmsim/sim/random.h>
#include <fmt/format.h>

#include <array>
#include <string>

namespace fmsim::test {

/// A k=4 fat-tree, whose hosts are h0 to h15. Its times are round, so that many events tie.
inline std::string random_fabric(std::uint64_t seed) {
    sim::Random random(seed, 0);
    const auto pick = [&](auto... choices) {
        return std::array<const char*, sizeof...(choices)>{choices...}[random.below(sizeof...(choices))];
    };
    const char* const kind = pick("protocol: tcp", "protocol: rdma, switch: {buffer: 200KB, pfc: true}",
                                  "protocol: rdma, rdma: {cc: hpcc}", "protocol: tcp, switch: {trim: true}");
    const char* const delay = pick("1us", "1us", "0s", "{uniform: [200ns, 3us]}");
    const char* const loss = pick("0", "0", "0.01");
    const char* const tcp = pick("cc: cubic", "cc: dctcp", "delayed_ack: true", "sack: false");
    const char* const routing = pick("{}", "{multipath: spray}", "{metric: delay}", "{convergence: 7us}");
    const char* const traffic =
        pick("[]", "[{kind: flows, sizes: 20KB, count: 30, stop: 200us}]",
             "[{kind: allreduce, size: 50KB, hosts: [h0, h5, h9]}, {kind: cbr, from: h1, to: h9, "
             "rate: 2Gbps, stop: 100us}]");
    const char* const rest = pick("", "duration: 150us", "events: [{at: 30us, link_down: [edge0, agg0]}]");
    const char* const interval = pick("10us", "1000001ps");
    return fmt::format(
        "seed: {}\ndefaults: {{{}, link: {{rate: 8Gbps, delay: {}, loss: {}}}, tcp: {{min_rto: 100us, {}}}}}\n"
        "topology: {{generator: fat-tree, k: 4}}\nrouting: {}\ntraffic: {}\n{}\n"
        "record: {{interval: {}, links: [[h0, edge0]], flows: all, pcap: [[h1, edge0]]}}\n",
        seed, kind, delay, loss, tcp, routing, traffic, rest + std::string(*rest == 'd' ? "" : "\nduration: 3ms"),
        interval);
}

}  // namespace fmsim::test
