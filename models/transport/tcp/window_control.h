// What the built-in controls of TCP have in common.
#pragma once

#include <fmsim/models/congestion_control.h>
#include <fmsim/models/registry.h>

#include <algorithm>
#include <cmath>
#include <limits>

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

/// The key by which a control grows and reduces its window as Linux does.
inline Key growth_key() { return Key::choice("growth", {"rfc", "linux"}); }

/// Linux's window is a whole number of packets, and grows by the packets acknowledged, so that delayed
/// acknowledgements do not slow it.
class WholePacketGrowth {
public:
    static double packets(const Connection& connection) {
        return std::floor(connection.window / connection.payload_bytes);
    }
    static double acked_packets(const Connection& connection, const Ack& ack) {
        return std::ceil(static_cast<double>(ack.newly_acked_bytes) / connection.payload_bytes);
    }

    /// After a timeout, an acknowledgement of more than two packets covers some that left the network long ago.
    static void slow_start(Connection& connection, const Ack& ack) {
        const double acked = acked_packets(connection, ack);
        const double growth = std::isinf(connection.threshold) ? acked : std::min(acked, 2.0);
        connection.window = std::min(connection.window + growth * connection.payload_bytes, connection.threshold);
    }

    /// Adds a packet for each `per_packet` that are acknowledged.
    void avoid_congestion(Connection& connection, const Ack& ack, double per_packet) {
        // What was saved up while growth was slower buys one packet only.
        const bool has_saved_up = credit_ >= per_packet;
        credit_ = (has_saved_up ? 0 : credit_) + acked_packets(connection, ack);
        const double earned = std::floor(credit_ / per_packet);
        credit_ -= earned * per_packet;
        connection.window += (earned + has_saved_up) * connection.payload_bytes;
    }

    static double reduced(const Connection& connection, double factor) {
        return std::max(std::floor(packets(connection) * factor), 2.0) * connection.payload_bytes;
    }
    /// A timeout in fast recovery takes nothing more.
    void reduce(Connection& connection, double factor) {
        if (connection.recovering) return;
        connection.threshold = reduced(connection, factor);
        credit_ = 0;
    }

    void fields(Fields& field) { field("credit", credit_); }

private:
    double credit_ = 0;
};

/// Lets a sender answer the marks and losses of a window of data once: RFC 3168, section 6.1.2.
class ReductionGuard {
public:
    bool is_reducing(const Connection& connection) const { return connection.acked_bytes <= until_ && until_ != 0; }
    bool should_answer(const Connection& connection, const Ack& ack) const {
        return ack.marked && !connection.recovering && !is_reducing(connection);
    }
    /// Whether the first packet that is missing was sent before the last reduction, and that has not been undone.
    bool covers_loss(const Connection& connection) const {
        return connection.acked_bytes < until_ && connection.threshold <= threshold_;
    }
    /// After the threshold is set.
    void begin(const Connection& connection) {
        until_ = connection.sent_bytes;
        threshold_ = connection.threshold;
    }
    void fields(Fields& field) {
        field("reducing_until", until_);
        field("reduced_to", threshold_);
    }

private:
    std::uint64_t until_ = 0;
    double threshold_ = std::numeric_limits<double>::infinity();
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
