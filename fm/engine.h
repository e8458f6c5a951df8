#pragma once

#include <array>
#include <bitset>
#include <exception>
#include <list>
#include <map>
#include <set>

#include "fm/batch.h"
#include "fm/clock.h"
#include "fm/deadlock.h"
#include "fm/inbox.h"
#include "fm/outgoing.h"
#include "fm/supervisor.h"
#include "fm/yield_policy.h"

namespace fmsim::fm {

class Sealer;

/// Throws a bad_rank.
void check_rank(int rank, int ranks);

struct EngineSetup {
    int rank = 0;
    /// The transport to each rank; this rank's own entry is not used. They and the supervisor outlive the engine.
    std::vector<Transport*> routes;
    Supervisor* supervisor = nullptr;
    /// Whether ranks outnumber processors, so that spinning only delays the rank that is waited for.
    bool crowded = false;
    /// Outlives the engine. Without one, private messages travel as others do.
    Sealer* sealer = nullptr;
    /// Passes a report on to the job's DeadlockDetector, if it has one.
    std::function<void(const BlockedRank&)> report_blocked = [](const BlockedRank&) {};
};

/// What an Endpoint does once a call has passed its checks: engine.cc moves messages, pacing.cc and long_messages.cc
/// bound how many are on their way, and waiting.cc waits for them.
class Endpoint::Engine : private Receiver {
public:
    explicit Engine(const EngineSetup& setup);
    virtual ~Engine() = default;

    /// The last barrier. Messages that arrive after it are dropped.
    void finish();
    /// Lets the transports advance, for the sake of peers that are still finishing.
    void linger();

private:
    friend class Endpoint;
    friend class CallName;
    using Duration = std::chrono::nanoseconds;
    class ProfiledCall;
    enum class Polling { within_budget, always };

    /// How much a sender's window holds, and how much one rank's messages may add to the backlogs before they pause.
    static constexpr std::size_t queue_limit_bytes = std::size_t{4} << 20;
    /// A sender that is silent for this long in its turn has gone on to other work, and the next one is cleared too.
    static constexpr Duration longest_idle_turn = std::chrono::milliseconds(100);

    /// How far the long message at the front of a backlog has come.
    enum class Clearance { unasked, asked, asked_urgently, given };

    struct Peer {
        Transport* transport = nullptr;
        std::size_t max_frame_bytes = 0;
        std::list<Outgoing> backlog;
        std::uint64_t backlog_sent = 0;  ///< How many messages have ever left the backlog.
        bool sent_since_barrier = false;
        /// The purposes of its barrier frames that are not yet used, oldest first. One barrier brings at most one.
        std::vector<std::uint32_t> barrier_arrivals;
        PeerCounters counters;
        /// The frames of barriers and pacing, and messages for no handler: all that `counters` leaves out.
        std::uint64_t others_sent = 0, others_handled = 0;
        std::uint64_t window_start = 0;  ///< The weight_sent() at the last request for room.
        int unanswered = 0;              ///< Requests for room made for this rank's own sake.
        Clearance clearance = Clearance::unasked;

        // What this peer's messages set off. Only the peer is held back for it.
        std::size_t backlog_caused_bytes = 0;
        std::set<int> forwarded_to;  ///< Where their handlers have sent since its last request for room.
        bool cleared = false;        ///< It may send a long message, and has not finished.

        /// Roughly the memory that the messages would take in an inbox.
        std::uint64_t weight_sent() const { return counters.bytes_sent + 64 * counters.messages_sent; }
        bool window_is_full() const { return weight_sent() - window_start >= queue_limit_bytes; }
    };

    /// A request for room whose answer waits for requests that this rank has made in turn.
    struct PassedOn {
        int source;
        std::int32_t ticket;
        int awaited;
    };

    struct RequestToSend {
        int source;
        bool urgent = false;
    };

    int size() const { return static_cast<int>(peers_.size()); }

    void check_may_call(const char* call);
    void check_may_wait(const char* call);
    void check_may_send(int to, std::size_t length, int handler);

    /// The first of `parts` is `header`, and none is empty.
    void post(int to, const FrameHeader& header, std::span<const ByteView> parts);
    /// Counts a user's message as sent, and returns its place in the batch if it has one.
    std::byte* count_and_batch(int to, std::size_t length) {
        PeerCounters& counters = peers_[to].counters;
        ++counters.messages_sent;
        counters.bytes_sent += length;
        return batch_.extend(to, sizeof(FrameHeader) + length);
    }
    void send_batch();
    void post_control(int to, FrameKind kind, int step = 0, std::int32_t ticket = 0);
    void post_to_self(const FrameHeader& header, std::span<const ByteView> pieces);
    void post_later(int to, Outgoing message, bool may_wait);
    void keep_copy(Outgoing& message);
    void count_backlog(int cause, std::ptrdiff_t more_bytes);
    bool advance_backlog(int to);
    bool advance_backlogs();
    void flush_transports();

    /// One round of sending, receiving and handling, within a budget of bytes. Returns whether anything moved.
    bool progress(std::size_t budget = everything, Polling polling = Polling::within_budget);
    void on_frame(int source, ByteView frame) noexcept override;
    void take_message(int source, ByteView& frame);
    void handle_stored();
    void handle(int source, int cause, const FrameHeader& header, const std::byte* payload);
    void handle_unset(int source, int handler);
    void handle_control(int source, const FrameHeader& header);

    /// Ends a full window to `to`, and waits for the one before it.
    void pace(int to);
    void request_room(int to, std::int32_t ticket, int hops);
    void on_room_request(int source, const FrameHeader& request);
    void on_room_grant(int source, const FrameHeader& grant);
    /// For a probe that looks past the stored messages: what it seeks may be waiting for room.
    void make_room_out_of_turn();

    bool try_send_at_once(int to, const FrameHeader& header);
    /// Whether the first message of the backlog may go. If it needs clearance, this asks for it.
    bool may_advance(int to);
    void on_request_to_send(int source, const FrameHeader& request);
    void on_clear_to_send(int source);
    void on_long_frame(int source, bool ends_message);
    /// Follows a poll, and so the handling of what was stored before. Only silence until the poll began counts against
    /// a sender: the time since may have gone into handlers. Returns whether it cleared one.
    bool clear_next_sender(Duration polled_at, Polling polling);

    /// Makes progress until `done`, or for at most `limit`. Returns done().
    template <class Done>
    bool wait_until(Done done, Duration limit = Duration::max());
    bool rest(Duration now, Duration waited, Duration limit);
    bool sleep(Duration waited, Duration limit);
    /// Returns false if more than a message could end the wait.
    bool try_report_blocked();
    bool wait_for_message(Duration limit);
    /// Waits on behalf of a send to `peer`, and counts that.
    template <class Done>
    void stall(Peer& peer, Done done);
    void wait_until_sent(Peer& peer);
    void wait_for_room(Peer& peer);
    void handle_own_flood();
    void flush();
    /// Without `members`, it is among all ranks.
    void barrier(std::uint32_t purpose, std::span<const int> members = {});
    void complete_barrier();
    int barrier_size() const { return barrier_members_.empty() ? size() : static_cast<int>(barrier_members_.size()); }
    /// The member of the present barrier that comes `distance` after this rank, which is less than barrier_size().
    int barrier_member(int distance) const;
    void confirm_sends();

    int rank_;
    bool crowded_;
    Supervisor& supervisor_;
    Sealer* sealer_;
    std::function<void(const BlockedRank&)> report_blocked_;
    std::vector<Peer> peers_;
    std::vector<Transport*> transports_;
    std::array<Handler, max_handlers> handlers_;
    std::bitset<max_handlers> removed_handlers_;
    Inbox inbox_;
    Clock clock_;
    Profiler* profiler_ = nullptr;
    const char* waiting_call_ = "";     ///< The endpoint's own call that last waited.
    const char* outer_call_ = nullptr;  ///< From a CallName.

    // The message between begin_message and end_message.
    int open_to_ = any;
    std::size_t open_ceiling_ = 0;
    FrameHeader open_header_;
    std::vector<ByteView> open_parts_;

    Batch batch_;
    std::vector<int> backlogged_;
    bool unflushed_ = false;

    std::map<std::int32_t, PassedOn> passed_on_;  ///< By this rank's own ticket.
    std::int32_t last_ticket_ = 0;

    std::vector<RequestToSend> requests_to_send_;  ///< Oldest first.
    int turn_ = any;                               ///< The sender that was cleared last, until its message is whole.
    Duration turn_moved_at_ = {};

    int cause_;  ///< Of the message that is being handled, or was last.
    std::size_t budget_ = 0;
    std::size_t handled_bytes_ = 0;  ///< Ever, and free to wrap.
    std::exception_ptr deferred_error_;
    bool in_handler_ = false;
    bool finished_ = false;

    std::vector<int> sent_since_barrier_;
    int awaited_fences_ = 0;
    /// How far the present barrier has come. A handler's exception may interrupt it, and the next call goes on from
    /// here.
    int barrier_steps_sent_ = 0;
    int barrier_steps_done_ = 0;
    std::uint32_t barrier_purpose_ = 0;
    std::vector<int> barrier_members_;  ///< Rotated so that this rank is first. Empty for all ranks.

    bool shares_core_ = false;  ///< Whether the last yield let another process run.
    YieldPolicy yields_;
    std::vector<pollfd> descriptors_;
    std::uint64_t polls_ = 0;
    std::uint64_t sleeps_ = 0;
};

/// Reports a scope to the profiler, if there is one.
class Endpoint::Engine::ProfiledCall {
public:
    ProfiledCall(Engine& engine, Call call, int peer = any, std::size_t bytes = 0)
        : engine_(engine), profiler_(engine.profiler_), call_(call) {
        if (profiler_ != nullptr) [[unlikely]] {
            profiler_->enter(call, peer, bytes);
            start_ = engine_.clock_.now();
        }
    }
    ProfiledCall(const ProfiledCall&) = delete;
    ~ProfiledCall() {
        if (profiler_ != nullptr) [[unlikely]]
            profiler_->leave(call_, engine_.clock_.now() - start_);
    }

private:
    Engine& engine_;
    Profiler* profiler_;
    Call call_;
    Duration start_ = {};
};

}  // namespace fmsim::fm
