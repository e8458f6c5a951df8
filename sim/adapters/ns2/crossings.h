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

    /// Call it once the script has chosen its packets' headers, and before any of the others.
    void find_headers();

    /// Takes a packet that a link has scheduled on `end`, which is another rank's. The code that has sent it may still
    /// change it or copy it, as plain ns keeps it for as long as it is on the link.
    void send(Packet& packet, ObjectId end) { sent_.push_back({&packet, end}); }
    /// Reads what was sent, for pack_news and earliest.
    void wrap_sent() {
        for (; wrapped_ < sent_.size(); ++wrapped_) wrap(*sent_[wrapped_].packet, sent_[wrapped_].end);
    }
    /// The event that sent them is over.
    void free_sent() {
        if (sent_.empty()) return;
        wrap_sent();
        for (const Sent& sent : sent_) world_.host.free(*sent.packet);
        sent_.clear();
        wrapped_ = 0;
    }

    /// What was sent to that rank since the last call.
    void pack_news(std::string& message, int to);
    void take_news(Unpacker& message, int from);
    /// The earliest time of a packet that is about to leave, or has come.
    double earliest() const;

    /// Queues those that have come, as far as their true uids are known.
    void admit(const SerialOrder& order);
    /// The first that is queued, or null. They come nearly in order, so they have a queue of their own.
    const EventQueue::Slot* first() const { return taken_ < queued_.size() ? &queued_[taken_] : nullptr; }
    /// Makes its packet. Until then it has stayed small, to leave the cache to others.
    Packet& take_first();

private:
    struct Sent {
        Packet* packet;
        ObjectId end;
    };

    struct Arrival {
        ObjectId end;
        std::string contents;
    };

    struct Batch {
        std::string packets;
        double earliest = std::numeric_limits<double>::infinity();
    };

    void wrap(const Packet& packet, ObjectId end);

    World& world_;
    std::vector<Sent> sent_;
    std::size_t wrapped_ = 0;
    /// The offsets of the blocks of a packet's headers that can be other than zero.
    std::vector<std::uint32_t> blocks_;
    std::vector<Batch> leaving_;
    std::vector<Arrival> arrivals_;  ///< By ticket.
    std::vector<EventQueue::Ticket> free_tickets_;
    std::vector<std::vector<EventQueue::Slot>> arrived_;  ///< By sender, those that are not queued yet.
    std::vector<EventQueue::Slot> queued_;
    std::size_t taken_ = 0;
    std::vector<char> contents_;  ///< Room for a packet's headers as they travel.
};

}  // namespace fmsim::sim::ns2
