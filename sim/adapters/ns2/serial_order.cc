#include "sim/adapters/ns2/serial_order.h"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

namespace fmsim::sim::ns2 {
namespace {

constexpr EventQueue::Slot after_all{std::numeric_limits<double>::infinity(), std::numeric_limits<std::int64_t>::max(),
                                     0};
/// So many uids are written for every entry. Those of the next entry overwrite any that were too many.
constexpr std::uint32_t usual_most_scheduled = 4;

}  // namespace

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

// Which rank is next, and how much an event has scheduled, cannot be predicted. So neither decides a branch.
std::optional<int> SerialOrder::merge(const EventQueue::Slot* script) {
    for (Journal& journal : journals_) journal.begin_merge();
    const EventQueue::Slot end = script ? *script : after_all;
    const auto ranks = static_cast<int>(journals_.size());
    std::optional<int> waiting;
    while (!waiting) {
        int first = 0;
        for (int rank = 1; rank < ranks; ++rank)
            first += (rank - first) * int{journals_[rank].head < journals_[first].head};
        Journal& journal = journals_[first];
        if (!(journal.head < end)) break;
        if (journal.next().waits) waiting = first;
        account_for_next(first);
        journal.find_head();
    }

    for (Journal& journal : journals_) journal.forget_merged();
    entries_sent_ = own().entries.size();
    draws_sent_ = own().draws.size();
    return waiting;
}

void SerialOrder::Journal::begin_merge() {
    first_uid += static_cast<std::int64_t>(std::exchange(uids_known, 0));
    std::size_t room = usual_most_scheduled;
    for (const Entry& entry : entries) room += entry.scheduled;
    if (true_uids.size() < room) true_uids.resize(room);
    find_head();
}

[[gnu::always_inline]] inline void SerialOrder::Journal::find_head() {
    if (done()) {
        head = after_all;
        return;
    }
    // The event that scheduled it stands before it in the same journal, and so is merged.
    const std::int64_t uid = next().uid, provisional = -std::int64_t{uid >= first_provisional_uid};
    head = {next().time + 0.0, (true_uids[(uid - first_uid) & provisional] & provisional) | (uid & ~provisional), 0};
}

[[gnu::always_inline]] inline void SerialOrder::account_for_next(int rank) {
    Journal& journal = journals_[rank];
    const Entry entry = journal.entries[journal.entries_merged++];
    time = entry.time;
    const std::int64_t next_uid = std::exchange(counters.event_uid, counters.event_uid + entry.scheduled);
    std::int64_t* const uids =
        &journal.true_uids[std::exchange(journal.uids_known, journal.uids_known + entry.scheduled)];
    for (std::uint32_t each = 0; each < usual_most_scheduled; ++each) uids[each] = next_uid + each;
    for (std::uint32_t each = usual_most_scheduled; each < entry.scheduled; ++each) uids[each] = next_uid + each;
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

bool SerialOrder::is_any_ahead() const { return !std::ranges::all_of(journals_, &Journal::done); }

}  // namespace fmsim::sim::ns2
