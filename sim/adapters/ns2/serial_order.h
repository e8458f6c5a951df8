#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/adapters/ns2/event_queue.h"
#include "sim/adapters/ns2/wire.h"
#include "sim/adapters/ns2/world.h"

namespace fmsim::sim::ns2 {

/// Finds the order in which plain ns would have run the ranks' events, after they have run.
///
/// ns-2 runs simultaneous events in the order of their uids, which count all the events that were scheduled before. A
/// rank gives what it schedules provisional uids, above all true ones. That is the right order for itself, as only its
/// own events can come of its events within a lookahead. It also keeps a journal of what it ran. Every rank merges all
/// journals, and by counting along learns the true uids of events and of packets, and when each line is to be written.
class SerialOrder {
public:
    static constexpr std::int64_t first_provisional_uid = std::int64_t{1} << 62;

    /// An event, or the part of one before or after it has had to wait for its turn.
    struct Entry {
        double time;
        std::int64_t uid;  ///< 0 for a later part, which nothing can precede.
        std::uint32_t scheduled;
        std::uint32_t packets;
        std::uint32_t printed_bytes;
        bool drew;   ///< Whether it changed the shared generator.
        bool waits;  ///< Whether it has stopped, to run Tcl or to get hold of an object.
    };

    struct Draw {
        RandomState before, after;
    };

    explicit SerialOrder(World& world) : world_(world), journals_(world.peers.size()) {}

    /// From now on, packets' true uids are kept. That costs four bytes a packet.
    void keep_packet_uids() { keeps_packet_uids_ = true; }
    bool keeps_packet_uids() const { return keeps_packet_uids_; }

    Entry& new_entry() { return own().entries.emplace_back(); }
    void record(const Draw& draw) { own().draws.push_back(draw); }

    /// What was recorded and printed here since the last call of news_sent.
    void pack_news(std::string& message, int to);
    void news_sent();
    void take_news(Unpacker& message, int from);

    /// Merges until it comes to `script`, to the end, or to an entry that waits, whose rank it then returns.
    std::optional<int> merge(const EventQueue::Slot* script);

    /// As they are in plain ns after the last merged entry, or after what all ranks have run together since.
    Counters counters{};
    double time = 0;

    /// The true uid of an event that `rank` scheduled, if it is known by now. It is until the next merge.
    std::optional<std::int64_t> true_uid(int rank, std::int64_t uid) const { return journals_[rank].true_uid(uid); }
    /// Whether `rank` has run events that are not merged yet.
    bool is_ahead(int rank) const { return !journals_[rank].done(); }
    bool is_any_ahead() const;
    bool has_drawn_ahead(int rank) const { return !journals_[rank].draws.empty(); }

private:
    struct Journal {
        std::vector<Entry> entries;
        std::vector<Draw> draws;
        std::string printed;  ///< On rank 0.
        std::size_t entries_merged = 0, draws_merged = 0, printed_merged = 0;
        /// Of the provisional uids from `first_uid` on, with room to spare.
        std::vector<std::int64_t> true_uids;
        std::size_t uids_known = 0;
        std::int64_t first_uid = first_provisional_uid;
        /// During a merge: the time and the true uid of the next entry.
        EventQueue::Slot head{};

        bool done() const { return entries_merged == entries.size(); }
        const Entry& next() const { return entries[entries_merged]; }
        std::optional<std::int64_t> true_uid(std::int64_t uid) const {
            if (uid < first_provisional_uid) return uid;
            const auto index = static_cast<std::size_t>(uid - first_uid);
            return index < uids_known ? std::optional(true_uids[index]) : std::nullopt;
        }
        void begin_merge();
        void find_head();
        void forget_merged();
    };

    Journal& own() { return journals_[world_.peers.rank()]; }
    void account_for_next(int rank);

    World& world_;
    std::vector<Journal> journals_;
    std::size_t entries_sent_ = 0, draws_sent_ = 0;
    bool keeps_packet_uids_ = false;
};

}  // namespace fmsim::sim::ns2
