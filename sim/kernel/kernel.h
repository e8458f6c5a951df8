#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "sim/kernel/event_heap.h"
#include "sim/kernel/order.h"
#include "sim/kernel/placement.h"
#include "sim/kernel/slot_sorter.h"
#include "sim/kernel/wheel.h"
#include "sim/kernel/width_tuner.h"

namespace fmsim::sim {

/// Throws the error for an event that comes sooner than its sender could promise.
[[noreturn]] void throw_too_soon(std::uint32_t sender, std::uint32_t target, Time now, Time time);
[[noreturn]] void throw_past_limit();

/// One rank's events. Each process sees its own in EventOrder, though the rank as a whole does not keep time order.
template <KernelEvent Event>
class Kernel {
public:
    Kernel(const ProcessGraph& graph, int rank, int ranks, std::uint64_t seed)
        : placement_(graph, rank, ranks),
          wheel_(WidthTuner::first_width(placement_)),
          order_(seed),
          begotten_(order_),
          tuner_(placement_),
          outboxes_(ranks) {}

    const Placement& placement() const { return placement_; }
    bool is_local(std::uint32_t process) const { return !(placement_[process] & Placement::remote); }

    /// The time of the running event; between events, one that no local event precedes.
    Time now() const { return now_; }
    /// Always holds now().
    const Time* clock() const { return &now_; }
    /// Every event before this has run.
    Time reached() const { return reached_; }
    Time next_event() const { return wheel_.earliest(); }
    /// Of the events that wait to go to other ranks.
    Time next_unsent() const { return std::ranges::min(outboxes_, {}, &Bucket::earliest).earliest; }
    std::uint64_t events_run() const { return events_run_; }
    /// The local events still to run. Valid between calls of run_before.
    std::uint64_t pending() const { return events_added_ - events_run_; }

    /// Sends a copy of `body` under a new heading. The caller may change the rest of the copy until the next send.
    [[gnu::always_inline]] Event& send(const Event& body, Time time, std::uint32_t target, std::uint32_t sender,
                                       std::uint32_t count) {
        const std::uint64_t slot = wheel_.scale().slot(time);
        Event* event;
        if (const std::uint32_t place = placement_[target]; place & Placement::remote) {
            const auto rank = static_cast<int>(place ^ Placement::remote);
            if (time - now_ < placement_.lookahead_to(rank)) [[unlikely]]
                throw_too_soon(sender, target, now_, time);
            Bucket& outbox = outboxes_[rank];
            if (outbox.needs_chunk()) [[unlikely]]
                wheel_.pool().add_chunk(outbox);
            event = &outbox.append(time);
        } else if (wheel_.is_ahead(slot)) [[likely]] {
            ++events_added_;
            event = &wheel_.add_near(slot, time);
        } else {
            return send_soon_or_far(body, time, target, sender, count);
        }
        return fill(*event, body, time, target, sender, count);
    }

    /// The same for an event that a process sends itself, and whose other fields start as zeros.
    [[gnu::always_inline]] Event& set_timer(Time time, std::uint32_t process, std::uint32_t count) {
        if (time < now_) [[unlikely]]
            throw_too_soon(process, process, now_, time);
        ++events_added_;
        const auto fill_blank = [&](Event& event) -> Event& { return fill(event, {}, time, process, process, count); };
        return is_in_running_slot(time) ? begotten_.push(time, fill_blank) : fill_blank(wheel_.add(time));
    }

    /// A timer that follows all ordinary events of its time, whenever it was set. Those of one time go by `count`.
    Event& set_late_timer(Time time, std::uint32_t process, std::uint32_t count) {
        if (time < now_) throw_too_soon(process, process, now_, time);
        ++events_added_;
        const auto fill_blank = [&](Event& event) -> Event& {
            return fill(event, {}, time, process, process | late_sender_bit, count);
        };
        return is_in_running_slot(time) ? begotten_.push(time, fill_blank) : fill_blank(wheel_.add(time));
    }

    /// Goes back by a picosecond, between calls of run_before, so that late timers can follow the events of that time.
    void reopen_last_instant() {
        now_ = reached_ -= Time{1};
        if (wheel_.scale().slot(now_) < wheel_.cursor()) wheel_.set_width(tuner_.width(), now_);
    }

    /// Adds an event from another rank or from a checkpoint, between calls of run_before.
    Event& accept(const Event& event) {
        if (event.time < reached_) [[unlikely]]
            throw_too_soon(event.sender, event.target, reached_, event.time);
        ++events_added_;
        return wheel_.add(event.time) = event;
    }

    /// Moves an empty kernel to the time of a checkpoint.
    void start_at(Time time) {
        now_ = reached_ = time;
        wheel_.set_width(tuner_.width(), time);
    }

    /// Between rounds, when no event waits for another rank. The caller must erase the events of the processes that
    /// are no longer local.
    void change_owners(const ProcessGraph& graph, int rank) {
        placement_ = Placement(graph, rank, static_cast<int>(outboxes_.size()));
        if (tuner_.width() != placement_.natural_width()) placement_.regroup(tuner_.width());
    }

    /// Between calls of run_before. It costs about as much as adding all pending events again.
    template <class Predicate>
    void erase_pending_if(Predicate is_unwanted) {
        wheel_.sort_anew(tuner_.width(), reached_, [&](const Event& event) {
            const bool goes = is_unwanted(event);
            events_added_ -= goes;
            return !goes;
        });
    }

    /// Calls `handler.handle(event, handler.prepare(event))`, with many events prepared ahead: look-ups that depend on
    /// no other event go there, where their cache misses overlap, and `handler.prefetch(event)` comes earlier still.
    /// Does so for every event before `limit`, or stops at an earlier reached() after about `budget` events.
    /// With no limit and no event left, reached() is just past the last one.
    template <class Handler>
    void run_before(Time limit, std::uint64_t budget, Handler& handler) {
        const std::uint64_t began = events_run_;
        // A slot may be cut or changed in width, but none of its events is a width past its first.
        Time past_last = reached_;
        for (Time next = wheel_.earliest(); next < limit; next = wheel_.earliest()) {
            // Checked here, an event past the limit is harmless in a run that ends first.
            if (next > max_time) throw_past_limit();
            if (events_run_ - began >= budget) {
                limit = next;
                break;
            }
            past_last = std::max(past_last, next + tuner_.width());
            run_slot(next, std::min(limit, max_time + Time{1}), handler);
        }
        now_ = reached_ = std::max(reached_, limit == never ? past_last : limit);
    }

    /// Removes some of the events that wait to go to `rank`, and passes them to `visit` in runs: few enough that their
    /// copies on the way stay in the cache. Returns a time that none of them precedes; `never` if there was none.
    template <class Visit>
    Time take_from_outbox(int rank, Visit visit) {
        // Each sender's buffers for them become part of every receiver's memory.
        const std::size_t most_bytes = outboxes_.size() > 2 ? 1 << 15 : 1 << 18;
        const std::size_t most_chunks = most_bytes / (Pool::chunk_events * sizeof(Event));
        Bucket& outbox = outboxes_[rank];
        const Time earliest = outbox.earliest;
        for (std::size_t chunks = 0; chunks < most_chunks && !outbox.empty(); ++chunks) {
            visit(std::span<const Event>(outbox.newest->events, outbox.next));
            wheel_.pool().release_newest(outbox);
        }
        return earliest;
    }

    /// A lower bound on next_event() at the start of a slot where that costs little, so that windows cut no slot.
    Time next_event_aligned() const {
        const Time next = next_event();
        if (next == never || tuner_.width() > placement_.natural_width()) return next;
        return std::max(reached_, wheel_.scale().start_of(wheel_.scale().slot(next)));
    }

    /// Gives back the memory that the busiest moment needed, between calls of run_before.
    void shrink() {
        if (!std::ranges::all_of(outboxes_, &Bucket::empty)) return;
        Wheel<Event> lean(tuner_.width());
        lean.set_width(tuner_.width(), reached_);
        wheel_.for_each([&](const Event& event) { lean.add(event.time) = event; });
        wheel_ = std::move(lean);
        sorter_ = {};
    }

    template <class Visit>
    void for_each_pending(Visit visit) const {
        wheel_.for_each(visit);
    }
    /// It costs about as much as the events of the slots up to that time.
    template <class Visit>
    void for_each_pending_before(Time limit, Visit visit) const {
        wheel_.for_each_before(limit, visit);
    }

private:
    using Pool = Buckets<Event>;
    using Bucket = typename Pool::Bucket;
    using Entry = SlotSorter::Entry;

    static constexpr std::size_t batch_events = SlotSorter::padding;

    struct Tied {
        Uint128 rank;
        Entry entry;
    };

    [[gnu::always_inline]] static Event& fill(Event& event, const Event& body, Time time, std::uint32_t target,
                                              std::uint32_t sender, std::uint32_t count) {
        event = body;
        event.time = time;
        event.target = target;
        event.sender = sender;
        event.count = count;
        return event;
    }

    bool is_in_running_slot(Time time) const {
        return time < slot_limit_ && wheel_.scale().slot(time) == wheel_.cursor();
    }

    [[gnu::noinline]] Event& send_soon_or_far(const Event& body, Time time, std::uint32_t target, std::uint32_t sender,
                                              std::uint32_t count) {
        if (time < now_) throw_too_soon(sender, target, now_, time);
        ++events_added_;
        if (!is_in_running_slot(time)) return fill(wheel_.add(time), body, time, target, sender, count);
        if (placement_[sender] != placement_[target]) throw_too_soon(sender, target, now_, time);
        return begotten_.push(time, [&](Event& event) { fill(event, body, time, target, sender, count); });
    }

    const Event& event_of(Entry entry) const {
        const auto position = static_cast<std::uint32_t>(entry);
        return chunks_[position >> Pool::chunk_bits][position % Pool::chunk_events];
    }

    /// Sorts the events of `bucket` that are before `limit`, and returns the others to the wheel.
    std::span<Entry> sort_slot(const Bucket& bucket, Time limit, SlotSorter::Layout& layout_out) {
        chunks_.clear();
        Pool::for_each_chunk(bucket, [this](std::span<Event> events) { chunks_.push_back(events.data()); });
        const std::size_t in_newest = bucket.next - chunks_.front();
        const SlotSorter::Layout layout = layout_out =
            sorter_.prepare((chunks_.size() - 1) * Pool::chunk_events + in_newest, placement_.group_bits());
        const SlotScale scale = wheel_.scale();
        Entry* entry = sorter_.entries();
        for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
            const Event* events = chunks_[chunk];
            const Event* following = chunks_[std::min(chunk + 1, chunks_.size() - 1)];
            for (std::size_t i = 0, end = chunk ? Pool::chunk_events : in_newest; i < end; ++i) {
                __builtin_prefetch(following + i);
                const Event& event = events[i];
                if (event.time >= limit) [[unlikely]] {
                    wheel_.add(event.time) = event;
                    tuner_.note_deferred();
                    continue;
                }
                *entry++ = layout.entry(placement_[event.target], scale.fraction(event.time),
                                        static_cast<std::uint32_t>(chunk << Pool::chunk_bits | i));
            }
        }
        return sorter_.sort(entry - sorter_.entries());
    }

    /// Puts the run of equal keys that starts at `first` into the exact order, and returns its end.
    [[gnu::noinline]] Entry* settle_tie(Entry* first) {
        Entry* end = first + 2;
        while (SlotSorter::same_key(*first, *end)) ++end;
        if (end - first == 2) {
            const bool swaps = order_(event_of(first[1]), event_of(first[0]));
            const Entry earlier = first[swaps];
            first[1] = first[!swaps];
            first[0] = earlier;
            return end;
        }
        tied_.clear();
        for (const Entry* entry = first; entry != end; ++entry)
            tied_.push_back({order_.rank_of(event_of(*entry)), *entry});
        std::sort(tied_.begin(), tied_.end(), [this](const Tied& a, const Tied& b) {
            return a.rank != b.rank ? a.rank < b.rank : event_of(a.entry).count < event_of(b.entry).count;
        });
        for (const Tied& tied : tied_) *first++ = tied.entry;
        return end;
    }

    /// Runs what the slot has begotten: all of it, or what comes before `next` of the same group.
    template <class Handler>
    [[gnu::noinline]] void run_begotten(const Event* next, Handler& handler) {
        const Time until = next ? next->time : max_time;
        while (begotten_.earliest() < until ||
               (begotten_.earliest() == until && (!next || order_(begotten_.top(), *next)))) {
            const Event& event = begotten_.pop();
            ++events_run_;
            now_ = event.time;
            handler.handle(event, handler.prepare(event));
        }
    }

    template <class Handler>
    void run_slot(Time earliest, Time limit, Handler& handler) {
        const Bucket bucket = wheel_.take(earliest);
        SlotSorter::Layout layout{};
        const std::span<Entry> sorted = sort_slot(bucket, limit, layout);
        Entry* settled = sorted.data();
        slot_limit_ = limit;
        const std::uint64_t run_before_slot = events_run_, crowding_before = begotten_.crowding();
        struct {
            const Event* event;
            decltype(handler.prepare(Event{})) prepared;
        } batch[batch_events];
        for (std::size_t first = 0; first < sorted.size(); first += batch_events) {
            Entry* entries = &sorted[first];
            const std::size_t count = std::min(batch_events, sorted.size() - first);
            for (std::size_t i = 0; i < count; ++i) {
                __builtin_prefetch(&event_of(entries[i + SlotSorter::padding]));
                if (SlotSorter::same_key(entries[i], entries[i + 1]) && entries + i >= settled)
                    settled = settle_tie(entries + i);
                batch[i].event = &event_of(entries[i]);
                handler.prefetch(*batch[i].event);
            }
            for (std::size_t i = 0; i < count; ++i) batch[i].prepared = handler.prepare(*batch[i].event);
            for (std::size_t i = 0; i < count; ++i) {
                const Event& event = *batch[i].event;
                if (!begotten_.empty()) [[unlikely]] {
                    const bool same_group = layout.group_of(entries[i]) == layout.group_of(*(entries + i - 1));
                    if (!same_group || begotten_.earliest() <= event.time)
                        run_begotten(same_group ? &event : nullptr, handler);
                }
                now_ = event.time;
                handler.handle(event, batch[i].prepared);
            }
        }
        if (!begotten_.empty()) run_begotten(nullptr, handler);
        slot_limit_ = {};
        wheel_.pool().release(bucket);
        const std::uint64_t begotten = events_run_ - run_before_slot;
        events_run_ += sorted.size();
        if (tuner_.note({sorted.size(), begotten, begotten_.crowding() - crowding_before},
                        pending() + placement_.size()))
            retune(earliest);
    }

    [[gnu::noinline]] void retune(Time now) {
        wheel_.set_width(tuner_.width(), now);
        placement_.regroup(tuner_.width());
    }

    Time now_{};
    Time reached_{};
    /// While a slot runs, the limit of its step; otherwise 0.
    Time slot_limit_{};
    std::uint64_t events_added_ = 0;
    std::uint64_t events_run_ = 0;
    Placement placement_;
    Wheel<Event> wheel_;
    EventOrder order_;
    EventHeap<Event> begotten_;
    std::vector<const Event*> chunks_;
    SlotSorter sorter_;
    std::vector<Tied> tied_;
    WidthTuner tuner_;
    std::vector<Bucket> outboxes_;
};

}  // namespace fmsim::sim
