#include "sim/sync/reduction.h"

#include <algorithm>

namespace fmsim::sim {

void Tally::combine(const Tally& other) {
    next = std::min(next, other.next);
    if (other.bound < bound || (other.bound == bound && other.bounding_rank < bounding_rank)) {
        bound = other.bound;
        bounding_rank = other.bounding_rank;
    }
    granted = std::max(granted, other.granted);
    pause |= other.pause;
    path.catch_up(other.path);
}

Reduction::Reduction(TeamEndpoint& endpoint, std::vector<int> members)
    : endpoint_(endpoint),
      members_(std::move(members)),
      place_(place_of(endpoint.rank())),
      ranks_(static_cast<int>(members_.size())),
      handler_(endpoint.whole(), [this](fm::Message& message) { on_step(message); }) {}

int Reduction::place_of(int rank) const {
    return static_cast<int>(std::ranges::lower_bound(members_, rank) - members_.begin());
}

void Reduction::start(const Tally& own, std::span<const Notice> notices) {
    ++started_;
    current().tally.combine(own);
    current().notices.insert(current().notices.end(), notices.begin(), notices.end());
    step_ = 0;
    if (ranks_ > 1) send_step();
}

bool Reduction::advance() {
    while ((1 << step_) < ranks_) {
        if ((current().steps >> step_ & 1) == 0) return false;
        ++step_;
        if ((1 << step_) < ranks_) send_step();
    }
    return true;
}

std::uint64_t Reduction::batches_expected() const {
    std::uint64_t batches = 0;
    for (const Notice& notice : gathered_[(started_ - 1) % 2].notices) batches += notice.batches;
    return batches;
}

Tally Reduction::finish() {
    current().notices.clear();
    current().steps = 0;
    return std::exchange(current().tally, {});
}

void Reduction::send_step() {
    const int stride = 1 << step_;
    forwarded_.clear();
    std::erase_if(current().notices, [&](const Notice& notice) {
        const bool rides = ((notice.to - place_ + ranks_) % ranks_ & stride) != 0;
        if (rides) forwarded_.push_back(notice);
        return rides;
    });
    // A copy, as handlers may run while the message waits for room.
    const Tally tally = current().tally;
    const auto notices = std::as_bytes(std::span(forwarded_));
    const auto parity = static_cast<int>((started_ - 1) % 2);
    const int to = endpoint_.job_rank(members_[(place_ + stride) % ranks_]);
    fm::Endpoint& job = endpoint_.whole();
    job.begin_message(to, sizeof(tally) + notices.size(), handler_.id(), parity, step_);
    job.send_piece(&tally, sizeof(tally));
    if (!notices.empty()) job.send_piece(notices.data(), notices.size());
    job.end_message();
    job.flush();
}

void Reduction::on_step(fm::Message& message) {
    ++arrivals_;
    Gathered& gathered = gathered_[message.envelope().src_id];
    gathered.steps |= 1U << message.envelope().dest_id;
    Tally tally;
    message.receive(&tally, sizeof(tally));
    gathered.tally.combine(tally);
    while (!message.unread().empty()) message.receive(&gathered.notices.emplace_back(), sizeof(Notice));
}

}  // namespace fmsim::sim
