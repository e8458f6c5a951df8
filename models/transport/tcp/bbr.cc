// Section numbers are those of draft-cardwell-iccrg-bbr-congestion-control-00.
#include "models/transport/tcp/bbr.h"

#include <utility>

#include "models/transport/tcp/pacing.h"

namespace fmsim::models {
namespace {

using namespace std::chrono_literals;

/// 2 / ln 2, the least that doubles the rate in each round.
constexpr double high_gain = 2.885;
constexpr std::array<double, 8> cycle_gains{1.25, 0.75, 1, 1, 1, 1, 1, 1};
constexpr double pacing_margin = 0.99;
constexpr double least_window_packets = 4;
constexpr Time min_rtt_lifetime = 10s;
constexpr Time probe_rtt_duration = 200ms;
constexpr std::uint64_t aggregation_rounds = 5;
constexpr Time most_aggregation = 100ms;

double bytes_at(double bits_per_second, Time time) { return bits_per_second / 8 * in_seconds(time); }

}  // namespace

void PolicerDetector::begin_span(Time now, std::uint64_t delivered) {
    span_began_ = now;
    delivered_before_ = delivered;
    lost_bytes_ = 0;
    rounds_ = 0;
}

void PolicerDetector::sample(Time now, std::uint64_t delivered, double lost_bytes, bool begins_round,
                             bool is_app_limited) {
    constexpr std::uint32_t least_rounds = 4, most_rounds = 16;
    // Spans begin and end with a loss, when the bucket is empty.
    if (span_began_ == sim::never) {
        if (lost_bytes > 0) begin_span(now, delivered);
        return;
    }
    lost_bytes_ += lost_bytes;
    rounds_ += begins_round;
    if (is_app_limited || rounds_ > most_rounds) {
        *this = {};
        return;
    }
    const auto bytes = static_cast<double>(delivered - delivered_before_);
    if (rounds_ < least_rounds || lost_bytes == 0 || lost_bytes_ < 0.2 * bytes || now - span_began_ < 1ms) return;
    const double rate = 8 * bytes / in_seconds(now - span_began_);
    is_policed_ = rate_ > 0 && std::abs(rate - rate_) <= rate_ / 8;
    rate_ = is_policed_ ? (rate + rate_) / 2 : rate;
    begin_span(now, delivered);
}

bool PolicerDetector::expires() {
    constexpr std::uint32_t policed_rounds = 48;
    if (++rounds_ < policed_rounds) return false;
    *this = {};
    return true;
}

double Bbr::max_bandwidth() const { return std::ranges::max(rates_); }
double Bbr::bandwidth() const { return policer_.rate() > 0 ? policer_.rate() : max_bandwidth(); }
double Bbr::bdp(double gain) const {
    return min_rtt_ == sim::never ? first_window_ : gain * bytes_at(bandwidth(), min_rtt_);
}

double Bbr::pacing_gain() const {
    if (mode_ == Mode::startup) return high_gain;
    if (mode_ == Mode::drain) return 1 / high_gain;
    return mode_ == Mode::probe_bandwidth && policer_.rate() == 0 ? cycle_gains[phase_] : 1;
}

/// Section 4.2.3.2, with room for three bursts. An even number of packets leaves none to a delayed acknowledgement, and
/// two more let a small window probe.
double Bbr::window_for(const Connection& connection, double bytes) const {
    const double packets = std::ceil(bytes / connection.payload_bytes) + 3 * burst_packets(connection);
    const bool probes = mode_ == Mode::probe_bandwidth && phase_ == 0;
    return (2 * std::ceil(packets / 2) + (probes ? 2 : 0)) * connection.payload_bytes;
}

void Bbr::on_start(Connection& connection, Context& context) {
    first_window_ = connection.window;
    min_rtt_at_ = bunch_began_ = context.now();
    if (connection.smoothed_rtt != Time{}) min_rtt_ = connection.smoothed_rtt;
    const Time rtt = min_rtt_ == sim::never ? 1ms : min_rtt_;
    connection.pacing_rate = wire_rate(connection, pacing_margin * high_gain * 8 * connection.window / in_seconds(rtt));
}

void Bbr::on_ack(Connection& connection, const Ack& ack, Context& context) {
    const News news = take_news(connection, ack);
    update_bandwidth(ack, news, context);
    update_aggregation(connection, news, context.now());
    update_cycle(connection, ack, news, context.now());
    check_full_pipe(ack, news);
    if (mode_ == Mode::drain && static_cast<double>(ack.bytes_in_flight) <= window_for(connection, bdp(1)))
        enter_probe_bandwidth(context);
    update_min_rtt(connection, ack, news, context);
    set_pacing_rate(connection);
    set_window(connection, news);
    idle_time_ = connection.idle_time;
}

Bbr::News Bbr::take_news(const Connection& connection, const Ack& ack) {
    const RateSample& sample = ack.delivery;
    const std::uint64_t before = delivered_;
    delivered_ = std::max({delivered_, connection.acked_bytes, sample.prior_delivered_bytes + sample.delivered_bytes});
    News news{static_cast<double>(delivered_ - before), static_cast<double>(ack.newly_lost_bytes)};
    in_flight_ = static_cast<double>(ack.bytes_in_flight);
    last_delivered_ = news.delivered;
    if (sample.interval == Time{}) return news;

    // Section 4.1.1.3.
    news.begins_round = sample.prior_delivered_bytes >= round_end_;
    if (news.begins_round) {
        round_end_ = delivered_;
        ++rounds_;
        if (repair_ == Repair::conserving) repair_ = Repair::fast_recovery;
    }
    return news;
}

/// Section 4.1.1.5.
void Bbr::update_bandwidth(const Ack& ack, const News& news, Context& context) {
    const RateSample& sample = ack.delivery;
    if (sample.interval == Time{}) return;
    const bool is_app_limited = sample.is_app_limited || sample.prior_delivered_bytes < held_back_until_;
    if (policer_.rate() == 0) {
        policer_.sample(context.now(), delivered_, news.lost, news.begins_round, is_app_limited);
    } else if (mode_ == Mode::probe_bandwidth && news.begins_round && policer_.expires()) {
        enter_probe_bandwidth(context);
    }
    const double rate = sample.bits_per_second();
    if (is_app_limited && rate < max_bandwidth()) return;
    // Old rates leave only when a new one comes, so a sender that is short of data keeps its estimate.
    for (std::uint64_t age = 0; age < std::min<std::uint64_t>(rounds_ - rated_round_, filter_rounds); ++age)
        rates_[(rounds_ - age) % filter_rounds] = 0;
    rated_round_ = rounds_;
    double& highest = rates_[rounds_ % filter_rounds];
    highest = std::max(highest, rate);
}

void Bbr::update_aggregation(const Connection& connection, const News& news, Time now) {
    if (news.delivered == 0) return;
    double& extra = extra_acked_[rounds_ / aggregation_rounds % 2];
    if (news.begins_round && rounds_ % aggregation_rounds == 0) extra = 0;
    double expected = bytes_at(bandwidth(), now - bunch_began_);
    if (bunch_bytes_ <= expected) {
        bunch_began_ = now;
        bunch_bytes_ = expected = 0;
    }
    bunch_bytes_ += news.delivered;
    extra = std::max(extra, std::min(bunch_bytes_ - expected, connection.window));
}

/// Section 4.3.4.3.
void Bbr::update_cycle(const Connection& connection, const Ack& ack, const News& news, Time now) {
    if (mode_ != Mode::probe_bandwidth) return;
    const double gain = pacing_gain();
    const double prior_in_flight = static_cast<double>(ack.bytes_in_flight) + news.delivered + news.lost;
    bool is_over = now - phase_began_ > min_rtt_;
    if (gain > 1) is_over &= news.lost > 0 || prior_in_flight >= window_for(connection, bdp(gain));
    if (gain < 1) is_over |= prior_in_flight <= window_for(connection, bdp(1));
    if (!is_over) return;
    phase_ = static_cast<std::uint8_t>((phase_ + 1) % cycle_gains.size());
    phase_began_ = now;
}

/// Any phase but the one that drains.
void Bbr::enter_probe_bandwidth(Context& context) {
    mode_ = Mode::probe_bandwidth;
    phase_ = static_cast<std::uint8_t>((2 + context.random().below(cycle_gains.size() - 1)) % cycle_gains.size());
    phase_began_ = context.now();
}

/// Section 4.3.2.2.
void Bbr::check_full_pipe(const Ack& ack, const News& news) {
    const bool is_app_limited = ack.delivery.is_app_limited || ack.delivery.prior_delivered_bytes < held_back_until_;
    if (has_filled_pipe_ || !news.begins_round || is_app_limited) return;
    if (max_bandwidth() >= 1.25 * full_bandwidth_) {
        full_bandwidth_ = max_bandwidth();
        rounds_without_growth_ = 0;
        return;
    }
    has_filled_pipe_ = ++rounds_without_growth_ >= 3;
    if (has_filled_pipe_ && mode_ == Mode::startup) mode_ = Mode::drain;
}

/// Sections 4.1.2.3 and 4.3.5.
void Bbr::update_min_rtt(Connection& connection, const Ack& ack, const News& news, Context& context) {
    const Time now = context.now();
    const bool has_expired = now - min_rtt_at_ > min_rtt_lifetime;
    if (ack.rtt < min_rtt_ || has_expired) {
        min_rtt_ = ack.rtt;
        min_rtt_at_ = now;
    }
    // A pause has drained the queue already.
    if (has_expired && mode_ != Mode::probe_rtt && connection.idle_time == idle_time_) {
        save_window(connection);
        mode_ = Mode::probe_rtt;
        probe_rtt_ends_ = sim::never;
    }
    if (mode_ != Mode::probe_rtt) return;
    held_back_until_ = delivered_ + ack.bytes_in_flight;
    if (probe_rtt_ends_ == sim::never) {
        if (in_flight_ > least_window_packets * connection.payload_bytes) return;
        probe_rtt_ends_ = now + probe_rtt_duration;
        probe_rtt_round_is_done_ = false;
        round_end_ = delivered_;
        return;
    }
    probe_rtt_round_is_done_ |= news.begins_round;
    if (!probe_rtt_round_is_done_ || now <= probe_rtt_ends_) return;
    min_rtt_at_ = now;
    connection.window = std::max(connection.window, prior_window_);
    mode_ = Mode::startup;
    if (has_filled_pipe_) enter_probe_bandwidth(context);
}

/// Section 4.2.1.
void Bbr::set_pacing_rate(Connection& connection) const {
    const double rate = wire_rate(connection, pacing_margin * pacing_gain() * bandwidth());
    if (rate > 0 && (has_filled_pipe_ || rate > connection.pacing_rate)) connection.pacing_rate = rate;
}

/// Sections 4.2.3.4 to 4.2.3.6.
void Bbr::set_window(Connection& connection, const News& news) {
    const double payload = connection.payload_bytes, least = least_window_packets * payload;
    double& window = connection.window;
    window = std::max(window - news.lost, payload);
    const bool is_repaired =
        connection.acked_bytes >= repair_end_ || (repair_ != Repair::after_timeout && !connection.recovering);
    if (repair_ != Repair::none && is_repaired) {
        repair_ = Repair::none;
        window = std::max(window, prior_window_);
    }
    if (repair_ == Repair::conserving) {
        window = std::max(window, in_flight_ + news.delivered);
    } else if (has_filled_pipe_) {
        const double extra = std::min(std::ranges::max(extra_acked_), bytes_at(bandwidth(), most_aggregation));
        const double target = window_for(connection, bdp(mode_ == Mode::drain ? high_gain : 2) + extra);
        window = std::max(std::min(window + news.delivered, target), least);
    } else {
        if (window < window_for(connection, bdp(high_gain)) || static_cast<double>(delivered_) < first_window_)
            window += news.delivered;
        window = std::max(window, least);
    }
    if (mode_ == Mode::probe_rtt) window = std::min(window, least);
}

void Bbr::save_window(const Connection& connection) {
    const bool is_reduced = repair_ != Repair::none || mode_ == Mode::probe_rtt;
    prior_window_ = std::max(connection.window, is_reduced ? prior_window_ : 0);
}

void Bbr::on_loss(Connection& connection, Context&) {
    save_window(connection);
    repair_ = Repair::conserving;
    repair_end_ = connection.sent_bytes;
    round_end_ = delivered_;
    connection.window = in_flight_ + std::max<double>(last_delivered_, connection.payload_bytes);
}

void Bbr::on_timeout(Connection& connection, Context&) {
    save_window(connection);
    repair_ = Repair::after_timeout;
    repair_end_ = connection.sent_bytes;
    full_bandwidth_ = 0;
}

void PolicerDetector::fields(Fields& field) {
    field.time("span_began", span_began_);
    field("delivered_before", delivered_before_);
    field("lost_bytes", lost_bytes_);
    field("policed_rate", rate_);
    field("span_rounds", rounds_);
    field("is_policed", is_policed_);
}

void Bbr::fields(Fields& field) {
    field("rates", rates_);
    field("rounds", rounds_);
    field("rated_round", rated_round_);
    field("delivered", delivered_);
    field("round_end", round_end_);
    field("held_back_until", held_back_until_);
    field.time("min_rtt", min_rtt_);
    field.time("min_rtt_at", min_rtt_at_);
    field.time("probe_rtt_ends", probe_rtt_ends_);
    field.time("phase_began", phase_began_);
    field("idle_time", idle_time_);
    field("extra_acked", extra_acked_);
    field.time("bunch_began", bunch_began_);
    field("bunch_bytes", bunch_bytes_);
    field("full_bandwidth", full_bandwidth_);
    field("first_window", first_window_);
    field("prior_window", prior_window_);
    field("repair_end", repair_end_);
    field("in_flight", in_flight_);
    field("last_delivered", last_delivered_);
    field("policer", policer_);
    field("mode", mode_);
    field("repair", repair_);
    field("phase", phase_);
    field("rounds_without_growth", rounds_without_growth_);
    field("has_filled_pipe", has_filled_pipe_);
    field("probe_rtt_round_is_done", probe_rtt_round_is_done_);
    field.require(mode_ <= Mode::probe_rtt && repair_ <= Repair::after_timeout && phase_ < cycle_gains.size());
}

}  // namespace fmsim::models
