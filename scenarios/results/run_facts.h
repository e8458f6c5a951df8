// How a scenario was run: the part of summary.json that differs from one layout to the next.
#pragma once

#include <fmsim/sim/protocol.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/load/scenario.h"
#include "scenarios/results/json.h"
#include "sim/waiting/report.h"

namespace fmsim::scenarios {

struct TransportUse {
    std::string transport;
    std::uint64_t messages_sent = 0;
    std::uint64_t bytes_sent = 0;
};

/// What one rank did since the run started or was resumed.
struct RankFacts {
    std::string host;
    std::uint64_t events = 0;
    std::uint64_t peak_rss_bytes = 0;
    std::uint64_t polls = 0;
    std::uint64_t stalls = 0;
    std::chrono::nanoseconds blocked{};
    std::vector<TransportUse> transports;
};

/// All that depends on how a scenario was run.
struct RunFacts {
    std::string transport = "none";
    sim::Protocol sync = sim::Protocol::window;
    std::chrono::nanoseconds setup{};
    std::chrono::nanoseconds wall{};
    sim::Time resumed_from{};
    std::vector<RankFacts> ranks;
    std::vector<sim::RankReport> reports;  ///< Where each rank's time went.
    std::vector<std::int32_t> owners;      ///< Each node's rank at the end.
    std::uint64_t nodes_moved = 0;

    std::uint64_t events() const;
};

/// Why a run waited for much of its time, in words for its user.
struct WaitingNote {
    sim::WaitCause cause;
    double share;
    std::string finding;
    std::string advice;
};

/// Nothing where the waiting is too little to matter.
std::optional<WaitingNote> waiting_note(const RunFacts& run);

Json run_json(const Scenario& scenario, const RunFacts& run);

}  // namespace fmsim::scenarios
