#include "fm/job/monitor.h"

#include <fmt/format.h>
#include <sys/eventfd.h>

#include "fm/job/processes.h"
#include "fm/job/signal_block.h"

namespace fmsim::fm {
namespace {

using namespace std::chrono_literals;

/// The peer's last heartbeat came before it fell silent, and the job is to be over when the timeout is.
constexpr double silent_share_of_timeout = 0.9;
constexpr int beats_per_timeout = 20;
constexpr std::chrono::milliseconds longest_beat_interval = 250ms;
/// How long to wait for rank 0's word on why a connection broke, and for peers to hang up.
constexpr std::chrono::milliseconds patience = 500ms;

Descriptor make_event() {
    return Descriptor(checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot make an eventfd"));
}

JobFailed parse_failure(std::string_view body, int sender) {
    const Fields fields = unpack(body, 4, sender);
    return {std::atoi(fields[0].c_str()), fields[2], std::atoi(fields[1].c_str()), !fields[3].empty()};
}

ControlLink::Packet packet_of(const JobFailed& failure) {
    return ControlLink::packet(
        Control::failure, pack({std::to_string(failure.rank()), std::to_string(failure.exit_status()), failure.what(),
                                failure.lost() ? "lost" : ""}));
}

}  // namespace

Monitor::Monitor(int rank, int ranks, std::chrono::milliseconds timeout,
                 std::function<void(const JobFailed&)> end_busy_rank)
    : rank_(rank),
      timeout_(timeout),
      beat_interval_(std::clamp(timeout / beats_per_timeout, 1ms, longest_beat_interval)),
      end_busy_rank_(std::move(end_busy_rank)),
      alarm_(make_event()),
      nudge_(make_event()),
      hosts_(ranks),
      deadlock_(ranks) {}

Monitor::~Monitor() {
    Lock lock(mutex_);
    stop(lock);
}

void Monitor::add_link(int rank, tcp::Stream stream) {
    const Lock lock(mutex_);
    ControlLink& link = links_.try_emplace(rank, rank, std::move(stream)).first->second;
    if (failure_) link.send(packet_of(*failure_));
    ::eventfd_write(nudge_.get(), 1);
    if (thread_.joinable()) return;
    const SignalBlock inherited = SignalBlock::all();
    thread_ = std::thread(&Monitor::run, this);
}

void Monitor::set_host(int rank, const std::string& host) {
    const Lock lock(mutex_);
    hosts_[rank] = host;
}

void Monitor::set_process(int rank, pid_t process) {
    const Lock lock(mutex_);
    processes_[rank] = process;
}

std::string Monitor::describe(int rank) {
    const Lock lock(mutex_);
    return name(rank);
}

std::string Monitor::name(int rank) const {
    const bool known = rank >= 0 && rank < ranks() && !hosts_[rank].empty();
    return known ? fmt::format("rank {} on {}", rank, hosts_[rank]) : fmt::format("rank {}", rank);
}

Fields Monitor::all_gather(std::string value, const std::function<void()>& meanwhile) {
    Lock lock(mutex_);
    if (rank_ != 0) {
        tell_links(ControlLink::packet(Control::gather, value));
        const Fields answer = unpack(take_gathered(lock, 0, meanwhile), 2, 0);
        if (answer[0] != std::to_string(ranks()))
            throw Error(ErrorCode::bad_setup,
                        fmt::format("rank {} was started as one of {} ranks, but rank 0 as one of {}", rank_, ranks(),
                                    answer[0]));
        return unpack(answer[1], hosts_.size(), 0);
    }
    Fields values{std::move(value)};
    for (int rank = 1; rank < ranks(); ++rank) values.push_back(take_gathered(lock, rank, meanwhile));
    tell_links(ControlLink::packet(Control::gather, pack({std::to_string(ranks()), pack(values)})));
    return values;
}

std::string Monitor::take_gathered(Lock& lock, int rank, const std::function<void()>& meanwhile) {
    std::deque<std::string>& values = gathered_[rank];
    while (!changed_.wait_for(lock, meanwhile ? 200us : 1s, [&] { return !values.empty() || failure_; })) {
        lock.unlock();
        if (meanwhile) meanwhile();
        lock.lock();
    }
    if (values.empty()) {
        lock.unlock();
        throw_failure();
    }
    std::string value = std::move(values.front());
    values.pop_front();
    return value;
}

void Monitor::report_blocked(const BlockedRank& report) {
    const Lock lock(mutex_);
    if (rank_ == 0) return note_blocked(report);
    tell_links(ControlLink::packet(Control::blocked, report.encode()));
}

void Monitor::note_blocked(const BlockedRank& report) {
    if (const std::optional<std::string> deadlock = deadlock_.note(report)) record({rank_, *deadlock});
}

void Monitor::fail(const JobFailed& failure) {
    Lock lock(mutex_);
    record(failure);
    stop(lock);
}

void Monitor::leave() {
    Lock lock(mutex_);
    leaving_ = true;
    tell_links(ControlLink::packet(Control::goodbye));
    stop(lock);
}

void Monitor::announce_exit(int status) {
    const Lock lock(mutex_);
    tell_links(ControlLink::packet(Control::exiting, std::to_string(status)));
}

void Monitor::record_loss(const PeerUnreachable& peer) {
    Lock lock(mutex_);
    changed_.wait_for(lock, patience, [&] { return failure_ || links_.empty(); });
    record(loss_of(peer));
}

JobFailed Monitor::failure() {
    const Lock lock(mutex_);
    end_busy_at_ = Clock::time_point::max();
    return *failure_;
}

void Monitor::stop(Lock& lock) {
    end_busy_at_ = Clock::time_point::max();
    if (!thread_.joinable()) return;
    stop_at_ = Clock::now() + patience;
    for (auto& [rank, link] : links_) link.hang_up();
    ::eventfd_write(nudge_.get(), 1);
    // end_busy_rank may itself fail the job. Of several other threads that do so, only one waits.
    std::thread ending = thread_.get_id() == std::this_thread::get_id() ? std::thread() : std::move(thread_);
    lock.unlock();
    if (ending.joinable()) ending.join();
}

JobFailed Monitor::loss_of(const PeerUnreachable& peer) const {
    return {peer.rank, fmt::format("{} is lost: {}", name(peer.rank), peer.what()), 1, true};
}

std::string Monitor::how_it_ended(int rank) const {
    std::optional<Ending> ending = processes_.contains(rank) ? ending_of(processes_.at(rank)) : std::nullopt;
    if (!ending && exit_statuses_.contains(rank)) ending = Ending{exit_statuses_.at(rank)};
    if (!ending) return "its process ended without calling exit: it crashed, was killed or ran out of memory";
    return fmt::format("it {}{}", ending->story(), ending->signal == 0 ? " before the end of the job" : "");
}

void Monitor::tell_links(const ControlLink::Packet& packet) {
    for (auto& [rank, link] : links_) {
        link.send(packet);
        if (link.watch().events & POLLOUT) ::eventfd_write(nudge_.get(), 1);
    }
}

void Monitor::record(const JobFailed& failure) {
    if (failure_ || leaving_) return;
    failure_ = failure;
    end_busy_at_ = Clock::now() + std::clamp<Clock::duration>(timeout_ / beats_per_timeout, 250ms, 1s);
    tell_links(packet_of(failure));
    for (auto& [rank, link] : links_) link.hang_up();
    failed_ = true;
    ::eventfd_write(alarm_.get(), 1);
    changed_.notify_all();
}

void Monitor::run() {
    Lock lock(mutex_);
    while (stop_at_ == Clock::time_point::max() || (!links_.empty() && Clock::now() < stop_at_)) {
        serve_links(lock);
        if (Clock::now() >= next_beat_) beat();
        end_if_busy(lock);
    }
}

void Monitor::serve_links(Lock& lock) {
    std::vector<pollfd> descriptors;
    std::vector<int> ranks;
    for (const auto& [rank, link] : links_) {
        descriptors.push_back(link.watch());
        ranks.push_back(rank);
    }
    descriptors.push_back({nudge_.get(), POLLIN, 0});
    const auto rest = std::chrono::ceil<std::chrono::milliseconds>(std::min(next_beat_, end_busy_at_) - Clock::now());
    lock.unlock();
    ::poll(descriptors.data(), descriptors.size(), static_cast<int>(std::max(rest, 0ms).count()));
    lock.lock();

    eventfd_t nudges = 0;
    if (descriptors.back().revents != 0) ::eventfd_read(nudge_.get(), &nudges);
    for (std::size_t index = 0; index < ranks.size(); ++index) {
        if (descriptors[index].revents != 0) serve(ranks[index], links_.at(ranks[index]));
    }
}

void Monitor::serve(int rank, ControlLink& link) {
    bool parted = false;
    try {
        link.serve([&](Control kind, std::string_view body) {
            if (kind == Control::gather) {
                gathered_[rank].emplace_back(body);
                changed_.notify_all();
            }
            if (kind == Control::failure) record(parse_failure(body, rank));
            if (kind == Control::blocked) note_blocked(BlockedRank::decode(rank, body));
            if (kind == Control::exiting) exit_statuses_[rank] = std::atoi(std::string(body).c_str());
            parted |= kind == Control::goodbye;
        });
    } catch (const tcp::StreamBroken& broken) {
        const bool ended = broken.cause == tcp::StreamBroken::hung_up;
        if (!parted && !failure_ && !leaving_) record(loss_of({rank, ended ? how_it_ended(rank) : broken.what()}));
        parted = true;
    } catch (const PeerUnreachable& peer) {
        record(loss_of(peer));
        parted = true;
    }
    if (parted) links_.erase(rank);
}

void Monitor::beat() {
    const Clock::time_point now = Clock::now();
    // If this process was itself stopped, as a whole job is by Ctrl-Z, the others' silence shows nothing.
    const bool overslept = now - next_beat_ > timeout_ / 4;
    next_beat_ = now + beat_interval_;
    std::erase_if(links_, [&](auto& entry) {
        if (overslept) links_.at(entry.first).excuse_silence();
        const Clock::duration silence = now - entry.second.last_heard();
        if (silence < timeout_ * silent_share_of_timeout) return false;
        record(
            loss_of({entry.first, fmt::format("it is frozen or cut off, and has been silent for {:.1f} s (--timeout)",
                                              silence / 1.0s)}));
        return true;
    });
    tell_links(ControlLink::packet(Control::heartbeat));
}

void Monitor::end_if_busy(Lock& lock) {
    if (Clock::now() < end_busy_at_) return;
    end_busy_at_ = Clock::time_point::max();
    lock.unlock();
    end_busy_rank_(*failure_);
    lock.lock();
}

}  // namespace fmsim::fm
