#pragma once

#include <fmsim/models/connection.h>

#include <bit>
#include <vector>

#include "models/transport/tcp/scoreboard.h"

namespace fmsim::models {

/// When each outstanding packet was last sent: a ring that grows with the window.
class SendTimes {
public:
    Time operator[](std::uint64_t number) const { return ring_[number & (ring_.size() - 1)]; }

    /// `acked` is the lowest number that is still needed.
    void set(std::uint64_t number, Time at, std::uint64_t acked) {
        if (number - acked >= ring_.size()) [[unlikely]]
            grow(acked);
        ring_[number & (ring_.size() - 1)] = at;
    }

    bool holds(std::uint64_t packets) const { return packets <= ring_.size(); }

    void fields(Fields& field) {
        field("send_times", ring_);
        field.require(ring_.empty() || std::has_single_bit(ring_.size()));
        field.require(std::ranges::all_of(ring_, [](Time at) { return at >= Time{} && at <= sim::max_time; }));
    }

private:
    void grow(std::uint64_t acked) {
        std::vector<Time> larger(std::max<std::size_t>(16, 2 * ring_.size()));
        for (std::uint64_t number = acked; number < acked + ring_.size(); ++number)
            larger[number & (larger.size() - 1)] = (*this)[number];
        ring_ = std::move(larger);
    }

    std::vector<Time> ring_;
};

/// RFC 8985, section 6: a packet is lost once one that was sent later has arrived, and it has had time to follow.
/// First copies leave in the order of their numbers and resent ones are listed in theirs, so no acknowledgement has to
/// look past the oldest of each.
class Rack {
public:
    /// When a packet that is overdue will count as lost.
    Time timer() const { return timer_; }

    void on_send(const Source& source, const Packet& packet) {
        sent_at_.set(packet.sequence, packet.sent_at, source.acked());
        if (packet.has(flag::retransmitted)) resends_.push_back({packet.sequence, packet.sent_at});
    }

    /// Steps 1 to 3, for an acknowledgement that tells of new arrivals. It repeats when its packet was sent. Neither a
    /// hole nor a later packet lies between that one and `end`. `highest` is the end of all that has arrived.
    void on_arrival(const Packet& ack, Time now, std::uint64_t end, std::uint64_t highest) {
        rtt_ = now - ack.sent_at;
        min_rtt_ = std::min(min_rtt_, rtt_);
        if (std::pair(ack.sent_at, end) > std::pair(newest_sent_at_, newest_end_)) {
            newest_sent_at_ = ack.sent_at;
            newest_end_ = end;
        }
        has_seen_reordering_ |= highest == highest_ && !ack.has(flag::retransmitted);
        highest_ = highest;
    }

    /// Step 4: a needless retransmission widens the reordering window, once in a round trip, for 16 recoveries.
    void on_duplicate(const Source& source) {
        if (source.acked() < widened_until_) return;
        widened_until_ = source.sent();
        quarters_ = std::min(quarters_ + 1, most_quarters);
        recoveries_left_ = 16;
    }
    void on_recovered() {
        if (recoveries_left_ > 0 && --recoveries_left_ == 0) quarters_ = 1;
    }

    /// Step 5. Returns whether it has found a loss.
    bool detect_losses(Scoreboard& board, const Source& source, Time smoothed_rtt, bool is_repairing) {
        timer_ = sim::never;
        const auto is_lost = [&](std::uint64_t number) {
            const Time at = sent_at_[number];
            if (std::pair(at, number) >= std::pair(newest_sent_at_, newest_end_)) return false;
            const Time due = at + rtt_ + reordering_window(board, smoothed_rtt, is_repairing);
            if (due > source.now()) timer_ = std::min(timer_, due);
            return due <= source.now();
        };
        bool found = false;
        for (std::uint64_t hole = board.next_hole(); hole < source.sent() && is_lost(hole); hole = board.next_hole()) {
            board.declare_lost_below(hole + 1);
            found = true;
        }
        for (; oldest_resend_ < resends_.size(); ++oldest_resend_) {
            const auto [number, at] = resends_[oldest_resend_];
            if (!board.is_resent(number) || sent_at_[number] != at) continue;
            if (!is_lost(number)) break;
            board.declare_lost_again(number);
            found = true;
        }
        if (2 * oldest_resend_ > resends_.size())
            resends_.erase(resends_.begin(), resends_.begin() + std::exchange(oldest_resend_, 0));
        return found;
    }

    /// After a timeout, which takes all for lost.
    void forget_resends() {
        resends_.clear();
        oldest_resend_ = 0;
        timer_ = sim::never;
    }

    bool is_of(const Source& source) const { return sent_at_.holds(source.sent() - source.acked()); }

    void fields(Fields& field) {
        field("sent_at", sent_at_);
        field("resends", resends_);
        field("oldest_resend", oldest_resend_);
        field.time("newest_sent_at", newest_sent_at_);
        field("newest_end", newest_end_);
        field("highest", highest_);
        field.time("rack_rtt", rtt_);
        field.time("rack_min_rtt", min_rtt_);
        field.time("rack_timer", timer_);
        field("widened_until", widened_until_);
        field("quarters", quarters_);
        field("recoveries_left", recoveries_left_);
        field("has_seen_reordering", has_seen_reordering_);
        field.require(oldest_resend_ <= resends_.size() && rtt_ <= sim::max_time / 2 && quarters_ > 0);
    }

private:
    struct Resend {
        std::uint64_t number;
        Time at;
    };
    static constexpr std::uint32_t most_quarters = 255;

    Time reordering_window(const Scoreboard& board, Time smoothed_rtt, bool is_repairing) const {
        if (!has_seen_reordering_ && (is_repairing || board.sacked().size() >= Scoreboard::duplicate_threshold))
            return {};
        return std::min(min_rtt_ / 4, smoothed_rtt / quarters_) * quarters_;
    }

    SendTimes sent_at_;
    std::vector<Resend> resends_;
    std::uint32_t oldest_resend_ = 0;
    /// RACK.xmit_ts, RACK.end_seq and RACK.fack.
    Time newest_sent_at_{};
    std::uint64_t newest_end_ = 0;
    std::uint64_t highest_ = 0;
    Time rtt_{};
    Time min_rtt_ = sim::never;
    Time timer_ = sim::never;
    std::uint64_t widened_until_ = 0;
    /// The reordering window, in quarters of the least round trip.
    std::uint32_t quarters_ = 1;
    std::uint32_t recoveries_left_ = 0;
    bool has_seen_reordering_ = false;
};

}  // namespace fmsim::models
