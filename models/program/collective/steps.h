#pragma once

#include <bit>

#include "models/program/collective/algorithm.h"

namespace fmsim::models {

/// The algorithms in which a host takes a step once it has all the data of those before: direct, pairwise, and halving
/// and doubling. Each host owns one block of the buffer. Scattering sends blocks to their owners, and gathering from
/// them.
class Steps {
public:
    Steps(const Shape& shape, Algorithm algorithm)
        : hosts_(shape.group.size()),
          bytes_(shape.bytes),
          scatters_(shape.kind != CollectiveKind::allgather),
          halves_(algorithm == Algorithm::halving_doubling),
          width_(algorithm == Algorithm::direct ? hosts_ - 1 : 1),
          steps_per_phase_(halves_ ? std::countr_zero(hosts_) : (hosts_ - 1) / width_),
          steps_(steps_per_phase_ * (shape.kind == CollectiveKind::allreduce ? 2 : 1)) {}

    std::uint64_t transfers() const { return steps_ * hosts_ * width_; }
    std::uint64_t connections() const { return steps_per_phase_ * hosts_ * width_; }
    Transfer transfer(std::uint64_t index) const {
        const std::uint64_t step = index / width_ / hosts_, from = index / width_ % hosts_;
        const std::uint64_t distance = distance_in(step, index % width_);
        const std::uint64_t to = halves_ ? from ^ distance : (from + distance) % hosts_;
        const std::uint64_t owner = is_scattering(step) ? to : from;
        const std::uint64_t bytes = halves_ ? bytes_of_parts(bytes_, hosts_, owner & ~(distance - 1), distance)
                                            : bytes_of_parts(bytes_, hosts_, owner);
        return {static_cast<Member>(from), static_cast<Member>(to), at_least_one(bytes), step == 0};
    }
    double total_bytes() const {
        if (!halves_) return static_cast<double>(steps_ * width_) * static_cast<double>(std::max(bytes_, hosts_));
        double bytes = 0;
        for (std::uint64_t index = 0; index < transfers(); ++index) bytes += static_cast<double>(transfer(index).bytes);
        return bytes;
    }
    static std::uint64_t chunk_bytes() { return slot_bytes; }
    std::uint64_t receives(Member) const { return steps_ * width_; }

    void note(ChannelProgress& progress, std::uint64_t index, const Arrival& arrival) const {
        const std::uint64_t order = index / width_ / hosts_ * width_ + index % width_;
        if (arrival.is_whole) progress.received.add({order, order + 1});
    }
    void advance(ChannelProgress& progress, Member member, auto post) const {
        for (std::uint64_t& step = progress.steps; step < steps_ && step * width_ <= progress.received.first_gap(0);
             ++step) {
            const std::uint64_t first = (step * hosts_ + member) * width_;
            for (std::uint64_t index = first; index < first + width_; ++index) post(index, transfer(index).bytes);
        }
    }
    Member awaited(const ChannelProgress& progress, Member member) const {
        const std::uint64_t order = progress.received.first_gap(0);
        const std::uint64_t distance = distance_in(order / width_, order % width_);
        return static_cast<Member>(halves_ ? member ^ distance : (member + hosts_ - distance) % hosts_);
    }

private:
    bool is_scattering(std::uint64_t step) const { return scatters_ && step < steps_per_phase_; }
    /// To the receiver of a host's transfer number `nth` in a step.
    std::uint64_t distance_in(std::uint64_t step, std::uint64_t nth) const {
        const std::uint64_t within = step % steps_per_phase_;
        if (!halves_) return 1 + within + nth;
        return is_scattering(step) ? hosts_ >> (within + 1) : std::uint64_t{1} << within;
    }

    std::uint64_t hosts_;
    std::uint64_t bytes_;
    bool scatters_;
    bool halves_;
    /// How many transfers a host sends, and receives, in a step.
    std::uint64_t width_;
    std::uint64_t steps_per_phase_;
    std::uint64_t steps_;
};

}  // namespace fmsim::models
