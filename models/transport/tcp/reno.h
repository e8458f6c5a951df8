#pragma once

#include "models/transport/tcp/window_control.h"

namespace fmsim::models {

/// RFC 5681, section 3.1. Loss recovery is the sender's own.
class NewReno : public WindowControl<NewReno> {
public:
    static constexpr const char* name = "newreno";
    static std::vector<Key> keys() { return {{"ecn", Unit::flag, {0}}}; }

    using WindowControl::WindowControl;

    static void grow(Connection& connection, const Ack& ack, Context&) {
        if (connection.window < connection.threshold) return slow_start(connection, ack, 1);
        // Equation 3.
        const double payload = connection.payload_bytes;
        connection.window += payload * payload / connection.window;
    }

    static void reduce(Connection& connection) { connection.threshold = reduced_threshold(connection, 0.5); }
};

}  // namespace fmsim::models
