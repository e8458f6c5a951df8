#pragma once

#include <fmsim/models/wire_time.h>
#include "models/transport/tcp/hystart.h"
#include "models/transport/tcp/window_control.h"

namespace fmsim::models {

/// RFC 9438, section 4, or Linux's form of it, which is that of Ha, Rhee and Xu's paper. Windows here are in packets,
/// as there.
class Cubic : public WindowControl<Cubic> {
public:
    static constexpr const char* name = "cubic";
    static std::vector<Key> keys() {
        return {{"c", Unit::number, {0.4}, 1e-6, 1e6}, {"beta", Unit::number, {0.7}, 0.01, 0.99},
                {"fast_convergence", Unit::flag, {1}}, {"ecn", Unit::flag, {0}},
                {"hystart", Unit::flag, {0}},          growth_key()};
    }

    explicit Cubic(const Settings& settings)
        : WindowControl(settings),
          c_(settings.number("c")),
          beta_(settings.number("beta")),
          fast_convergence_(settings.flag("fast_convergence")),
          uses_hystart_(settings.flag("hystart")),
          as_linux_(settings.word("growth") == "linux") {}

    void on_ack(Connection& connection, const Ack& ack, Context& context) {
        min_rtt_ = std::min(min_rtt_, ack.rtt);
        if (uses_hystart_ && ack.newly_acked_bytes && !connection.recovering &&
            connection.window < connection.threshold)
            hystart_.on_ack(connection, ack, context.now(), min_rtt_);
        WindowControl::on_ack(connection, ack, context);
    }

    void grow(Connection& connection, const Ack& ack, Context& context) {
        if (connection.window < connection.threshold)
            return as_linux_ ? WholePacketGrowth::slow_start(connection, ack) : slow_start(connection, ack, 2);
        as_linux_ ? avoid_congestion_as_linux(connection, ack, context) : avoid_congestion(connection, ack, context);
    }

    /// Sections 4.6 and 4.7.
    void reduce(Connection& connection) {
        prior_ = connection.window / connection.payload_bytes;
        plateau_ = fast_convergence_ && prior_ < plateau_ ? prior_ * (1 + beta_) / 2 : prior_;
        if (as_linux_) {
            plateau_ = std::floor(plateau_);
            // 0.7 is a hair under seven tenths, which would cost a packet at every tenth window.
            whole_.reduce(connection, beta_ + 1e-9);
        } else {
            connection.threshold = reduced_threshold(connection, beta_);
        }
        epoch_ = sim::never;
    }

    /// Section 4.8: the next curve starts at its plateau.
    void on_timeout(Connection& connection, Context& context) {
        WindowControl::on_timeout(connection, context);
        plateau_ = 0;
        min_rtt_ = sim::never;
        hystart_ = {};
    }

    void fields(Fields& field) {
        field("w_max", plateau_);
        field("cwnd_prior", prior_);
        field("w_est", reno_estimate_);
        field("k", seconds_to_plateau_);
        field("epoch", epoch_);
        field("origin", origin_);
        field.time("min_rtt", min_rtt_);
        hystart_.fields(field);
        whole_.fields(field);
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

    /// The paper's algorithm 1, which works out how many acknowledged packets earn the next one.
    void avoid_congestion_as_linux(Connection& connection, const Ack& ack, Context& context) {
        const double window = std::max(WholePacketGrowth::packets(connection), 1.0);
        const Time now = context.now() - connection.idle_time;
        if (epoch_ == sim::never) {
            epoch_ = now;
            origin_ = std::max(plateau_, window);
            seconds_to_plateau_ = context.cbrt((origin_ - window) / c_);
            reno_estimate_ = window;
        }
        const double offset = in_seconds(now - epoch_) + in_seconds(min_rtt_) - seconds_to_plateau_;
        reno_estimate_ += 3 * (1 - beta_) / (1 + beta_) * WholePacketGrowth::acked_packets(connection, ack) / window;
        const double target = std::max(origin_ + std::trunc(c_ * offset * offset * offset), std::floor(reno_estimate_));
        double per_packet = target > window ? std::floor(window / (target - window)) : 100 * window;
        // Until a loss shows where the plateau is, it grows by at least 5% in a round trip.
        if (plateau_ == 0) per_packet = std::min(per_packet, 20.0);
        whole_.avoid_congestion(connection, ack, std::max(per_packet, 2.0));
    }

    double c_, beta_;
    bool fast_convergence_;
    bool uses_hystart_;
    bool as_linux_;

    double plateau_ = 0;
    double prior_ = 0;
    double reno_estimate_ = 0;
    double seconds_to_plateau_ = 0;
    Time epoch_ = sim::never;
    /// Where Linux's curve is level: the plateau, or the window at its start if that is higher.
    double origin_ = 0;
    Time min_rtt_ = sim::never;
    HyStart hystart_;
    WholePacketGrowth whole_;
};

}  // namespace fmsim::models
