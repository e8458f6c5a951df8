#include "scenarios/run/rank_facts.h"

#include <fmsim/fm/job.h>
#include <unistd.h>

#include "models/network.h"
#include "scenarios/results/encoding.h"
#include "sim/balance/machine.h"

namespace fmsim::scenarios {

void fields(auto& io, MaybeConst<TransportUse> auto& use) { io(use.transport, use.messages_sent, use.bytes_sent); }

void fields(auto& io, MaybeConst<RankFacts> auto& r) {
    io(r.host, r.events, r.peak_rss_bytes, r.polls, r.stalls, r.blocked, r.transports);
}

namespace {

std::string host_name() {
    char name[256] = {};
    ::gethostname(name, sizeof name - 1);
    return name;
}

void add_messaging(RankFacts& facts, const fm::Endpoint& endpoint) {
    const fm::Counters counters = endpoint.counters();
    facts.polls = counters.polls;
    facts.stalls = counters.total.stalls;
    facts.blocked = counters.total.blocked;
    for (const char* transport : {"shm", "tcp", "gm", "mpi"}) {
        const fm::PeerCounters use = endpoint.counters(transport);
        if (use.messages_sent > 0) facts.transports.push_back({transport, use.messages_sent, use.bytes_sent});
    }
}

}  // namespace

RunFacts gather_run_facts(const models::Network& network, sim::Team& team, fm::Job* job) {
    RunFacts run;
    run.sync = network.protocol();
    run.owners = network.owners();
    run.nodes_moved = network.nodes_moved();
    run.reports = team.gather_reports();
    RankFacts own{job ? job->host_of(job->rank()) : host_name(), network.events(), sim::peak_resident_bytes()};
    if (job) {
        add_messaging(own, job->endpoint());
        run.transport = job->transport();
    }
    for (const sim::Bytes& block : team.gather(encode(own))) decode(block, run.ranks.emplace_back());
    return run;
}

void update_peak_memory(RunFacts& run, sim::Team& team) {
    const std::vector<sim::Bytes> peaks = team.gather(encode(sim::peak_resident_bytes()));
    for (std::size_t rank = 0; rank < peaks.size(); ++rank) decode(peaks[rank], run.ranks[rank].peak_rss_bytes);
}

}  // namespace fmsim::scenarios
