#pragma once

#include <fmsim/models/queue.h>

namespace fmsim::models {

/// First in, first out, marking from a threshold on (RFC 8257, section 3.1). The ports have this model built in, as it
/// lets them know a packet's departure on arrival; a test holds the two to the same outcome.
struct Droptail : Queue {
    static constexpr const char* name = "droptail";
    static std::vector<Key> keys() { return {{"ecn_threshold", Unit::queue_size, {0, true}}}; }

    explicit Droptail(const Settings& settings) : threshold(settings.queue_size("ecn_threshold")) {}

    bool marks() const { return threshold.amount != 0; }
    Verdict admit(const QueuedPacket& packet, QueueContext& port) const {
        const bool congested = marks() && port.backlog().in_units_of(threshold) >= threshold.amount;
        return congested && packet.ecn_capable ? Verdict::mark : Verdict::pass;
    }

    QueueSize threshold;
};

}  // namespace fmsim::models
