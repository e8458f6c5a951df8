#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "fm/deadlock.h"
#include "fm/job/control_link.h"
#include "fm/job/exit_watch.h"
#include "fm/job/fields.h"
#include "fm/supervisor.h"

namespace fmsim::fm {

/// Keeps the control links, a star around rank 0, on a thread of its own, so that a busy rank still shows that it lives
/// and still hears that another does not. Rank 0 passes on the first failure to everyone.
class Monitor final : public Supervisor {
public:
    Monitor(int rank, int ranks, std::chrono::milliseconds timeout,
            std::function<void(const JobFailed&)> end_busy_rank);
    ~Monitor();

    int rank() const { return rank_; }
    int ranks() const { return static_cast<int>(hosts_.size()); }
    std::chrono::milliseconds timeout() const { return timeout_; }

    void add_link(int rank, tcp::Stream stream);
    void set_host(int rank, const std::string& host);
    /// For a rank whose process this one can see: the system then tells how it ended.
    void set_process(int rank, pid_t process);
    /// "rank 3 on node7"
    std::string describe(int rank);

    /// Gives every rank every rank's value. While it waits, it keeps calling `meanwhile`, if there is one.
    Fields all_gather(std::string value, const std::function<void()>& meanwhile = {});

    /// Tells rank 0, which fails the job once all ranks are blocked with nothing on its way.
    void report_blocked(const BlockedRank& report);

    /// Fails the job, unless it has failed already, and waits briefly until the others know.
    void fail(const JobFailed& failure);
    /// Parts from the others in peace.
    void leave();

    int alarm() const override { return alarm_.get(); }

private:
    using Clock = ControlLink::Clock;
    using Lock = std::unique_lock<std::mutex>;

    void record_loss(const PeerUnreachable& peer) override;
    JobFailed failure() override;
    std::string take_gathered(Lock& lock, int rank, const std::function<void()>& meanwhile);
    void stop(Lock& lock);
    void announce_exit(int status);

    // These need the mutex.
    std::string name(int rank) const;
    JobFailed loss_of(const PeerUnreachable& peer) const;
    std::string how_it_ended(int rank) const;
    void tell_links(const ControlLink::Packet& packet);
    void record(const JobFailed& failure);
    void note_blocked(const BlockedRank& report);
    void run();
    void serve_links(Lock& lock);
    void serve(int rank, ControlLink& link);
    void beat();
    void end_if_busy(Lock& lock);

    const int rank_;
    const std::chrono::milliseconds timeout_;
    const Clock::duration beat_interval_;
    const std::function<void(const JobFailed&)> end_busy_rank_;
    const Descriptor alarm_;
    const Descriptor nudge_;  ///< Makes the thread look at its links again.

    std::mutex mutex_;
    std::condition_variable changed_;
    Fields hosts_;
    DeadlockDetector deadlock_;
    std::map<int, pid_t> processes_;
    std::map<int, int> exit_statuses_;  ///< Of ranks that have called exit, and may still leave in peace.
    std::map<int, ControlLink> links_;
    std::map<int, std::deque<std::string>> gathered_;
    std::optional<JobFailed> failure_;
    Clock::time_point next_beat_ = Clock::now();
    Clock::time_point end_busy_at_ = Clock::time_point::max();
    Clock::time_point stop_at_ = Clock::time_point::max();
    bool leaving_ = false;
    std::thread thread_;
    ExitWatch exit_watch_{[this](int status) { announce_exit(status); }};
};

}  // namespace fmsim::fm
