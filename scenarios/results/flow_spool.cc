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
void fields(auto& io, MaybeConst<models::SpanShare> auto& s) { io(s.start, s.finish, s.hosts_ended, s.compute); }
void fields(auto& io, MaybeConst<models::ActivityShare> auto& s) { io(s.start, s.finish, s.what); }

namespace {

enum class Kind : std::uint8_t { source, sink, loss, span, activity };

/// Above the keys of all flows.
constexpr std::uint64_t first_span_key = 2 * models::max_spans, first_track_key = 3 * models::max_spans;

std::uint64_t key_of(const auto& share) { return share.flow; }
std::uint64_t key_of(const models::SpanShare& share) { return first_span_key + share.span; }
std::uint64_t key_of(const models::ActivityShare& share) { return first_track_key + share.track * flows_per_stretch; }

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
        } else if (kind == Kind::span) {
            read(models::SpanShare{});
        } else if (kind == Kind::activity) {
            read(models::ActivityShare{});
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
sim::Time earliest_time(const models::SpanShare& s) { return std::min({s.start, s.finish, s.compute}); }
sim::Time earliest_time(const models::ActivityShare& s) { return std::min(s.start, s.finish); }

template <class Share, class Wanted>
concept Is = std::same_as<std::remove_cvref_t<Share>, Wanted>;

}  // namespace

void SharePacker::add(const models::FlowShares& shares) {
    const auto add_all = [&](Kind kind, const auto& list) {
        for (const auto& share : list)
            by_stretch_[key_of(share) / flows_per_stretch](kind, key_of(share) % flows_per_stretch, share);
        shares_ += list.size();
    };
    add_all(Kind::source, shares.sources);
    add_all(Kind::sink, shares.sinks);
    add_all(Kind::loss, shares.losses);
    add_all(Kind::span, shares.jobs.spans);
    add_all(Kind::activity, shares.jobs.activities);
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

void FlowSpool::for_each_in(std::uint64_t stretch, auto visit) const {
    const auto parts = by_stretch_.find(stretch);
    if (parts == by_stretch_.end()) return;
    for (const Scratch::Extent part : parts->second) for_each_share(scratch_.read(part), visit);
}

void FlowSpool::add_up(std::uint64_t first, std::span<models::FlowSum> sums) const {
    for_each_in(first / flows_per_stretch, [&](models::FlowId place, const auto& share) {
        if constexpr (requires { share.flow; }) {
            if (place < sums.size()) sums[place].add(share);
        }
    });
}

void FlowSpool::for_each_span(std::uint64_t first, std::uint64_t end,
                              const std::function<void(const models::SpanShare&)>& visit) const {
    auto& sums = spans_read_.second;
    for (auto next = by_stretch_.lower_bound((first_span_key + first) / flows_per_stretch);
         next != by_stretch_.end() && next->first <= (first_span_key + end - 1) / flows_per_stretch; ++next) {
        const std::uint64_t base = next->first * flows_per_stretch - first_span_key;
        if (std::exchange(spans_read_.first, next->first) != next->first) {
            sums.clear();
            for_each_in(next->first, [&](models::FlowId place, const auto& share) {
                if constexpr (Is<decltype(share), models::SpanShare>)
                    sums.try_emplace(place, models::SpanShare{base + place}).first->second.add(share);
            });
        }
        auto sum = sums.lower_bound(static_cast<models::FlowId>(std::max(first, base) - base));
        for (; sum != sums.end() && sum->second.span < end; ++sum) visit(sum->second);
    }
}

std::vector<models::ActivityShare> FlowSpool::activities_of(std::uint64_t track) const {
    std::vector<models::ActivityShare> activities;
    for_each_in(key_of(models::ActivityShare{track}) / flows_per_stretch, [&](models::FlowId, const auto& share) {
        if constexpr (Is<decltype(share), models::ActivityShare>) activities.push_back(share);
    });
    return activities;
}

}  // namespace fmsim::scenarios
