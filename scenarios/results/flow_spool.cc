#include "scenarios/results/flow_spool.h"

// A block is a row of parts, each the number of a stretch and its shares. A share is its kind, its flow's place in the
// stretch and its fields.

namespace fmsim::scenarios {

void fields(auto& io, MaybeConst<models::SourceShare> auto& s) {
    io(s.start, s.ended, s.ideal_fct, s.ideal_send, s.base_rtt, s.sent_packets, s.retransmits, s.acked_packets,
       s.timeouts);
}
void fields(auto& io, MaybeConst<models::SinkShare> auto& s) {
    io(s.total_delay, s.received, s.delivered_packets, s.max_delay, s.finish);
}
void fields(auto& io, MaybeConst<models::LossShare> auto& s) { io(s.packets); }

namespace {

enum class Kind : std::uint8_t { source, sink, loss };

void for_each_part(std::span<const std::byte> block, auto visit) {
    for (Decoder parts(block); !parts.rest().empty();) {
        std::uint64_t stretch = 0;
        parts(stretch);
        visit(stretch, parts.block());
    }
}

/// `visit` gets each share with its flow's place.
void for_each_share(std::span<const std::byte> part, auto visit) {
    for (Decoder shares(part); !shares.rest().empty();) {
        Kind kind{};
        models::FlowId place = 0;
        shares(kind, place);
        const auto read = [&](auto share) {
            shares(share);
            visit(place, share);
        };
        if (kind == Kind::source) {
            read(models::SourceShare{});
        } else if (kind == Kind::sink) {
            read(models::SinkShare{});
        } else if (kind == Kind::loss) {
            read(models::LossShare{});
        } else {
            throw Damaged("it holds results of an unknown kind");
        }
    }
}

sim::Time earliest_time(const models::SourceShare& s) {
    return std::min({s.start, s.ended, s.ideal_fct, s.ideal_send, s.base_rtt});
}
sim::Time earliest_time(const models::SinkShare& s) { return std::min(s.max_delay, s.finish); }
sim::Time earliest_time(const models::LossShare&) { return {}; }

}  // namespace

void SharePacker::add(const models::FlowShares& shares) {
    const auto add_all = [&](Kind kind, const auto& list) {
        for (const auto& share : list)
            by_stretch_[share.flow / flows_per_stretch](kind, share.flow % flows_per_stretch, share);
        shares_ += list.size();
    };
    add_all(Kind::source, shares.sources);
    add_all(Kind::sink, shares.sinks);
    add_all(Kind::loss, shares.losses);
}

sim::Bytes SharePacker::take() {
    Encoder block;
    for (auto& [stretch, shares] : by_stretch_) block(stretch, shares.take());
    *this = {};
    return block.take();
}

void check_shares(std::span<const std::byte> block) {
    for_each_part(block, [](std::uint64_t, std::span<const std::byte> part) {
        for_each_share(part, [](models::FlowId place, const auto& share) {
            if (place >= flows_per_stretch || earliest_time(share) < sim::Time{})
                throw Damaged("it holds a result that no flow can have");
        });
    });
}

void FlowSpool::append(std::span<const std::byte> block) {
    if (block.empty()) return;
    const std::uint64_t at = blocks_.emplace_back(scratch_.append(block)).at;
    for_each_part(block, [&](std::uint64_t stretch, std::span<const std::byte> part) {
        by_stretch_[stretch].push_back({at + (part.data() - block.data()), part.size()});
    });
}

void FlowSpool::add_up(std::uint64_t first, std::span<models::FlowSum> sums) const {
    const auto parts = by_stretch_.find(first / flows_per_stretch);
    if (parts == by_stretch_.end()) return;
    for (const Scratch::Extent part : parts->second) {
        for_each_share(scratch_.read(part), [&](models::FlowId place, const auto& share) {
            if (place < sums.size()) sums[place].add(share);
        });
    }
}

}  // namespace fmsim::scenarios
