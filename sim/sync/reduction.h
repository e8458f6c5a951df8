#pragma once

#include <fmsim/sim/time.h>

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "sim/sync/scoped_handler.h"
#include "sim/sync/team_endpoint.h"
#include "sim/waiting/meter.h"

namespace fmsim::sim {

/// What the ranks combine. Combining the same part twice changes nothing, which lets the reduction use any rank count.
struct Tally {
    Time next = never;               ///< The earliest event.
    Time bound = never;              ///< The earliest time that a batch not yet sent can hold.
    Time granted{0};                 ///< The furthest grant.
    std::uint32_t pause = 0;         ///< Not 0 if any rank wants one.
    std::int32_t bounding_rank = 0;  ///< Whose lookahead gives the bound.
    CriticalPath path;

    void combine(const Tally& other);
};
static_assert(sizeof(Tally) == 56 && std::is_trivially_copyable_v<Tally>, "a Tally travels as its bytes");

/// Tells a rank that it has been sent so many batches.
struct Notice {
    std::int32_t to;  ///< Reduction::place_of the rank.
    std::uint32_t batches;
};

/// Gives every rank the combined tally, in log2(ranks) steps of one message each: in step k a rank sends what it knows
/// to the rank 2^k further on (dissemination). A notice rides along, on the steps whose bits make up the distance to
/// its rank, so every rank also learns how many batches to expect, and nothing needs a second trial.
class Reduction {
public:
    /// Only the `members`, which are in order, take part. Every rank must make one.
    Reduction(TeamEndpoint& endpoint, std::vector<int> members);

    /// A rank's position among the members.
    int place_of(int rank) const;

    /// The number of reductions that this rank has started.
    std::uint64_t started() const { return started_; }
    /// Whether another rank has started the next one.
    bool called() const { return gathered_[started_ % 2].steps != 0; }
    /// The previous one must have been finished.
    void start(const Tally& own, std::span<const Notice> notices);
    /// Takes the steps that need no waiting, and returns whether that was all of them.
    bool advance();
    /// Once all steps are taken: the batches that were sent to this rank.
    std::uint64_t batches_expected() const;
    Tally finish();

    /// The number of steps that one takes.
    int steps() const { return std::bit_width(static_cast<unsigned>(ranks_ - 1)); }

    /// Grows with each message handled.
    std::uint64_t arrivals() const { return arrivals_; }

private:
    struct Gathered {
        Tally tally;
        std::vector<Notice> notices;
        std::uint32_t steps = 0;  ///< A bit for each step whose message is here.
    };

    Gathered& current() { return gathered_[(started_ - 1) % 2]; }
    void send_step();
    void on_step(fm::Message& message);

    TeamEndpoint& endpoint_;
    const std::vector<int> members_;
    const int place_;
    const int ranks_;
    /// Another rank can be one reduction ahead, and no more.
    std::array<Gathered, 2> gathered_;
    std::vector<Notice> forwarded_;
    std::uint64_t started_ = 0;
    std::uint64_t arrivals_ = 0;
    int step_ = 0;
    ScopedHandler handler_;
};

}  // namespace fmsim::sim
