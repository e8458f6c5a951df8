// The flows of a network by number. Those of a stream or a job are not stored, but drawn again when asked for.
#pragma once

#include <fmsim/models/plan.h>

#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <vector>

namespace fmsim::models {

using FlowId = std::uint32_t;

inline constexpr std::uint32_t none = 0xffffffff;

struct FlowSpec {
    NodeId from;
    NodeId to;            ///< Not `from`.
    std::uint64_t bytes;  ///< 0 for endless. For a stream, a whole number of packets.
    Time start;           ///< With a trigger, the earliest start.
    std::uint32_t transport;
    std::uint32_t trigger = none;  ///< A trigger at `from` that the flow waits for, or one of those below.

    /// Its program's hooks start it.
    static constexpr std::uint32_t by_program = none - 1;
    /// It is a message of a job, on a connection that persists. The second is posted at `start`.
    static constexpr std::uint32_t posted = none - 2, posted_at_start = none - 3;

    bool is_posted() const { return trigger == posted || trigger == posted_at_start; }
    bool has_planned_start() const { return trigger == none || trigger == posted_at_start; }
    friend bool operator==(const FlowSpec&, const FlowSpec&) = default;
};

struct NumberedFlow {
    FlowId id;
    FlowSpec spec;
};

/// A *timed* flow has no trigger. Several threads may read one list.
class FlowList {
public:
    class Iterator;
    struct Range;
    /// From `never` to 0 where there is no flow.
    struct Starts {
        Time first = sim::never;
        Time last{};
    };

    FlowId size() const { return size_; }
    bool empty() const { return size_ == 0; }
    /// A drawn flow takes some microseconds, so a pass over many should iterate.
    FlowSpec operator[](FlowId id) const { return drawn_.empty() ? stored_[id] : find(id); }
    /// Throws std::out_of_range.
    FlowSpec at(FlowId id) const;
    Iterator begin() const;
    Iterator end() const;
    Range range(FlowId first, FlowId count) const;

    /// Each flow that is not posted has a connection of its own. Those are numbered as if no job had rows, so that rows
    /// change no flow's path.
    std::uint32_t connections() const { return size_ - (jobs_.empty() ? 0 : jobs_.back().rows_so_far); }
    std::uint32_t connection_of(FlowId id) const { return id < first_posted_ ? id : connection_after_job(id); }
    FlowId flow_on(std::uint32_t connection) const {
        return connection < first_posted_ ? connection : flow_after_job(connection);
    }

    /// These pass over the stored flows only. All that wait for a trigger or for `start` by a hook are among them.
    std::vector<FlowId> untimed(FlowId first, FlowId end) const;
    /// Of the flows below `end`.
    Starts timed_starts_before(Time limit, FlowId end) const;
    /// How many of these flows start at `limit` or later.
    FlowId count_from(Time limit, FlowId first, FlowId count) const;

    void push_back(const FlowSpec& flow) {
        stored_.push_back(flow);
        ++size_;
    }
    /// Adds the messages of a stream as timed flows, in one pass. It stores them only if that is the cheaper way.
    /// `check` sees each, with the size that the list then has, and may throw. It must see to their order in time.
    void append(MessageStream& messages, std::uint32_t transport,
                const std::function<void(const TimedMessage&, std::uint64_t size)>& check);
    /// Gives each of a job's messages a row. `start` is the program's; unless it `is_timed`, hosts may start later.
    void append(std::shared_ptr<const Job> job, std::uint32_t transport, Time start, bool is_timed);
    /// Undoes the calls that made the list longer than `size`.
    void truncate(FlowId size);
    /// Makes room to store so many more.
    void reserve_more(std::size_t flows);
    /// Throws std::out_of_range for a flow that is drawn.
    FlowSpec& stored(FlowId id);

private:
    friend class FlowsByStart;
    struct Drawn;
    struct JobRows {
        FlowId end;
        FlowId rows_so_far;  ///< Of this job and those before.
    };

    std::uint32_t connection_after_job(FlowId id) const;
    FlowId flow_after_job(std::uint32_t connection) const;

    /// The first of `drawn_` that ends after this flow.
    std::size_t part_at(FlowId id) const;
    /// How many stored flows come before this one.
    std::size_t stored_before(FlowId id) const;
    FlowId id_of_stored(std::size_t position) const;
    FlowSpec find(FlowId id) const;

    std::vector<FlowSpec> stored_;
    std::vector<std::shared_ptr<const Drawn>> drawn_;  ///< In order.
    std::vector<JobRows> jobs_;
    FlowId first_posted_ = none;
    FlowId size_ = 0;
};

class FlowList::Iterator {
public:
    using value_type = FlowSpec;
    using difference_type = std::ptrdiff_t;
    using iterator_concept = std::forward_iterator_tag;

    Iterator() = default;
    Iterator(const FlowList& list, FlowId id, FlowId end);
    Iterator(const Iterator& other) { *this = other; }
    Iterator(Iterator&&) = default;
    Iterator& operator=(const Iterator& other);
    Iterator& operator=(Iterator&&) = default;
    ~Iterator() = default;

    FlowSpec operator*() const { return flow_; }
    FlowId id() const { return id_; }
    Iterator& operator++();
    Iterator operator++(int) {
        Iterator before = *this;
        ++*this;
        return before;
    }
    /// Goes on to a later flow, by the cheaper of stepping and seeking.
    void skip_to(FlowId id);
    friend bool operator==(const Iterator& a, const Iterator& b) { return a.id_ == b.id_; }

private:
    void seek(FlowId id);

    const FlowList* list_ = nullptr;
    FlowId id_ = 0;
    FlowId end_ = 0;
    FlowId part_end_ = 0;  ///< Up to here the flows come from `stream_`, or else lie side by side.
    std::size_t position_ = 0;
    std::unique_ptr<MessageStream> stream_;
    FlowSpec flow_{};
};

struct FlowList::Range {
    Iterator first;
    Iterator after;

    Iterator begin() const { return first; }
    Iterator end() const { return after; }
};

inline FlowList::Iterator FlowList::begin() const { return {*this, 0, size_}; }
inline FlowList::Iterator FlowList::end() const { return {*this, size_, size_}; }
inline FlowList::Range FlowList::range(FlowId first, FlowId count) const {
    return {Iterator(*this, first, first + count), Iterator(*this, first + count, first + count)};
}

/// The timed flows below `end` that start at `from` or later, by start and then by number. The list must outlive it.
class FlowsByStart {
public:
    FlowsByStart(const FlowList& list, Time from, FlowId end);

    /// `never` after the last.
    Time next_start() const { return due_.empty() ? sim::never : due_.front().start; }
    NumberedFlow pop();

private:
    /// The next flow of one of `drawn_`, or with `none` the next of the stored ones.
    struct Head {
        Time start;
        FlowId id;
        std::uint32_t part;
    };

    /// What is left of a part of the list that is drawn.
    struct Rest {
        FlowList::Iterator next;
        FlowId end;
    };

    static bool is_later(const Head& a, const Head& b) { return a.start != b.start ? a.start > b.start : a.id > b.id; }
    Head stored_head() const;

    const FlowList* list_;
    std::vector<std::uint32_t> stored_;  ///< Positions, the next one last.
    std::vector<Rest> drawn_;
    std::vector<Head> due_;  ///< A heap.
};

}  // namespace fmsim::models
