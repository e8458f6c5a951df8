// How a sender carries out the reduction of its window, and takes back one that was needless.
#pragma once

#include <fmsim/models/congestion_control.h>

#include <algorithm>
#include <cmath>

namespace fmsim::models {

/// Proportional rate reduction, RFC 6937. Below the threshold it gains a packet only for an acknowledgement that shows
/// progress and no further loss, as Linux does. All counts are of packets.
class RateReduction {
public:
    bool is_active() const { return flight_ > 0; }
    void begin(double flight) {
        flight_ = std::max(flight, 1.0);
        arrived_ = sent_ = 0;
    }
    void end() { flight_ = 0; }
    void on_send() { ++sent_; }

    /// The window after an acknowledgement that tells of `arrived` packets.
    double window(double threshold, double pipe, double arrived, bool is_safe) {
        arrived_ += arrived;
        const double allowed = pipe > threshold
                                   ? std::ceil(arrived_ * threshold / flight_) - sent_
                                   : std::min(threshold - pipe, std::max(arrived_ - sent_, arrived) + is_safe);
        return pipe + std::max(allowed, 0.0);
    }

    void fields(Fields& field) {
        field("recover_fs", flight_);
        field("prr_delivered", arrived_);
        field("prr_out", sent_);
    }

private:
    double flight_ = 0;
    double arrived_ = 0;
    double sent_ = 0;
};

/// A reduction was needless if D-SACKs report every packet that was resent for it (RFC 3708), or if the first copies
/// are acknowledged before any that was resent (RFC 3522).
class Undo {
public:
    /// Before the reduction. `first` is the first packet that is missing.
    void begin(const Connection& connection, std::uint64_t first) {
        *this = {};
        window_ = connection.window;
        threshold_ = std::max(connection.threshold, 0.75 * connection.window);
        first_ = first;
    }
    void cancel() { window_ = 0; }

    void on_resend(Time now) {
        ++unreported_;
        first_resent_at_ = std::min(first_resent_at_, now);
    }
    void on_resend_arrived() { a_resend_came_first_ = true; }

    /// For a D-SACK of that packet. Returns whether it is the last that was needed.
    bool on_duplicate(std::uint64_t number) {
        return window_ > 0 && number >= first_ && unreported_ > 0 && --unreported_ == 0;
    }
    /// Whether a hole that a packet sent at that time has filled was never a loss.
    bool was_only_late(Time sent_at) const {
        return window_ > 0 && !a_resend_came_first_ && sent_at < first_resent_at_;
    }

    void restore(Connection& connection) {
        connection.window = std::max(connection.window, window_);
        connection.threshold = std::max(connection.threshold, threshold_);
        cancel();
    }

    void fields(Fields& field) {
        field("prior_window", window_);
        field("prior_ssthresh", threshold_);
        field("undo_from", first_);
        field("unreported", unreported_);
        field.time("first_resent_at", first_resent_at_);
        field("a_resend_came_first", a_resend_came_first_);
    }

private:
    /// 0 where there is nothing to take back.
    double window_ = 0;
    double threshold_ = 0;
    std::uint64_t first_ = 0;
    std::uint64_t unreported_ = 0;
    Time first_resent_at_ = sim::never;
    bool a_resend_came_first_ = false;
};

}  // namespace fmsim::models
