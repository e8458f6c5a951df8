#pragma once

#include <vector>

#include "models/connection/connections.h"
#include "models/readings.h"

namespace fmsim::models {

/// Tells how far the ranks can go without passing a time at which the driver may hear of something.
///
/// Within the shortest delay of any link, all packets that will arrive are pending already. Few of them can end a
/// transfer: only one that makes up the number of its packets, or an answer once all are sent.
class CallbackForecast {
public:
    CallbackForecast(RankContext& rank, Connections& connections);

    /// No rank has an event before the least `next` of all. If none goes past the least of their results, a callback
    /// can run only in the last picosecond of that step.
    Time limit_of_step(Time next, Listening listening);

private:
    struct Delivery {
        NodeId source;
        std::uint32_t connection;
        Time time;
        friend auto operator<=>(const Delivery&, const Delivery&) = default;
    };

    /// For any event but a packet on its way to a receiver.
    bool may_call_back(const Event& event, Listening listening);
    /// How many more packets must arrive, at least; 0 if the transfer has arrived.
    std::uint64_t packets_missing(const Delivery& delivery);
    Time earliest_arrival();

    RankContext& rank_;
    Connections& connections_;
    Time longest_step_ = sim::never;
    Time last_start_{};
    std::vector<Delivery> deliveries_;
};

}  // namespace fmsim::models
