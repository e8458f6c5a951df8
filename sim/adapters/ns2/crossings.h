#pragma once

#include <limits>
#include <string>
#include <vector>

#include "sim/adapters/ns2/event_queue.h"
#include "sim/adapters/ns2/serial_order.h"

namespace fmsim::sim::ns2 {

/// The packets on links between ranks.
class Crossings {
public:
    explicit Crossings(World& world) : world_(world), leaving_(world.peers.size()), arrived_(world.peers.size()) {}

    /// Takes a packet that a link has scheduled on `end`, which is another rank's, and frees it.
    void send(Packet& packet, ObjectId end);

    /// What was sent to that rank since the last call.
    void pack_news(std::string& message, int to);
    void take_news(Unpacker& message, int from);
    /// The earliest time of a packet that is about to leave, or has come and is not queued yet.
    double earliest() const;

    /// Queues those that have come, as far as their true uids are known.
    void admit(const SerialOrder& order, EventQueue& queue);

private:
    struct Batch {
        std::string packets;
        double earliest = std::numeric_limits<double>::infinity();
    };

    World& world_;
    std::vector<Batch> leaving_;
    std::vector<std::vector<Packet*>> arrived_;
};

}  // namespace fmsim::sim::ns2
