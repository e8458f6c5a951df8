// MPI's rule for which receive takes which message.
#pragma once

#include <map>
#include <optional>

#include "models/program/schedule/description.h"

namespace fmsim::models {

/// One rank's posted receives and unexpected messages. A message meets only the receives of its own iteration.
struct Matcher {
    /// A source and a tag, either of which may be a wildcard, and a place in the queue of what fits them.
    struct Slot {
        std::uint64_t iteration;
        std::uint64_t source;
        std::uint64_t tag;
        std::uint64_t order;
        friend auto operator<=>(const Slot&, const Slot&) = default;
    };

    std::map<Slot, std::uint32_t> posted;
    /// Each under every pattern that fits it, so that no queue is ever searched.
    std::map<Slot, RankOperation> unexpected;
    std::uint64_t next_order = 0;

    /// Returns the oldest receive that fits, or else keeps the message.
    std::optional<std::uint32_t> arrive(const ImportedSchedule& schedule, RankOperation send, std::uint64_t iteration) {
        auto oldest = posted.end();
        for_each_pattern(schedule, send, iteration, 0, [&](const Slot& pattern) {
            const auto found = first_of(posted, pattern);
            if (found != posted.end() && (oldest == posted.end() || found->first.order < oldest->first.order))
                oldest = found;
        });
        if (oldest != posted.end()) return posted.extract(oldest).mapped();
        for_each_pattern(schedule, send, iteration, next_order++,
                         [&](const Slot& slot) { unexpected.emplace(slot, send); });
        return std::nullopt;
    }

    /// Returns the send of the oldest message that fits, or else keeps the receive.
    std::optional<RankOperation> post(const ImportedSchedule& schedule, RankOperation receive,
                                      std::uint64_t iteration) {
        const Operation& wanted = schedule[receive];
        const auto found = first_of(unexpected, {iteration, wanted.peer, wanted.tag, 0});
        if (found == unexpected.end()) {
            posted.emplace(Slot{iteration, wanted.peer, wanted.tag, next_order++}, receive.operation);
            return std::nullopt;
        }
        const RankOperation send = found->second;
        for_each_pattern(schedule, send, iteration, found->first.order,
                         [&](const Slot& slot) { unexpected.erase(slot); });
        return send;
    }

private:
    template <class Queue>
    static typename Queue::iterator first_of(Queue& queue, const Slot& pattern) {
        const auto found = queue.lower_bound(pattern);
        const bool fits = found != queue.end() && found->first.iteration == pattern.iteration &&
                          found->first.source == pattern.source && found->first.tag == pattern.tag;
        return fits ? found : queue.end();
    }

    template <class Visit>
    static void for_each_pattern(const ImportedSchedule& schedule, RankOperation send, std::uint64_t iteration,
                                 std::uint64_t order, Visit visit) {
        const Operation& message = schedule[send];
        visit(Slot{iteration, send.rank, message.tag, order});
        if (!message.suits_wildcards) return;
        visit(Slot{iteration, send.rank, Operation::any_tag, order});
        visit(Slot{iteration, Operation::any_rank, message.tag, order});
        visit(Slot{iteration, Operation::any_rank, Operation::any_tag, order});
    }
};

}  // namespace fmsim::models
