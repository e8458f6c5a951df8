// What becomes of a window that its sender does not fill: RFC 2861, as Linux applies it.
#pragma once

#include <fmsim/models/connection.h>

#include <algorithm>

namespace fmsim::models {

/// The threshold remembers most of a window that is given up unused.
inline void shrink_unused_window(Connection& connection, double window) {
    connection.threshold = std::max(connection.threshold, 0.75 * connection.window);
    connection.window = std::min(connection.window, window);
}

/// For a silence longer than the timeout. Halves the window for each timeout's length of silence, down to the first
/// window.
inline void restart_after_idle(Connection& connection, Time silence, Time timeout, double first_window) {
    const auto halvings = std::min<std::int64_t>((silence - Time{1}) / timeout, 62);
    shrink_unused_window(connection,
                         std::max(connection.window / static_cast<double>(std::int64_t{1} << halvings), first_window));
}

/// Slow start may go on to twice what is used, as the next round trip can use that.
inline bool is_near_use(const Connection& connection, std::uint64_t used_packets) {
    return connection.window < connection.threshold &&
           connection.window < 2.0 * static_cast<double>(used_packets) * connection.payload_bytes;
}

/// How much of its window a sender has used in its last round trip.
class WindowUse {
public:
    /// After sending, or finding the window full.
    void note(const Source& source, bool is_full) {
        const std::uint64_t outstanding = source.sent() - source.acked();
        if (is_full || source.acked() >= round_end_ || (!was_full_ && outstanding > most_outstanding_)) {
            was_full_ = is_full;
            most_outstanding_ = outstanding;
            round_end_ = source.sent();
        }
    }

    bool allows_growth(const Connection& connection) const {
        return was_full_ || is_near_use(connection, most_outstanding_);
    }

    /// For a sender that is short of data. A window that has had room for a timeout's length gives up half of that
    /// room.
    void decay(Connection& connection, Time now, Time timeout, double first_window) {
        used_ = std::max(used_, most_outstanding_);
        if (!allows_growth(connection)) {
            if (now - in_use_at_ < timeout) return;
            const double used = std::max(static_cast<double>(used_) * connection.payload_bytes, first_window);
            if (used < connection.window) shrink_unused_window(connection, (connection.window + used) / 2);
        }
        restart(now);
    }
    void restart(Time now) {
        in_use_at_ = now;
        used_ = 0;
    }

    void fields(Fields& field) {
        field("round_end", round_end_);
        field("most_outstanding", most_outstanding_);
        field("used", used_);
        field.time("in_use_at", in_use_at_);
        field("was_full", was_full_);
    }

private:
    std::uint64_t round_end_ = 0;
    std::uint64_t most_outstanding_ = 0;
    /// The most packets outstanding since `in_use_at_`.
    std::uint64_t used_ = 0;
    Time in_use_at_{};
    bool was_full_ = false;
};

}  // namespace fmsim::models
