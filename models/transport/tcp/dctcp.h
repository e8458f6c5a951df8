#pragma once

#include <limits>

#include "models/transport/tcp/window_control.h"

namespace fmsim::models {

/// RFC 8257, section 3.3.
class Dctcp : public CongestionControl {
public:
    static constexpr const char* name = "dctcp";
    static std::vector<Key> keys() {
        return {{"g", Unit::number, {1.0 / 16}, 0, 1}, {"initial_alpha", Unit::number, {1}, 0, 1}, growth_key()};
    }

    explicit Dctcp(const Settings& settings)
        : gain_(settings.number("g")),
          alpha_(settings.number("initial_alpha")),
          as_linux_(settings.word("growth") == "linux") {}
    bool ecn_capable() const { return true; }

    void on_ack(Connection& connection, const Ack& ack, Context&) {
        observe(connection, ack);
        if (guard_.should_answer(connection, ack)) {
            threshold_for_loss_ = halved(connection);
            connection.window = connection.threshold =
                std::max(connection.window * (1 - alpha_ / 2), 2.0 * connection.payload_bytes);
            guard_.begin(connection);
        } else if (!may_grow(connection, ack)) {
            return;
        } else if (connection.window < connection.threshold) {
            as_linux_ ? WholePacketGrowth::slow_start(connection, ack) : slow_start(connection, ack, 2);
        } else if (!guard_.is_reducing(connection)) {
            // RFC 5681, section 3.1: at most a packet, however much one acknowledgement covers.
            const double acked = std::min(static_cast<double>(ack.newly_acked_bytes), connection.window);
            connection.window += acked * connection.payload_bytes / connection.window;
        }
    }

    /// Section 3.5: a loss leaves what it would leave NewReno, so a mark in the same window takes nothing more.
    void on_loss(Connection& connection, Context&) {
        connection.threshold =
            guard_.covers_loss(connection) ? std::min(connection.threshold, threshold_for_loss_) : halved(connection);
        guard_.begin(connection);
    }

    void on_timeout(Connection& connection, Context&) {
        if (!as_linux_ || !connection.recovering) connection.threshold = halved(connection);
        guard_.begin(connection);
    }

    void fields(Fields& field) {
        field("alpha", alpha_);
        field("window_end", window_end_);
        field("acked_bytes", acked_bytes_);
        field("marked_bytes", marked_bytes_);
        field("threshold_for_loss", threshold_for_loss_);
        guard_.fields(field);
    }

private:
    double halved(const Connection& connection) const {
        return as_linux_ ? WholePacketGrowth::reduced(connection, 0.5) : reduced_threshold(connection, 0.5);
    }

    void observe(const Connection& connection, const Ack& ack) {
        acked_bytes_ += ack.newly_acked_bytes;
        marked_bytes_ += ack.marked ? ack.newly_acked_bytes : 0;
        if (connection.acked_bytes <= window_end_) return;
        alpha_ += gain_ * (static_cast<double>(marked_bytes_) / static_cast<double>(acked_bytes_) - alpha_);
        window_end_ = connection.sent_bytes;
        acked_bytes_ = marked_bytes_ = 0;
    }

    double gain_;
    double alpha_;
    bool as_linux_;
    std::uint64_t window_end_ = 0;
    std::uint64_t acked_bytes_ = 0;
    std::uint64_t marked_bytes_ = 0;
    /// What a loss would have set in place of the last answer to a mark.
    double threshold_for_loss_ = std::numeric_limits<double>::infinity();
    ReductionGuard guard_;
};

}  // namespace fmsim::models
