#include "sim/adapters/ns2/serial_order.h"

#include <algorithm>
#include <span>
#include <utility>

namespace fmsim::sim::ns2 {

void SerialOrder::pack_news(std::string& message, int to) {
    pack_all(message, std::span<const Entry>(own().entries).subspan(entries_sent_));
    pack_all(message, std::span<const Draw>(own().draws).subspan(draws_sent_));
    pack_text(message, to == 0 ? std::string_view(world_.output.collected()) : std::string_view());
}

void SerialOrder::news_sent() {
    if (world_.peers.rank() == 0) own().printed += world_.output.collected();
    world_.output.collected().clear();
}

void SerialOrder::take_news(Unpacker& message, int from) {
    Journal& journal = journals_[from];
    message.append_to(journal.entries);
    message.append_to(journal.draws);
    journal.printed += message.take_text();
}

std::optional<int> SerialOrder::merge(const EventQueue::Slot* script) {
    for (Journal& journal : journals_) {
        journal.first_uid += std::ssize(journal.true_uids);
        journal.true_uids.clear();
    }

    std::optional<int> waiting;
    while (!waiting) {
        int first = -1;
        double first_time = 0;
        for (int rank = 0; rank < std::ssize(journals_); ++rank) {
            if (journals_[rank].done()) continue;
            const double its_time = journals_[rank].next().time;
            if (first >= 0 && (its_time == first_time ? next_uid(rank) > next_uid(first) : its_time > first_time))
                continue;
            first = rank;
            first_time = its_time;
        }
        if (first < 0) break;
        if (script && (first_time == script->time ? next_uid(first) > script->uid : first_time > script->time)) break;
        if (journals_[first].next().waits) waiting = first;
        account_for_next(first);
    }

    for (Journal& journal : journals_) journal.forget_merged();
    entries_sent_ = own().entries.size();
    draws_sent_ = own().draws.size();
    return waiting;
}

inline void SerialOrder::account_for_next(int rank) {
    Journal& journal = journals_[rank];
    const Entry& entry = journal.entries[journal.entries_merged++];
    time = entry.time;
    for (std::uint32_t each = 0; each < entry.scheduled; ++each) journal.true_uids.push_back(counters.event_uid++);
    if (keeps_packet_uids_) world_.packet_uids.assign(rank, counters.packet_uid, entry.packets);
    counters.packet_uid += entry.packets;
    if (entry.drew) {
        const Draw& draw = journal.draws[journal.draws_merged++];
        if (draw.before != counters.random)
            world_.peers.refuse(
                "nodes of different ranks draw from ns-2's shared random generator (--ns2-streams gives each node a "
                "stream of its own)");
        counters.random = draw.after;
    }
    if (entry.printed_bytes > 0 && world_.peers.rank() == 0) {
        world_.output.deliver(std::string_view(journal.printed).substr(journal.printed_merged, entry.printed_bytes));
        journal.printed_merged += entry.printed_bytes;
    }
}

void SerialOrder::Journal::forget_merged() {
    const auto forget = [](auto& items, std::size_t& count) {
        items.erase(items.begin(), items.begin() + static_cast<std::ptrdiff_t>(std::exchange(count, 0)));
    };
    forget(entries, entries_merged);
    forget(draws, draws_merged);
    forget(printed, printed_merged);
    for (Entry& entry : entries) entry.uid = true_uid(entry.uid).value_or(entry.uid);
}

std::int64_t SerialOrder::next_uid(int rank) const {
    // The event that scheduled it stands before it in the same journal, and so is merged.
    return *true_uid(rank, journals_[rank].next().uid);
}

bool SerialOrder::is_any_ahead() const { return !std::ranges::all_of(journals_, &Journal::done); }

}  // namespace fmsim::sim::ns2
