#include "models/flow_list.h"

#include <algorithm>
#include <span>
#include <stdexcept>

namespace fmsim::models {
namespace {

/// Fewer flows than this are stored: they take less than what their stream may keep alive.
constexpr FlowId least_drawn = 1024;
/// Between waypoints. The least keeps small ones under a byte a flow, and the most bounds the time to find a flow.
constexpr std::size_t least_spacing = 256, most_spacing = 8192;
constexpr std::size_t most_bytes_per_flow = 4;

FlowSpec flow_of(const TimedMessage& message, std::uint32_t transport) {
    return {message.from, message.to, message.bytes, message.at, transport};
}

TimedMessage next_of(MessageStream& stream) {
    const std::optional<TimedMessage> message = stream.next();
    if (!message) throw std::logic_error("a copy of a program's stream has fewer messages than its original");
    return *message;
}

}  // namespace

struct FlowList::Drawn {
    /// The stream as it was before a flow, and that flow's start.
    struct Waypoint {
        Time start;
        std::unique_ptr<const MessageStream> stream;
    };

    FlowId first;
    FlowId end;
    std::size_t stored_before;
    std::uint32_t transport;
    FlowId spacing;
    std::vector<Waypoint> waypoints;
    Time last_start;
    /// In place of a stream. All its flows count as starting at `last_start`.
    std::shared_ptr<const Job> job = {};
    bool job_is_timed = false;

    FlowSpec posted(FlowId id) const {
        const JobMessage message = job->message(id - first);
        const bool is_timed = job_is_timed && message.starts_after != sim::never;
        return {message.from,  message.to,
                message.bytes, is_timed ? last_start + message.starts_after : last_start,
                transport,     is_timed ? FlowSpec::posted_at_start : FlowSpec::posted};
    }

    std::unique_ptr<MessageStream> stream_before(FlowId id) const {
        auto stream = waypoints[(id - first) / spacing].stream->copy();
        for (FlowId skipped = (id - first) % spacing; skipped > 0; --skipped) stream->next();
        return stream;
    }

    Time start_of(FlowId id) const { return id + 1 == end ? last_start : next_of(*stream_before(id)).at; }

    /// The first flow that starts at `time` or later, or else `end`.
    FlowId first_from(Time time) const {
        if (last_start < time) return end;
        const auto after = std::ranges::lower_bound(waypoints, time, {}, &Waypoint::start);
        if (after == waypoints.begin()) return first;
        FlowId id = first + static_cast<FlowId>(after - waypoints.begin() - 1) * spacing;
        for (const auto stream = stream_before(id); next_of(*stream).at < time;) ++id;
        return id;
    }
};

void FlowList::append(MessageStream& messages, std::uint32_t transport,
                      const std::function<void(const TimedMessage&, std::uint64_t)>& check) {
    const std::size_t spacing = std::max(least_spacing, messages.copy_bytes() / most_bytes_per_flow);
    if (spacing > most_spacing) {
        while (const std::optional<TimedMessage> message = messages.next()) {
            check(*message, std::uint64_t{size_} + 1);
            push_back(flow_of(*message, transport));
        }
        return;
    }
    Drawn part{size_, size_, stored_.size(), transport, static_cast<FlowId>(spacing), {}, {}};
    for (std::size_t to_waypoint = 0;; --to_waypoint) {
        std::unique_ptr<const MessageStream> before = to_waypoint == 0 ? messages.copy() : nullptr;
        const std::optional<TimedMessage> message = messages.next();
        if (!message) break;
        check(*message, std::uint64_t{part.end} + 1);
        if (before) {
            part.waypoints.push_back({message->at, std::move(before)});
            to_waypoint = spacing;
        }
        part.last_start = message->at;
        ++part.end;
    }
    if (part.end - part.first >= least_drawn) {
        size_ = part.end;
        drawn_.push_back(std::make_shared<const Drawn>(std::move(part)));
    } else if (part.end > part.first) {
        for (const auto stream = part.stream_before(part.first); size_ < part.end;)
            push_back(flow_of(next_of(*stream), transport));
    }
}

void FlowList::append(std::shared_ptr<const Job> job, std::uint32_t transport, Time start, bool is_timed) {
    const auto rows = static_cast<FlowId>(job->messages());
    if (rows == 0) return;
    first_posted_ = std::min(first_posted_, size_);
    jobs_.push_back({size_ + rows, size_ - connections() + rows});
    drawn_.push_back(std::make_shared<const Drawn>(
        Drawn{size_, size_ + rows, stored_.size(), transport, 1, {}, start, std::move(job), is_timed}));
    size_ += rows;
}

std::uint32_t FlowList::connection_after_job(FlowId id) const {
    const auto after = std::ranges::upper_bound(jobs_, id, {}, &JobRows::end);
    return after == jobs_.begin() ? id : id - after[-1].rows_so_far;
}

FlowId FlowList::flow_after_job(std::uint32_t connection) const {
    const auto next_connection = [](const JobRows& job) { return job.end - job.rows_so_far; };
    return connection + std::ranges::upper_bound(jobs_, connection, {}, next_connection)[-1].rows_so_far;
}

void FlowList::truncate(FlowId size) {
    std::erase_if(jobs_, [&](const JobRows& job) { return job.end > size; });
    if (jobs_.empty()) first_posted_ = none;
    stored_.resize(stored_before(size));
    drawn_.resize(part_at(size));
    size_ = size;
}

void FlowList::reserve_more(std::size_t flows) {
    const std::size_t needed = stored_.size() + flows;
    if (needed > stored_.capacity()) stored_.reserve(std::max(needed, stored_.size() * 3 / 2));
}

std::size_t FlowList::part_at(FlowId id) const {
    return std::ranges::upper_bound(drawn_, id, {}, &Drawn::end) - drawn_.begin();
}

std::size_t FlowList::stored_before(FlowId id) const {
    const std::size_t part = part_at(id);
    if (part == drawn_.size()) return stored_.size() - (size_ - id);
    return drawn_[part]->stored_before - (drawn_[part]->first - std::min(id, drawn_[part]->first));
}

FlowId FlowList::id_of_stored(std::size_t position) const {
    const auto after = std::ranges::upper_bound(drawn_, position, {}, &Drawn::stored_before);
    if (after == drawn_.begin()) return static_cast<FlowId>(position);
    return after[-1]->end + static_cast<FlowId>(position - after[-1]->stored_before);
}

FlowSpec FlowList::find(FlowId id) const { return *Iterator(*this, id, size_); }

FlowSpec FlowList::at(FlowId id) const {
    if (id >= size_) throw std::out_of_range("there is no such flow");
    return (*this)[id];
}

FlowSpec& FlowList::stored(FlowId id) {
    if (id >= size_ || stored_before(id) == stored_before(id + 1)) throw std::out_of_range("the flow is not stored");
    return stored_[stored_before(id)];
}

std::vector<FlowId> FlowList::untimed(FlowId first, FlowId end) const {
    std::vector<FlowId> ids;
    for (std::size_t position = stored_before(first), last = stored_before(end); position < last; ++position) {
        if (stored_[position].trigger != none) ids.push_back(id_of_stored(position));
    }
    return ids;
}

FlowList::Starts FlowList::timed_starts_before(Time limit, FlowId end) const {
    Starts starts;
    const auto add = [&](Time start) { starts = {std::min(starts.first, start), std::max(starts.last, start)}; };
    for (const FlowSpec& flow : std::span(stored_).first(stored_before(end))) {
        if (flow.trigger == none && flow.start < limit) add(flow.start);
    }
    for (const auto& part : std::span(drawn_).first(part_at(end))) {
        if (part->job) continue;
        const FlowId late = part->first_from(limit);
        if (late == part->first) continue;
        add(part->waypoints.front().start);
        add(part->start_of(late - 1));
    }
    return starts;
}

FlowId FlowList::count_from(Time limit, FlowId first, FlowId count) const {
    const FlowId end = first + count;
    FlowId late = 0;
    for (std::size_t position = stored_before(first), last = stored_before(end); position < last; ++position)
        late += stored_[position].start >= limit;
    for (std::size_t part = part_at(first); part < drawn_.size() && drawn_[part]->first < end; ++part) {
        const FlowId to = std::min(end, drawn_[part]->end);
        late += to - std::clamp(drawn_[part]->first_from(limit), first, to);
    }
    return late;
}

FlowList::Iterator::Iterator(const FlowList& list, FlowId id, FlowId end) : list_(&list), end_(end) { seek(id); }

FlowList::Iterator& FlowList::Iterator::operator=(const Iterator& other) {
    if (this == &other) return *this;
    list_ = other.list_;
    id_ = other.id_;
    end_ = other.end_;
    part_end_ = other.part_end_;
    position_ = other.position_;
    stream_ = other.stream_ ? other.stream_->copy() : nullptr;
    flow_ = other.flow_;
    return *this;
}

void FlowList::Iterator::seek(FlowId id) {
    id_ = id;
    stream_.reset();
    if (id >= end_) return;
    const std::size_t index = list_->part_at(id);
    const Drawn* part = index < list_->drawn_.size() ? list_->drawn_[index].get() : nullptr;
    if (part && part->first <= id && part->job) {
        part_end_ = id + 1;
        flow_ = part->posted(id);
    } else if (part && part->first <= id) {
        part_end_ = std::min(end_, part->end);
        stream_ = part->stream_before(id);
        flow_ = flow_of(next_of(*stream_), part->transport);
    } else {
        part_end_ = part ? std::min(end_, part->first) : end_;
        position_ = list_->stored_before(id);
        flow_ = list_->stored_[position_];
    }
}

FlowList::Iterator& FlowList::Iterator::operator++() {
    if (++id_ >= part_end_) {
        seek(id_);
    } else {
        flow_ = stream_ ? flow_of(next_of(*stream_), flow_.transport) : list_->stored_[++position_];
    }
    return *this;
}

void FlowList::Iterator::skip_to(FlowId id) {
    if (id == id_ + 1) return void(++*this);
    if (!stream_ || id >= part_end_) return seek(id);
    const Drawn& part = *list_->drawn_[list_->part_at(id)];
    if ((id - part.first) % part.spacing < id - id_) return seek(id);
    while (id_ < id) ++*this;
}

FlowsByStart::FlowsByStart(const FlowList& list, Time from, FlowId end) : list_(&list) {
    const std::vector<FlowSpec>& stored = list.stored_;
    for (auto position = static_cast<std::uint32_t>(list.stored_before(end)); position-- > 0;) {
        if (stored[position].trigger == none && stored[position].start >= from) stored_.push_back(position);
    }
    const auto start_at = [&](std::uint32_t position) { return stored[position].start; };
    if (!std::ranges::is_sorted(stored_, std::greater(), start_at))
        std::ranges::stable_sort(stored_, std::greater(), start_at);
    if (!stored_.empty()) due_.push_back(stored_head());
    for (const auto& part : std::span(list.drawn_).first(list.part_at(end))) {
        const FlowId first = part->first_from(from);
        if (first == part->end || part->job) continue;
        drawn_.push_back({FlowList::Iterator(list, first, part->end), part->end});
        due_.push_back({(*drawn_.back().next).start, first, static_cast<std::uint32_t>(drawn_.size() - 1)});
    }
    std::ranges::make_heap(due_, is_later);
}

FlowsByStart::Head FlowsByStart::stored_head() const {
    return {list_->stored_[stored_.back()].start, list_->id_of_stored(stored_.back()), none};
}

NumberedFlow FlowsByStart::pop() {
    std::ranges::pop_heap(due_, is_later);
    Head& head = due_.back();
    const NumberedFlow flow{head.id, head.part == none ? list_->stored_[stored_.back()] : *drawn_[head.part].next};
    bool has_more = false;
    if (head.part == none) {
        stored_.pop_back();
        has_more = !stored_.empty();
        if (has_more) head = stored_head();
    } else {
        Rest& rest = drawn_[head.part];
        has_more = (++rest.next).id() < rest.end;
        head = {(*rest.next).start, rest.next.id(), head.part};
    }
    if (has_more) {
        std::ranges::push_heap(due_, is_later);
    } else {
        due_.pop_back();
    }
    return flow;
}

}  // namespace fmsim::models
