#pragma once

#include <fmsim/models/congestion_control.h>
#include <fmsim/models/fields.h>

#include <array>

namespace fmsim::models {

/// Takes a path for a token-bucket policer when two spans in a row lose a fifth of their packets at the same rate.
/// Rates are of payload, in bits per second.
class PolicerDetector {
public:
    /// 0 unless the path is policed.
    double rate() const { return is_policed_ ? rate_ : 0; }
    /// For each acknowledgement while it is not.
    void sample(Time now, std::uint64_t delivered, double lost_bytes, bool begins_round, bool is_app_limited);
    /// For each round while it is. Returns whether it is time to probe again.
    bool expires();
    void fields(Fields& field);

private:
    void begin_span(Time now, std::uint64_t delivered);

    /// `never` until a loss.
    Time span_began_ = sim::never;
    std::uint64_t delivered_before_ = 0;
    double lost_bytes_ = 0;
    double rate_ = 0;
    std::uint32_t rounds_ = 0;
    bool is_policed_ = false;
};

/// BBR version 1: draft-cardwell-iccrg-bbr-congestion-control-00, with what Linux has added to it: a pacing rate 1%
/// under the estimate, room in the window for acknowledgements that come in bunches, and the detection of policers.
/// It leaves the threshold infinite, and so keeps the window in its own hands during recovery.
class Bbr : public CongestionControl {
public:
    static constexpr const char* name = "bbr";
    static constexpr bool wants_delivery_rate = true;

    void on_start(Connection& connection, Context& context);
    void on_ack(Connection& connection, const Ack& ack, Context& context);
    void on_loss(Connection& connection, Context& context);
    void on_timeout(Connection& connection, Context& context);
    void fields(Fields& field);

private:
    enum class Mode : std::uint8_t { startup, drain, probe_bandwidth, probe_rtt };
    enum class Repair : std::uint8_t { none, conserving, fast_recovery, after_timeout };
    static constexpr std::size_t filter_rounds = 10;

    /// What one acknowledgement shows, in bytes.
    struct News {
        double delivered = 0;
        double lost = 0;
        bool begins_round = false;
    };

    News take_news(const Connection& connection, const Ack& ack);
    void update_bandwidth(const Ack& ack, const News& news, Context& context);
    void update_aggregation(const Connection& connection, const News& news, Time now);
    void update_cycle(const Connection& connection, const Ack& ack, const News& news, Time now);
    void check_full_pipe(const Ack& ack, const News& news);
    void update_min_rtt(Connection& connection, const Ack& ack, const News& news, Context& context);
    void set_pacing_rate(Connection& connection) const;
    void set_window(Connection& connection, const News& news);
    void enter_probe_bandwidth(Context& context);
    void save_window(const Connection& connection);

    double max_bandwidth() const;
    double bandwidth() const;
    double pacing_gain() const;
    double window_for(const Connection& connection, double bytes) const;
    double bdp(double gain) const;

    /// The highest delivery rate of each of the last rounds.
    std::array<double, filter_rounds> rates_{};
    std::uint64_t rounds_ = 0;
    /// The round in which the newest of `rates_` was measured.
    std::uint64_t rated_round_ = 0;
    std::uint64_t delivered_ = 0;
    /// A round ends when a packet sent with so much delivered is acknowledged.
    std::uint64_t round_end_ = 0;
    /// Samples of packets sent with less delivered are held back by ProbeRTT, and not by the path.
    std::uint64_t held_back_until_ = 0;

    Time min_rtt_ = sim::never;
    Time min_rtt_at_{};
    Time probe_rtt_ends_ = sim::never;
    Time phase_began_{};
    Time idle_time_{};

    /// The most that was acknowledged beyond the estimated rate, in this span of five rounds and the last.
    std::array<double, 2> extra_acked_{};
    Time bunch_began_{};
    double bunch_bytes_ = 0;

    double full_bandwidth_ = 0;
    double first_window_ = 0;
    double prior_window_ = 0;
    std::uint64_t repair_end_ = 0;

    /// As of the last acknowledgement.
    double in_flight_ = 0;
    double last_delivered_ = 0;

    PolicerDetector policer_;
    Mode mode_ = Mode::startup;
    Repair repair_ = Repair::none;
    std::uint8_t phase_ = 0;
    std::uint8_t rounds_without_growth_ = 0;
    bool has_filled_pipe_ = false;
    bool probe_rtt_round_is_done_ = false;
};

}  // namespace fmsim::models
