// What is known of finished flows waits on rank 0 until the run ends, so that memory does not grow with their number.
// It is filed by *stretch*, a range of flow numbers that is small enough to be added up in memory. The
// spans of jobs are filed in the same way, and each track has a stretch to itself.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "models/flow_shares.h"
#include "scenarios/results/encoding.h"
#include "scenarios/results/scratch.h"

namespace fmsim::scenarios {

inline constexpr models::FlowId flows_per_stretch = 1 << 15;

/// Packs one rank's shares into blocks for the spool.
class SharePacker {
public:
    void add(const models::FlowShares& shares);
    /// Whether there is enough for a block.
    bool is_full() const { return shares_ >= flows_per_stretch; }
    /// All since the last call.
    sim::Bytes take();

private:
    std::map<std::uint64_t, Encoder> by_stretch_;
    std::size_t shares_ = 0;
};

/// Throws Damaged unless a SharePacker could have made this.
void check_shares(std::span<const std::byte> block);

class FlowSpool {
public:
    /// `folder` is that of its Scratch.
    explicit FlowSpool(std::filesystem::path folder = {}) : scratch_(std::move(folder)) {}

    /// Of what SharePacker::take gave.
    void append(std::span<const std::byte> block);
    void for_each_block(auto visit) const {
        for (const Scratch::Extent block : blocks_) visit(scratch_.read(block));
    }
    /// Adds the shares of the flows from `first` on, which begins a stretch, to `sums`, which has at most a stretch.
    void add_up(std::uint64_t first, std::span<models::FlowSum> sums) const;
    /// Gives, in order, the sum for each of these spans that has begun.
    void for_each_span(std::uint64_t first, std::uint64_t end,
                       const std::function<void(const models::SpanShare&)>& visit) const;
    std::vector<models::ActivityShare> activities_of(std::uint64_t track) const;

private:
    /// `visit` gets each share with its place.
    void for_each_in(std::uint64_t stretch, auto visit) const;

    Scratch scratch_;
    std::vector<Scratch::Extent> blocks_;
    std::map<std::uint64_t, std::vector<Scratch::Extent>> by_stretch_;
    /// The sums of the stretch of spans that was read last, by place. Many small jobs may share it.
    mutable std::pair<std::uint64_t, std::map<models::FlowId, models::SpanShare>> spans_read_;
};

}  // namespace fmsim::scenarios
