#pragma once

#include <fmsim/models/wire_time.h>
#include "models/transport/tcp/window_control.h"

namespace fmsim::models {

/// RFC 9438, section 4, without HyStart. Windows here are in packets, as there.
class Cubic : public WindowControl<Cubic> {
public:
    static constexpr const char* name = "cubic";
    static std::vector<Key> keys() {
        return {{"c", Unit::number, {0.4}, 1e-6, 1e6},
                {"beta", Unit::number, {0.7}, 0.01, 0.99},
                {"fast_convergence", Unit::flag, {1}},
                {"ecn", Unit::flag, {0}}};
    }

    explicit Cubic(const Settings& settings)
        : WindowControl(settings),
          c_(settings.number("c")),
          beta_(settings.number("beta")),
          fast_convergence_(settings.flag("fast_convergence")) {}

    void grow(Connection& connection, const Ack& ack, Context& context) {
        if (connection.window < connection.threshold) return slow_start(connection, ack, 2);
        avoid_congestion(connection, ack, context);
    }

    /// Sections 4.6 and 4.7.
    void reduce(Connection& connection) {
        prior_ = connection.window / connection.payload_bytes;
        plateau_ = fast_convergence_ && prior_ < plateau_ ? prior_ * (1 + beta_) / 2 : prior_;
        connection.threshold = reduced_threshold(connection, beta_);
        epoch_ = sim::never;
    }

    /// Section 4.8: the next curve starts at its plateau.
    void on_timeout(Connection& connection, Context& context) {
        WindowControl::on_timeout(connection, context);
        plateau_ = 0;
    }

    void fields(Fields& field) {
        field("w_max", plateau_);
        field("cwnd_prior", prior_);
        field("w_est", reno_estimate_);
        field("k", seconds_to_plateau_);
        field("epoch", epoch_);
        WindowControl::fields(field);
    }

private:
    double curve(double seconds) const {
        const double offset = seconds - seconds_to_plateau_;
        return c_ * offset * offset * offset + plateau_;
    }

    void avoid_congestion(Connection& connection, const Ack& ack, Context& context) {
        const double payload = connection.payload_bytes;
        const double window = connection.window / payload;
        // Section 5.8: the curve stands still while there is nothing to send.
        const Time now = context.now() - connection.idle_time;
        if (epoch_ == sim::never) {
            epoch_ = now;
            plateau_ = std::max(plateau_, window);
            seconds_to_plateau_ = context.cbrt((plateau_ - window) / c_);
            reno_estimate_ = window;
        }
        const double share_of_round = std::min(static_cast<double>(ack.newly_acked_bytes) / connection.window, 1.0);
        reno_estimate_ += (reno_estimate_ >= prior_ ? 1 : 3 * (1 - beta_) / (1 + beta_)) * share_of_round;
        const Time elapsed = now - epoch_;
        if (curve(in_seconds(elapsed)) < reno_estimate_) {
            connection.window = std::max(window, reno_estimate_) * payload;
        } else {
            const double target =
                std::clamp(curve(in_seconds(elapsed + connection.smoothed_rtt)), window, 1.5 * window);
            connection.window += (target - window) * share_of_round * payload;
        }
    }

    double c_, beta_;
    bool fast_convergence_;

    double plateau_ = 0;
    double prior_ = 0;
    double reno_estimate_ = 0;
    double seconds_to_plateau_ = 0;
    Time epoch_ = sim::never;
};

}  // namespace fmsim::models
