// The algorithms in which each host passes on to the next what comes from the one before.
#pragma once

#include "models/program/collective/algorithm.h"

namespace fmsim::models {

/// The buffer has a block for each host, and every step moves each block one host on.
class Ring {
public:
    explicit Ring(const Shape& shape)
        : order_(shape.group.ring(shape.channel)),
          hosts_(shape.group.size()),
          bytes_(shape.bytes),
          blocks_(shape.kind == CollectiveKind::sendrecv ? 1 : hosts_),
          steps_(shape.kind == CollectiveKind::sendrecv    ? 1
                 : shape.kind == CollectiveKind::allreduce ? 2 * (hosts_ - 1)
                                                           : hosts_ - 1),
          lag_(shape.kind == CollectiveKind::allgather ? 0 : 1) {}

    std::uint64_t transfers() const { return steps_ * hosts_; }
    std::uint64_t connections() const { return hosts_; }
    Transfer transfer(std::uint64_t index) const {
        const std::uint64_t step = index / hosts_, place = index % hosts_;
        return {order_.members[place], order_.members[(place + 1) % hosts_], bytes_of(step, place), step == 0};
    }
    double total_bytes() const {
        const std::uint64_t buffers = transfers() / blocks_;
        return static_cast<double>(buffers) * static_cast<double>(std::max(bytes_, blocks_));
    }
    /// NCCL sends a step as two slices, of at most two slots each.
    std::uint64_t chunk_bytes() const { return std::clamp(bytes_ / blocks_ / 2, least_chunk_bytes, 2 * slot_bytes); }
    std::uint64_t receives(Member) const { return steps_; }

    void note(ChannelProgress& progress, std::uint64_t index, const Arrival& arrival) const {
        progress.arrived_bytes.assign(!arrival.is_whole, arrival.arrived_bytes);
        if (arrival.is_whole) progress.received.add({index / hosts_, index / hosts_ + 1});
    }
    void advance(ChannelProgress& progress, Member member, auto post) const {
        const std::uint64_t place = order_.places[member];
        std::uint64_t& step = progress.steps;
        for (; step < steps_ && step <= progress.received.size(); ++step)
            post(step * hosts_ + place, bytes_of(step, place));
        if (step < steps_ && !progress.arrived_bytes.empty()) post(step * hosts_ + place, progress.arrived_bytes[0]);
    }
    Member awaited(const ChannelProgress&, Member member) const {
        return order_.members[(order_.places[member] + hosts_ - 1) % hosts_];
    }

private:
    std::uint64_t bytes_of(std::uint64_t step, std::uint64_t place) const {
        return at_least_one(bytes_of_parts(bytes_, blocks_, (place + 2 * hosts_ - step - lag_) % blocks_));
    }

    const GroupLayout::Order& order_;
    std::uint64_t hosts_;
    std::uint64_t bytes_;
    std::uint64_t blocks_;
    std::uint64_t steps_;
    /// A gather begins with a host's own block, and a reduction ends with it.
    std::uint64_t lag_;
};

/// The whole buffer goes along the ring, from the root or to it.
class Chain {
public:
    explicit Chain(const Shape& shape)
        : order_(shape.group.ring(shape.channel)),
          hosts_(shape.group.size()),
          bytes_(at_least_one(shape.bytes)),
          head_(order_.places[shape.root] + (shape.kind == CollectiveKind::reduce ? 1 : 0)) {}

    std::uint64_t transfers() const { return hosts_ - 1; }
    std::uint64_t connections() const { return transfers(); }
    Transfer transfer(std::uint64_t index) const {
        return {member_at(index), member_at(index + 1), bytes_, index == 0};
    }
    double total_bytes() const { return static_cast<double>(transfers()) * static_cast<double>(bytes_); }
    std::uint64_t chunk_bytes() const { return pipeline_chunk_bytes(bytes_, hosts_ - 1); }
    std::uint64_t receives(Member member) const { return distance_of(member) > 0; }

    static void note(ChannelProgress& progress, std::uint64_t, const Arrival& arrival) {
        progress.arrived_bytes.assign(1, arrival.arrived_bytes);
        if (arrival.is_whole) progress.received.add({0, 1});
    }
    void advance(ChannelProgress& progress, Member member, auto post) const {
        const std::uint64_t distance = distance_of(member);
        if (distance == 0) return post(0, bytes_);
        if (distance < transfers() && !progress.arrived_bytes.empty()) post(distance, progress.arrived_bytes[0]);
    }
    Member awaited(const ChannelProgress&, Member member) const {
        return member_at(distance_of(member) == 0 ? 1 : distance_of(member) - 1);
    }

private:
    Member member_at(std::uint64_t distance) const { return order_.members[(head_ + distance) % hosts_]; }
    std::uint64_t distance_of(Member member) const { return (order_.places[member] + hosts_ - head_) % hosts_; }

    const GroupLayout::Order& order_;
    std::uint64_t hosts_;
    std::uint64_t bytes_;
    /// The place in the ring at which it begins.
    std::uint64_t head_;
};

}  // namespace fmsim::models
