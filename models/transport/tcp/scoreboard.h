#pragma once

#include <fmsim/models/range_set.h>

#include <algorithm>
#include <cstdint>
#include <set>

namespace fmsim::models {

/// What a TCP sender knows of its outstanding packets: RFC 6675, sections 3 and 4, with every count kept up to date
/// so that no acknowledgement has to walk the window. Without SACK, each duplicate stands for one packet received.
class Scoreboard {
public:
    static constexpr std::uint64_t duplicate_threshold = 3;

    /// Of the packets below `sent`, those believed to be in the network.
    std::uint64_t pipe(std::uint64_t sent) const {
        const std::uint64_t outstanding = sent - acked_ - sacked_.size() - to_resend_ - lost_again_.size();
        return outstanding - std::min(outstanding, duplicates_);
    }
    const RangeSet& sacked() const { return sacked_; }
    /// How often a packet has been taken for lost.
    std::uint64_t losses() const { return losses_; }
    bool first_is_lost() const { return lost_below_ > acked_; }
    bool first_is_resent() const { return resend_from_ > acked_; }
    /// Whether the packet has been resent, and is still missing.
    bool is_resent(std::uint64_t number) const {
        return number >= acked_ && number < resend_from_ && !sacked_.contains(number);
    }
    /// The first packet that has neither arrived nor been taken for lost.
    std::uint64_t next_hole() const { return sacked_.empty() ? lost_below_ : sacked_.first_gap(lost_below_); }
    /// One past the highest packet that has arrived.
    std::uint64_t arrived_end() const { return sacked_.empty() ? acked_ : sacked_.lowest_of_top(1).value_or(0) + 1; }
    bool has_resend() const { return to_resend_ > 0 || !lost_again_.empty(); }
    std::uint64_t take_resend() {
        if (!lost_again_.empty()) [[unlikely]] {
            const std::uint64_t number = *lost_again_.begin();
            lost_again_.erase(lost_again_.begin());
            return number;
        }
        --to_resend_;
        resend_from_ = sacked_.first_gap(resend_from_) + 1;
        return resend_from_ - 1;
    }

    void acknowledge(std::uint64_t below) {
        if (to_resend_) to_resend_ -= sacked_.gaps_in({resend_from_, std::min(below, lost_below_)});
        if (!sacked_.empty()) sacked_.drop_below(below);
        forget_lost_again({0, below});
        duplicates_ -= std::min(duplicates_, below - acked_ - 1);
        acked_ = below;
        resend_from_ = std::max(resend_from_, below);
        lost_below_ = std::max(lost_below_, below);
    }

    /// Returns whether any of it lies above what is acknowledged.
    bool sack(Range range) {
        range.first = std::max(range.first, acked_);
        if (range.first >= range.end) return false;
        to_resend_ -= sacked_.gaps_in({std::max(range.first, resend_from_), std::min(range.end, lost_below_)});
        sacked_.add(range);
        forget_lost_again(range);
        return true;
    }

    /// IsLost: a packet is lost once enough later ones have arrived.
    void apply_duplicate_threshold() {
        if (const auto arrived = sacked_.lowest_of_top(duplicate_threshold)) declare_lost_below(*arrived);
    }

    /// Returns how many there have been.
    std::uint64_t count_duplicate() { return ++duplicates_; }
    void forget_duplicates() { duplicates_ = 0; }

    void declare_lost_below(std::uint64_t end) {
        const std::uint64_t lost = sacked_.gaps_in({lost_below_, end});
        to_resend_ += lost;
        losses_ += lost;
        lost_below_ = std::max(lost_below_, end);
    }

    /// For a packet that is_resent.
    void declare_lost_again(std::uint64_t number) { losses_ += lost_again_.insert(number).second; }

    /// Takes all that is missing to be on its way.
    void forget_losses() {
        lost_below_ = resend_from_ = acked_;
        to_resend_ = 0;
        lost_again_.clear();
    }

    /// NextSeg's rule 3: with nothing else to send, a hole below any SACK is worth resending. Returns whether there is
    /// one.
    bool suspect_next_hole() {
        const std::uint64_t hole = sacked_.first_gap(lost_below_);
        if (!sacked_.at_or_above(hole)) return false;
        declare_lost_below(hole + 1);
        return true;
    }

    /// After a timeout. The receiver never discards what it has reported, so its SACKs still hold.
    void lose_all(std::uint64_t sent) {
        forget_losses();
        duplicates_ = 0;
        declare_lost_below(sent);
    }

    /// Whether this can be the scoreboard of a sender that has come so far.
    bool is_of(std::uint64_t acked, std::uint64_t sent) const {
        return acked_ == acked && acked <= resend_from_ && resend_from_ <= lost_below_ && lost_below_ <= sent &&
               sacked_.gaps_in({acked, sent}) + sacked_.size() == sent - acked &&
               sacked_.gaps_in({resend_from_, lost_below_}) == to_resend_ &&
               std::ranges::all_of(lost_again_, [this](std::uint64_t number) { return is_resent(number); });
    }

    void fields(Fields& field) {
        field("board_acked", acked_);
        field("lost_below", lost_below_);
        field("resend_from", resend_from_);
        field("to_resend", to_resend_);
        field("duplicates", duplicates_);
        field("losses", losses_);
        field("sacked", sacked_);
        field("lost_again", lost_again_);
    }

private:
    void forget_lost_again(Range arrived) {
        if (!lost_again_.empty()) [[unlikely]]
            lost_again_.erase(lost_again_.lower_bound(arrived.first), lost_again_.lower_bound(arrived.end));
    }

    std::uint64_t acked_ = 0;
    /// Every gap below `lost_below_` is lost. Those below `resend_from_` have been resent; `to_resend_` counts the
    /// rest.
    std::uint64_t lost_below_ = 0;
    std::uint64_t resend_from_ = 0;
    std::uint64_t to_resend_ = 0;
    std::uint64_t duplicates_ = 0;
    std::uint64_t losses_ = 0;
    RangeSet sacked_;
    /// Those whose resent copy is lost too, which only RACK can tell.
    std::set<std::uint64_t> lost_again_;
};

}  // namespace fmsim::models
