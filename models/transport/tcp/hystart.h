#pragma once

#include <fmsim/models/congestion_control.h>

#include <algorithm>
#include <chrono>

namespace fmsim::models {

/// Hybrid slow start (Ha and Rhee, "Taming the elephants"), with the thresholds of Linux's CUBIC. Slow start ends when
/// a round's acknowledgements come in a train that fills the path, or when its round trips have risen.
class HyStart {
public:
    /// For each acknowledgement in slow start.
    void on_ack(Connection& connection, const Ack& ack, Time now, Time min_rtt) {
        using namespace std::chrono_literals;
        constexpr std::uint32_t least_window_packets = 16, least_samples = 8;
        constexpr Time train_gap = 2ms;
        if (has_ended_) return;
        if (connection.acked_bytes > round_end_) {
            round_end_ = connection.sent_bytes;
            round_began_ = train_end_ = now;
            round_rtt_ = sim::never;
            samples_ = 0;
        }
        if (connection.window < least_window_packets * connection.payload_bytes) return;
        if (now - train_end_ <= train_gap) {
            train_end_ = now;
            // Unpaced, the next round sends twice as much at the same spacing. The millisecond allows for offloads.
            has_ended_ = now - round_began_ > (min_rtt + 1ms) / (connection.pacing_rate > 0 ? 1 : 2);
        }
        round_rtt_ = std::min(round_rtt_, ack.rtt);
        if (++samples_ > least_samples) has_ended_ |= round_rtt_ > min_rtt + std::clamp<Time>(min_rtt / 8, 4ms, 16ms);
        if (has_ended_) connection.threshold = connection.window;
    }

    void fields(Fields& field) {
        field("round_end", round_end_);
        field.time("round_began", round_began_);
        field.time("train_end", train_end_);
        field.time("round_rtt", round_rtt_);
        field("samples", samples_);
        field("has_ended", has_ended_);
    }

private:
    std::uint64_t round_end_ = 0;
    Time round_began_{};
    Time train_end_{};
    Time round_rtt_ = sim::never;
    std::uint32_t samples_ = 0;
    bool has_ended_ = false;
};

}  // namespace fmsim::models
