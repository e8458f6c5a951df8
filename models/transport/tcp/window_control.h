// What the built-in controls of TCP have in common.
#pragma once

#include <fmsim/models/congestion_control.h>
#include <fmsim/models/registry.h>

#include <algorithm>
#include <cmath>

namespace fmsim::models {

inline bool may_grow(const Connection& connection, const Ack& ack) {
    return ack.newly_acked_bytes && !connection.recovering && connection.window_limited;
}

/// RFC 5681, equation 2, but for `most_packets`. After a timeout, which is the only way into slow start under a
/// threshold, acknowledgements cover packets that left the network long ago, and one is the most: RFC 3465,
/// section 2.3.
inline void slow_start(Connection& connection, const Ack& ack, double most_packets) {
    const double most = (std::isinf(connection.threshold) ? most_packets : 1) * connection.payload_bytes;
    connection.window += std::min(static_cast<double>(ack.newly_acked_bytes), most);
}

/// RFC 5681, equation 4, with any factor. What limited transmit sent past the window does not count.
inline double reduced_threshold(const Connection& connection, double factor) {
    const double flight =
        std::min(connection.window, static_cast<double>(connection.sent_bytes - connection.acked_bytes));
    return std::max(flight * factor, 2.0 * connection.payload_bytes);
}

/// Lets a sender answer the marks and losses of a window of data once: RFC 3168, section 6.1.2.
class ReductionGuard {
public:
    bool is_reducing(const Connection& connection) const { return connection.acked_bytes <= until_ && until_ != 0; }
    bool should_answer(const Connection& connection, const Ack& ack) const {
        return ack.marked && !connection.recovering && !is_reducing(connection);
    }
    /// Whether the first packet that is missing was sent before the last reduction.
    bool covers_loss(const Connection& connection) const { return connection.acked_bytes < until_; }
    void begin(const Connection& connection) { until_ = connection.sent_bytes; }
    void fields(Fields& field) { field("reducing_until", until_); }

private:
    std::uint64_t until_ = 0;
};

/// A control that answers a mark as it does a loss. `Control` has `grow`, and `reduce`, which sets the threshold.
template <class Control>
class WindowControl : public CongestionControl {
public:
    explicit WindowControl(const Settings& settings) : ecn_(settings.flag("ecn")) {}
    bool ecn_capable() const { return ecn_; }

    void on_ack(Connection& connection, const Ack& ack, Context& context) {
        if (guard_.should_answer(connection, ack)) {
            on_loss(connection, context);
            connection.window = connection.threshold;
        } else if (may_grow(connection, ack) && !ack.marked) {
            control().grow(connection, ack, context);
        }
    }

    void on_loss(Connection& connection, Context&) {
        if (!guard_.covers_loss(connection)) control().reduce(connection);
        guard_.begin(connection);
    }

    void on_timeout(Connection& connection, Context&) {
        control().reduce(connection);
        guard_.begin(connection);
    }

    void fields(Fields& field) { guard_.fields(field); }

private:
    Control& control() { return static_cast<Control&>(*this); }

    bool ecn_;
    ReductionGuard guard_;
};

}  // namespace fmsim::models
