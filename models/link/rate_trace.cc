#include "models/link/rate_trace.h"

#include <algorithm>
#include <stdexcept>

namespace fmsim::models {
namespace {

sim::Uint128 wide(Time time) { return static_cast<std::uint64_t>(time.count()); }
BitRate rate_of(sim::Uint128 picobits, Time time) { return {static_cast<std::uint64_t>(picobits / wide(time))}; }

}  // namespace

RateTrace::RateTrace(const std::vector<Step>& steps, Time period) : period_(period) {
    if (steps.empty() || steps.front().at != Time{} || steps.back().at >= period)
        throw std::invalid_argument("a trace must begin at 0, and end within its period");
    const auto followed_at = [](const Piece& piece, Time at, BitRate rate) {
        if (at <= piece.at) throw std::invalid_argument("a trace's times must rise");
        const Time length = at - piece.at;
        return Piece{piece.picobits_before + wide(length) * piece.rate.bits_per_second, at, rate,
                     piece.outage_before + (piece.rate == BitRate{} ? length : Time{})};
    };
    pieces_.reserve(steps.size());
    for (const auto& [at, rate] : steps) {
        pieces_.push_back(pieces_.empty() ? Piece{0, at, rate, {}} : followed_at(pieces_.back(), at, rate));
        peak_.bits_per_second = std::max(peak_.bits_per_second, rate.bits_per_second);
    }
    if (peak_ == BitRate{}) throw std::invalid_argument("a trace needs a rate above 0");
    highest_ = peak_;

    const Piece end = period == sim::never ? pieces_.back() : followed_at(pieces_.back(), period, {});
    picobits_per_period_ = end.picobits_before;
    outage_per_period_ = end.outage_before;
    mean_ = end.picobits_before == 0 ? end.rate : rate_of(end.picobits_before, end.at);
    mean_.bits_per_second = std::max<std::uint64_t>(mean_.bits_per_second, 1);

    index_width_ = pieces_.back().at / std::ssize(pieces_) + Time{1};
    std::uint32_t piece = 0;
    for (Time time{}; index_.empty() || index_.back() + 1 < pieces_.size(); time += index_width_) {
        while (piece + 1 < pieces_.size() && pieces_[piece + 1].at <= time) ++piece;
        index_.push_back(piece);
    }
}

RateTrace RateTrace::of_opportunities(const std::vector<Opportunity>& opportunities, Time grain) {
    if (opportunities.empty()) throw std::invalid_argument("a trace needs an opportunity");
    std::vector<Step> steps{{}};
    sim::Uint128 most = 0;
    for (const auto& [at, bytes] : opportunities) {
        const sim::Uint128 picobits = sim::Uint128{bytes} * picobits_per_byte;
        steps.insert(steps.end(), {{at - opportunity_width, rate_of(picobits, opportunity_width)}, {at, {}}});
        most = std::max(most, picobits);
    }
    steps.pop_back();
    RateTrace trace(steps, opportunities.back().at);
    trace.grain_ = grain;
    trace.highest_ = rate_of(most, grain);
    return trace;
}

std::size_t RateTrace::piece_at(Time time) const {
    const auto entry = static_cast<std::size_t>(time / index_width_);
    if (entry + 1 >= index_.size()) return pieces_.size() - 1;
    const auto first = pieces_.begin() + index_[entry], last = pieces_.begin() + index_[entry + 1];
    return std::ranges::upper_bound(first + 1, last + 1, time, {}, &Piece::at) - pieces_.begin() - 1;
}

sim::Uint128 RateTrace::picobits_until(Time time) const {
    const Time within = time % period_;
    const Piece& piece = pieces_[piece_at(within)];
    return static_cast<std::uint64_t>(time / period_) * picobits_per_period_ + piece.picobits_before +
           wide(within - piece.at) * piece.rate.bits_per_second;
}

Time RateTrace::time_of(sim::Uint128 picobits, Time from) const {
    const sim::Uint128 periods = period_ == sim::never ? 0 : (picobits - 1) / picobits_per_period_;
    if (periods > static_cast<std::uint64_t>(sim::max_time / period_)) return sim::max_time + Time{1};
    picobits -= periods * picobits_per_period_;
    // The piece is seldom far ahead, so the search widens from the present one.
    std::size_t first = periods == static_cast<std::uint64_t>(from / period_) ? piece_at(from % period_) : 0;
    std::size_t stride = 1;
    for (; first + stride < pieces_.size() && pieces_[first + stride].picobits_before < picobits; stride *= 2)
        first += stride;
    const auto near = std::span(pieces_).subspan(first, std::min(stride, pieces_.size() - first));
    const Piece& piece = *std::prev(std::ranges::lower_bound(near, picobits, {}, &Piece::picobits_before));
    const std::uint64_t rate = piece.rate.bits_per_second;
    if (rate == 0) return sim::never;
    return clamped_time(periods * wide(period_) + wide(piece.at) + (picobits - piece.picobits_before - 1) / rate + 1);
}

Time RateTrace::outage_until(Time time) const {
    if (grain_ != Time{}) return {};
    const Time within = time % period_;
    const Piece& piece = pieces_[piece_at(within)];
    return time / period_ * outage_per_period_ + piece.outage_before +
           (piece.rate == BitRate{} ? within - piece.at : Time{});
}

BitRate RateTrace::rate_at(Time time) const {
    if (grain_ == Time{}) return pieces_[piece_at(time % period_)].rate;
    const Time from = time - time % grain_;
    return rate_of(picobits_until(from + grain_) - picobits_until(from), grain_);
}

}  // namespace fmsim::models
