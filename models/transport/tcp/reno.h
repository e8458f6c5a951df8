#pragma once

#include "models/transport/tcp/window_control.h"

namespace fmsim::models {

/// RFC 5681, section 3.1. Loss recovery is the sender's own.
class NewReno : public WindowControl<NewReno> {
public:
    static constexpr const char* name = "newreno";
    static std::vector<Key> keys() { return {{"ecn", Unit::flag, {0}}, growth_key()}; }

    explicit NewReno(const Settings& settings)
        : WindowControl(settings), as_linux_(settings.word("growth") == "linux") {}

    void grow(Connection& connection, const Ack& ack, Context&) {
        if (as_linux_) {
            if (connection.window < connection.threshold) return WholePacketGrowth::slow_start(connection, ack);
            return whole_.avoid_congestion(connection, ack, std::max(WholePacketGrowth::packets(connection), 1.0));
        }
        if (connection.window < connection.threshold) return slow_start(connection, ack, 1);
        // Equation 3.
        const double payload = connection.payload_bytes;
        connection.window += payload * payload / connection.window;
    }

    void reduce(Connection& connection) {
        if (as_linux_) return whole_.reduce(connection, 0.5);
        connection.threshold = reduced_threshold(connection, 0.5);
    }

    void fields(Fields& field) {
        whole_.fields(field);
        WindowControl::fields(field);
    }

private:
    bool as_linux_;
    WholePacketGrowth whole_;
};

}  // namespace fmsim::models
