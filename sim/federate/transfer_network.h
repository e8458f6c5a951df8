// All that a federation knows of the network that carries its transfers.
#pragma once

#include <fmsim/sim/time.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace fmsim::sim {

/// A position in NetworkOutline::hosts.
using HostId = std::uint32_t;

struct TransferSpec {
    HostId from;
    HostId to;
    std::uint64_t bytes;
    std::uint64_t tag;
};

/// What a federate needs to refuse a wrong transfer by itself.
struct NetworkOutline {
    std::vector<std::string> hosts;
    std::uint64_t max_bytes = 0;
    /// The federation ends here, and nothing happens at this time or later.
    Time duration = never;
};

class TransferNetwork {
public:
    /// A transfer has arrived, or its sender has given up.
    struct Outcome {
        Time time;
        HostId from;
        std::uint32_t number;  ///< Counts the transfers that `from` has started, from 0.
        bool arrived;
    };
    struct Reached {
        Time time;
        std::vector<Outcome> outcomes;  ///< In any order.
    };

    virtual ~TransferNetwork() = default;

    /// Runs up to and including `now`, and starts `transfers` there in their order. Then runs on to the first time with
    /// an outcome, or through `last` if there is none by then. It may learn late that a sender has given up,
    /// but passes no arrival. Outcomes up to `now` concern no transfer that is under
    /// way, and are dropped. `now` is not before the time that the previous call reached, and some transfer is under
    /// way.
    virtual Reached advance(Time now, std::span<const TransferSpec> transfers, Time last) = 0;
};

}  // namespace fmsim::sim
