#include "scenarios/results/ranking.h"

#include <algorithm>
#include <bit>

namespace fmsim::scenarios {
namespace {

constexpr std::size_t values_per_extent = 1 << 13;
/// More values than this are first narrowed down by a histogram.
constexpr std::size_t most_selected_at_once = 1 << 14;
constexpr int histogram_bits = 14;

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

std::uint64_t key_of(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    return bits & sign_bit ? ~bits : bits | sign_bit;
}

double value_of(std::uint64_t key) { return std::bit_cast<double>(key & sign_bit ? key ^ sign_bit : ~key); }

/// The index of the value at a share, among `count` in order.
std::size_t nearest_rank(std::size_t count, Share share) {
    return std::max<std::size_t>(1, (count * share + 9999) / 10'000) - 1;
}

/// Puts the values at `ranks`, which ascend, where sorting would, in a fraction of its time.
void place_ranks(std::vector<double>& values, std::span<const std::size_t> ranks, std::size_t begin, std::size_t end) {
    if (ranks.empty()) return;
    const std::size_t middle = ranks.size() / 2;
    const std::size_t rank = ranks[middle];
    std::nth_element(values.begin() + begin, values.begin() + rank, values.begin() + end);
    place_ranks(values, ranks.first(middle), begin, rank);
    place_ranks(values, ranks.subspan(middle + 1), rank + 1, end);
}

}  // namespace

void Ranking::add(double value) {
    latest_.push_back(value);
    ++finished_;
    least_key_ = std::min(least_key_, key_of(value));
    greatest_key_ = std::max(greatest_key_, key_of(value));
    if (latest_.size() == values_per_extent) put_aside();
}

void Ranking::add(const Ranking& other) {
    if (other.finished_ > 0) {
        put_aside();
        earlier_.insert(earlier_.end(), other.earlier_.begin(), other.earlier_.end());
        latest_ = other.latest_;
    }
    finished_ += other.finished_;
    unfinished_ += other.unfinished_;
    least_key_ = std::min(least_key_, other.least_key_);
    greatest_key_ = std::max(greatest_key_, other.greatest_key_);
}

void Ranking::put_aside() {
    if (!latest_.empty()) earlier_.push_back(scratch_->append(std::as_bytes(std::span(latest_))));
    latest_.clear();
}

void Ranking::for_each(auto visit) const {
    std::vector<double> values;
    for (const Scratch::Extent extent : earlier_) {
        values.resize(extent.bytes / sizeof(double));
        scratch_->read(extent.at, std::as_writable_bytes(std::span(values)));
        for (const double value : values) visit(value);
    }
    for (const double value : latest_) visit(value);
}

double Ranking::mean() const {
    if (finished_ == 0) return no_figure;
    double sum = 0;
    for_each([&](double value) { sum += value; });
    return sum / static_cast<double>(finished_);
}

std::vector<double> Ranking::percentiles(std::span<const Share> shares) const {
    const std::size_t count = finished_ + unfinished_;
    std::vector<std::size_t> ranks;
    for (const Share share : shares) {
        const std::size_t rank = nearest_rank(count, share);
        if (rank < finished_ && (ranks.empty() || ranks.back() != rank)) ranks.push_back(rank);
    }
    const std::vector<double> values = values_at(ranks);
    std::vector<double> found;
    for (const Share share : shares) {
        const std::size_t place = std::ranges::lower_bound(ranks, nearest_rank(count, share)) - ranks.begin();
        found.push_back(place < values.size() ? values[place] : count > 0 ? among_unfinished : no_figure);
    }
    return found;
}

std::vector<double> Ranking::values_at(std::span<const std::size_t> ranks) const {
    if (ranks.empty() || least_key_ == greatest_key_) return std::vector(ranks.size(), value_of(least_key_));
    if (finished_ > most_selected_at_once) return narrow_down(ranks);
    std::vector<double> values, found;
    for_each([&](double value) { values.push_back(value); });
    place_ranks(values, ranks, 0, values.size());
    for (const std::size_t rank : ranks) found.push_back(values[rank]);
    return found;
}

/// One pass counts the values by bin, and another sets apart those of the bins in which the ranks fall. A bin spans
/// `histogram_bits` fewer bits than the whole, which bounds the depth.
std::vector<double> Ranking::narrow_down(std::span<const std::size_t> ranks) const {
    const int shift = std::max(0, static_cast<int>(std::bit_width(greatest_key_ - least_key_)) - histogram_bits);
    const auto bin_of = [least = least_key_, shift](double value) { return (key_of(value) - least) >> shift; };
    std::vector<std::size_t> counts(std::size_t{1} << histogram_bits);
    for_each([&](double value) { ++counts[bin_of(value)]; });

    struct Part {
        Ranking values;
        std::vector<std::size_t> ranks;
    };
    std::vector<Part> parts;
    parts.reserve(ranks.size());
    std::vector<Part*> part_of(counts.size());
    std::size_t bin = 0, before = 0;
    for (const std::size_t rank : ranks) {
        while (rank >= before + counts[bin]) before += counts[bin++];
        if (!part_of[bin]) part_of[bin] = &parts.emplace_back(Part{Ranking(*scratch_)});
        part_of[bin]->ranks.push_back(rank - before);
    }
    for_each([&](double value) {
        if (Part* part = part_of[bin_of(value)]) part->values.add(value);
    });
    std::vector<double> found;
    for (const Part& part : parts) std::ranges::copy(part.values.values_at(part.ranks), std::back_inserter(found));
    return found;
}

}  // namespace fmsim::scenarios
