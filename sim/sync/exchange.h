#pragma once

#include <array>
#include <deque>
#include <optional>

#include "sim/sync/protocols.h"
#include "sim/sync/rank_graph.h"
#include "sim/sync/reduction.h"

namespace fmsim::sim {

/// What both protocols share: it carries batches, and runs reductions over the ranks for a lower bound on all that is
/// still to come.
///
/// Starting a reduction closes this rank's epoch. Its tally covers its own next event and the batches that it sent in
/// that epoch, so batches in transit are counted by their senders. A rank may go on working and sending meanwhile.
class Exchange {
public:
    Exchange(TeamEndpoint& endpoint, const SyncSetup& setup, const RankGraph& graph);

    /// While this exists, batches go to the participant, and the time counts as waiting.
    class Request {
    public:
        explicit Request(Exchange& exchange);
        Request(const Request&) = delete;
        Request& operator=(const Request&) = delete;

        /// Puts the wait down to this channel's lookahead.
        void held_back_by(const ChannelWait& channel) { scope_.channel = &channel; }

    private:
        /// What comes before the wait and after it.
        struct Scope {
            explicit Scope(Exchange& owner);
            ~Scope();

            Exchange& exchange;
            WaitMeter::Duration waited_before;
            const ChannelWait* channel = nullptr;
        };

        Scope scope_;
        Waiting waiting_;
    };

    /// `promised` is the time before which the receiver has been told to expect nothing.
    void send(int to, Time earliest, Time promised, std::span<const std::byte> batch);

    void start_reduction(Time next, Time granted, bool wants_pause);
    bool reducing() const { return reducing_; }
    /// Whether another rank waits for this one to start a reduction.
    bool called() const { return reduction_.called(); }
    /// Gives the result once every rank has started, and every batch of the closed epochs has reached this rank.
    std::optional<Tally> poll_reduction();

    /// Lets in the batches that other ranks have sent since the round ended for them.
    void begin_round() { round_parity_ ^= 1; }
    /// All ranks call it, and one of them tells those that are not working.
    void announce_end_of_round(const Grant& end);
    /// For a rank that is not working, within a request.
    Grant await_end_of_round();
    /// Grows with each message handled.
    std::uint64_t arrivals() const { return arrivals_ + reduction_.arrivals(); }

private:
    /// A batch can be from two epochs after the one being reduced.
    static constexpr int epochs = 4;

    struct HeldBatches {
        struct Entry {
            int from;
            std::size_t length;
        };
        std::vector<Entry> entries;
        Bytes bytes;
    };

    struct EndOfRound {
        Time before;
        Time next_anywhere;
        CriticalPath path;
    };

    void on_end_of_round(fm::Message& message);
    void on_batch(const fm::Message& message);
    void deliver(int from, std::span<const std::byte> batch);
    void deliver_held();

    TeamEndpoint& endpoint_;
    SyncSetup setup_;
    WaitMeter& meter_;
    const RankGraph& graph_;
    const int rank_;
    Reduction reduction_;

    Tally sent_;                        ///< Of this epoch's batches.
    std::vector<Notice> notices_;       ///< One for each rank that they went to.
    std::vector<std::uint32_t> place_;  ///< By rank: where its notice was last, in notices_.
    std::array<std::uint64_t, epochs> received_{};
    std::array<HeldBatches, 2> held_;  ///< By the round's parity: what came outside a request, or a round early.
    std::uint64_t arrivals_ = 0;
    int round_parity_ = 0;
    bool in_request_ = false;
    bool reducing_ = false;
    std::deque<EndOfRound> ends_;
    ScopedHandler handler_;
    ScopedHandler end_handler_;
};

}  // namespace fmsim::sim
