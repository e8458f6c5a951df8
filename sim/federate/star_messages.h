// What the hub of a federation and its spokes tell each other. docs/wire-protocol.md describes it.
#pragma once

#include "sim/federate/transfer_network.h"
#include "sim/team.h"

namespace fmsim::sim {

/// A start or an arrival.
struct TimedTransfer {
    Time time;
    TransferSpec transfer;
};

/// Messages between two federates, which the hub passes on unread.
struct RelayedBatch {
    int peer;  ///< Its receiver on the way to the hub, and its sender on the way from it.
    Time earliest;
    Bytes bytes;
};

struct StarChannel {
    std::int64_t to;
    Time lookahead;  ///< Without its margin.
};

/// From a federate that has done all that its last grant allowed.
struct StarRequest {
    Time next_event = never;
    std::vector<StarChannel> channels;  ///< Only in the first request,
    std::vector<HostId> watched;        ///< as are these.
    std::vector<TimedTransfer> starts;
    std::vector<RelayedBatch> batches;
};

struct StarGrant {
    /// Exclusive. `never` ends the run.
    Time before{0};
    std::vector<TimedTransfer> arrivals;
    std::vector<RelayedBatch> batches;
};

Bytes encode(const NetworkOutline& outline);
Bytes encode(const StarRequest& request);
Bytes encode(const StarGrant& grant);

NetworkOutline decode_outline(std::span<const std::byte> bytes);
StarRequest decode_request(std::span<const std::byte> bytes);
StarGrant decode_grant(std::span<const std::byte> bytes);

}  // namespace fmsim::sim
