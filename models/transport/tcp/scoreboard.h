#pragma once

#include <fmsim/models/range_set.h>

#include <algorithm>
#include <cstdint>

namespace fmsim::models {

/// What a TCP sender knows of its outstanding packets: RFC 6675, sections 3 and 4, with every count kept up to date
/// so that no acknowledgement has to walk the window. Without SACK, each duplicate stands for one packet received.
class Scoreboard {
public:
    static constexpr std::uint64_t duplicate_threshold = 3;

    /// Of the packets below `sent`, those believed to be in the network.
    std::uint64_t pipe(std::uint64_t sent) const {
        const std::uint64_t outstanding = sent - acked_ - sacked_.size() - to_resend_;
        return outstanding - std::min(outstanding, duplicates_);
    }
    const RangeSet& sacked() const { return sacked_; }
    bool first_is_lost() const { return lost_below_ > acked_; }
    bool first_is_resent() const { return resend_from_ > acked_; }
    bool has_resend() const { return to_resend_ > 0; }
    std::uint64_t take_resend() {
        --to_resend_;
        resend_from_ = sacked_.first_gap(resend_from_) + 1;
        return resend_from_ - 1;
    }

    void acknowledge(std::uint64_t below) {
        if (to_resend_) to_resend_ -= sacked_.gaps_in({resend_from_, std::min(below, lost_below_)});
        if (!sacked_.empty()) sacked_.drop_below(below);
        duplicates_ -= std::min(duplicates_, below - acked_ - 1);
        acked_ = below;
        resend_from_ = std::max(resend_from_, below);
        lost_below_ = std::max(lost_below_, below);
    }

    void sack(Range range) {
        range.first = std::max(range.first, acked_);
        if (range.first >= range.end) return;
        to_resend_ -= sacked_.gaps_in({std::max(range.first, resend_from_), std::min(range.end, lost_below_)});
        sacked_.add(range);
        // IsLost: a packet is lost once enough later ones have arrived.
        if (const auto arrived = sacked_.lowest_of_top(duplicate_threshold)) declare_lost_below(*arrived);
    }

    /// Returns how many there have been.
    std::uint64_t count_duplicate() { return ++duplicates_; }
    void forget_duplicates() { duplicates_ = 0; }

    void declare_lost_below(std::uint64_t end) {
        to_resend_ += sacked_.gaps_in({lost_below_, end});
        lost_below_ = std::max(lost_below_, end);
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
        lost_below_ = resend_from_ = acked_;
        to_resend_ = duplicates_ = 0;
        declare_lost_below(sent);
    }

    /// Whether this can be the scoreboard of a sender that has come so far.
    bool is_of(std::uint64_t acked, std::uint64_t sent) const {
        return acked_ == acked && acked <= resend_from_ && resend_from_ <= lost_below_ && lost_below_ <= sent &&
               sacked_.gaps_in({acked, sent}) + sacked_.size() == sent - acked &&
               sacked_.gaps_in({resend_from_, lost_below_}) == to_resend_;
    }

    void fields(Fields& field) {
        field("board_acked", acked_);
        field("lost_below", lost_below_);
        field("resend_from", resend_from_);
        field("to_resend", to_resend_);
        field("duplicates", duplicates_);
        field("sacked", sacked_);
    }

private:
    std::uint64_t acked_ = 0;
    /// Every gap below `lost_below_` is lost. Those below `resend_from_` have been resent; `to_resend_` counts the
    /// rest.
    std::uint64_t lost_below_ = 0;
    std::uint64_t resend_from_ = 0;
    std::uint64_t to_resend_ = 0;
    std::uint64_t duplicates_ = 0;
    RangeSet sacked_;
};

}  // namespace fmsim::models
