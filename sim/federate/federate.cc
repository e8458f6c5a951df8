#include <fmsim/fm/job.h>
#include <fmsim/sim/federate.h>
#include <fmsim/sim/transfers.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "sim/federate/inbox.h"
#include "sim/federate/members.h"
#include "sim/federate/seconds.h"
#include "sim/federate/spoke.h"
#include "sim/outboxes.h"

namespace fmsim::sim {
namespace {

constexpr const char* network_takes_no_messages = "it takes transfers, and no messages; see <fmsim/transfers.h>";

/// A message has its time both ways, and its receiver goes by the one that it counts in.
struct MessageHeader {
    Time time;
    double seconds;
    std::uint64_t length;
};

/// The time of a message or an arrival, in both ways.
struct Due {
    Time time;
    double seconds;
};

}  // namespace

class Federate::State final : public Participant {
public:
    State(fm::Endpoint* borrowed, const FederateOptions& options)
        : job_(borrowed ? std::nullopt : std::optional(fm::Job::join())),
          team_(borrowed ? *borrowed : job_->endpoint(), "Federate::Federate"),
          members_(meet(options)),
          lookahead_(count(), never),
          outboxes_(count()) {
        if (const std::optional<int> network = members_.network())
            spoke_ = std::make_unique<Spoke>(team_, members_.rank_of(*network), *this);
    }

    ~State() override {
        if (job_ && !left_) job_->fail(describe(id()) + " ended without leaving");
    }

    int id() const { return members_.own_id(); }
    int count() const { return members_.count(); }
    Time now() const { return now_; }

    int find(const std::string& name) const { return members_.find(name); }

    void declare_channel(int to, Time lookahead) {
        const auto refuse = [&](const char* reason) {
            throw FederateError(
                fmt::format("{} cannot declare a channel to {}: {}", describe(id()), describe(to), reason));
        };
        if (to < 0 || to >= count()) refuse("there is no such federate");
        if (to == id()) refuse("a federate schedules its own events itself");
        if (to == members_.network()) refuse(network_takes_no_messages);
        if (lookahead <= Time{0}) refuse("the lookahead must be at least 1 ps");
        if (channels_fixed_) refuse("channels are fixed by the first send or advance");
        lookahead_[to] = std::min({lookahead_[to], lookahead, max_time});
    }

    void send(int to, Time time, const void* bytes, std::size_t length) {
        if (time < earliest_send(to, now_) || time > max_time || length > max_message_bytes) refuse_send(to, time);
        post(to, {time, seconds_not_before(time), length}, bytes);
    }

    void send_seconds(int to, double seconds, const void* bytes, std::size_t length) {
        const Time time = from_seconds(seconds);
        const Time earliest = earliest_send(to, in_seconds_ && now_ != never ? nearest_time(granted_seconds_) : now_);
        if (time > max_time || earliest - time > rounding_error(seconds) || length > max_message_bytes)
            refuse_send(to, time);
        if (seconds <= now_seconds())
            throw FederateError(fmt::format("{} cannot send {} a message for {} s: that is not after its own time",
                                            describe(id()), describe(to), seconds));
        // A margin can be too narrow for the rounding. The receiver then checks that the message is not late.
        const Time promised = saturating_add(now_, lookahead_[to] - rounding_margin(lookahead_[to]));
        post(to, {std::min(std::max(time, promised), max_time), seconds, length}, bytes);
    }

    Time advance(Time next_event) {
        check_advance(next_event);
        in_seconds_ = false;
        host_next_ = next_event;
        wait_for_grant(leaving_ ? "Federate::leave" : "Federate::advance");
        return now_;
    }

    double advance_seconds(double next_event) {
        // A grant's picosecond may lie a little after its double, which must not come back as a time in the past.
        const Time asked = std::max(from_seconds(next_event), next_event >= now_seconds() ? now_ : Time{0});
        check_advance(asked);
        in_seconds_ = true;
        inbox_.order_by_seconds();
        host_next_ = asked;
        host_next_seconds_ = next_event;
        wait_for_grant("Federate::advance_seconds");
        if (now_ == never) return granted_seconds_ = to_seconds(never);
        const std::optional<Due> first = first_due();
        return granted_seconds_ = std::max(granted_seconds_, first ? std::min(first->seconds, next_event) : next_event);
    }

    std::optional<Message> receive() {
        const Inbox::Entry* first = inbox_.first();
        if (!first || !is_granted({first->message.time, first->seconds})) return {};
        return inbox_.take_first();
    }

    void open_transfers() const {
        ask_network("open transfers", [this] {
            if (!spoke_)
                throw FederateError(
                    "the federation has no network; add one, as in `fmsim launch -- PROGRAM : fmsim federate "
                    "SCENARIO`");
            check_not_advanced();
        });
    }

    void watch(std::string_view host) {
        ask_network("watch a host", [&] {
            check_not_advanced();
            spoke_->watch(host);
        });
    }

    void start_transfer(std::string_view from, std::string_view to, std::uint64_t bytes, std::uint64_t tag) {
        ask_network("start a transfer", [&] {
            if (now_ == never) throw FederateError(reason_against(now_));
            spoke_->start(now_, from, to, bytes, tag);
        });
        // The grant was made for a federate that nothing could arrive for.
        granted_ = std::min(granted_, now_ + Time{1});
    }

    std::optional<Transfers::Arrival> take_arrival() {
        const std::optional<Due> first = first_arrival();
        if (!first || !is_granted(*first)) return {};
        return spoke_->take_arrival();
    }

    std::size_t leave() {
        // A forked helper may run the host's exit handlers, but the federation is not its to leave.
        if (left_ || ::getpid() != process_) return unreceived_;
        leaving_ = true;
        drop_unread();
        advance(never);
        among_equals_.reset();
        if (job_) job_->close();
        left_ = true;
        return unreceived_;
    }

private:
    double now_seconds() const { return in_seconds_ ? granted_seconds_ : to_seconds(now_); }

    bool is_granted(const Due& due) const { return in_seconds_ ? due.seconds <= granted_seconds_ : due.time <= now_; }

    std::optional<Due> first_arrival() const {
        const Time time = spoke_ ? spoke_->next_arrival() : never;
        if (time == never) return {};
        return Due{time, seconds_not_before(time)};
    }

    /// The earliest of the messages and arrivals that the host has not taken.
    std::optional<Due> first_due() const {
        const std::optional<Due> arrival = first_arrival();
        const Inbox::Entry* first = inbox_.first();
        if (!first) return arrival;
        if (arrival && (in_seconds_ ? arrival->seconds < first->seconds : arrival->time < first->message.time))
            return arrival;
        return Due{first->message.time, first->seconds};
    }

    void drop_unread() {
        unreceived_ += inbox_.clear();
        if (spoke_) spoke_->ignore_arrivals();
    }

    /// The earliest time that a message to `to` may have if it is sent at `now`; `never` if none may be sent.
    Time earliest_send(int to, Time now) const {
        return to < 0 || to >= count() ? never : saturating_add(now, lookahead_[to]);
    }

    void post(int to, const MessageHeader& header, const void* bytes) {
        team_.enter("Federate::send");
        Synchronizer& sync = synchronizer();
        std::copy_n(static_cast<const std::byte*>(bytes), header.length, outboxes_.add(to, header.time, header));
        if (outboxes_.full()) outboxes_.send(sync);
    }

    void wait_for_grant(const char* call) {
        has_advanced_ = true;
        while (now_ != never && next_event() >= granted_) {
            team_.enter(call);
            outboxes_.send(synchronizer());
            const Grant grant = synchronizer().request(never, false);
            granted_ = grant.before;
            if (grant.ends_round) {
                now_ = never;
                // A network's duration may end the run before their time.
                drop_unread();
            }
            if (!late_message_.empty()) fail(late_message_);
        }
        now_ = next_event();
    }

    /// The picosecond that the host is to be granted next. Each double has one picosecond, so once that is safe, every
    /// message up to that double has come.
    Time next_event() override {
        const std::optional<Due> first = first_due();
        if (!first || (in_seconds_ && first->seconds > host_next_seconds_)) return std::max(now_, host_next_);
        if (in_seconds_) return std::max({now_, first->time, nearest_time(first->seconds)});
        return std::max(now_, std::min(host_next_, first->time));
    }

    void receive(int from, std::span<const std::byte> batch) override {
        Outboxes<MessageHeader>::unpack(batch, [&](const MessageHeader& header, std::span<const std::byte> bytes) {
            if (header.seconds <= granted_seconds_)
                late_message_ = fmt::format(
                    "{} sent {} a message for {} s, but that was granted {} s already: at such a time, the channel's "
                    "lookahead is lost in the rounding of a double; declare a longer one",
                    describe(from), describe(id()), header.seconds, granted_seconds_);
            if (leaving_)
                ++unreceived_;
            else
                inbox_.add({header.time, from, {bytes.begin(), bytes.end()}}, header.seconds);
        });
    }

    [[noreturn]] void fail(const std::string& message) {
        if (job_) job_->fail(message);
        throw fm::JobFailed(team_.rank(), message);
    }

    Members meet(const FederateOptions& options) try { return {team_, options}; } catch (const FederateError&) {
        // Every federate finds the same fault, so all can close in good order and report it themselves.
        if (job_) job_->close();
        throw;
    }

    Synchronizer& synchronizer() {
        if (!channels_fixed_) {
            std::vector<Neighbour> neighbours;
            for (int to = 0; to < count(); ++to)
                if (lookahead_[to] != never)
                    neighbours.push_back({to, lookahead_[to], rounding_margin(lookahead_[to])});
            if (spoke_)
                spoke_->declare(neighbours);
            else
                among_equals_ = team_.synchronize(members_.protocol(), *this, neighbours, Time{0}, never);
            channels_fixed_ = true;
        }
        return spoke_ ? *spoke_ : *among_equals_;
    }

    std::string describe(int federate) const override { return members_.describe(federate); }

    /// A refusal by the network says who wanted to do what.
    template <class Call>
    void ask_network(const char* deed, Call call) const try {
        call();
    } catch (const FederateError& error) {
        throw FederateError(fmt::format("{} cannot {}: {}", describe(id()), deed, error.what()));
    }

    void check_not_advanced() const {
        if (has_advanced_) throw FederateError("that must come before its first advance");
    }

    void check_advance(Time next_event) const {
        if (next_event < now_ || (next_event > max_time && next_event != never))
            throw FederateError(fmt::format("{} cannot advance to {} ps: {}", describe(id()), next_event.count(),
                                            reason_against(next_event)));
    }

    [[noreturn]] void refuse_send(int to, Time time) const {
        throw FederateError(fmt::format("{} cannot send {} a message for {} ps: {}", describe(id()), describe(to),
                                        time.count(), reason_against(to, time)));
    }

    std::string reason_against(Time time) const {
        if (now_ == never) return "the run is over";
        if (time < now_) return fmt::format("that is in the past, as its time is {} ps", now_.count());
        return fmt::format("that is past the limit of {} ps", max_time.count());
    }

    std::string reason_against(int to, Time time) const {
        if (to < 0 || to >= count()) return "there is no such federate";
        if (to == members_.network()) return network_takes_no_messages;
        if (lookahead_[to] == never) return "it declared no channel to it";
        if (time < now_ || time > max_time) return reason_against(time);
        if (time < earliest_send(to, now_))
            return fmt::format("that is under the lookahead of {} ps, as its time is {} ps", lookahead_[to].count(),
                               now_.count());
        return fmt::format("it is longer than the limit of {} bytes", max_message_bytes);
    }

    const pid_t process_ = ::getpid();
    std::optional<fm::Job> job_;
    Team team_;
    const Members members_;
    std::vector<Time> lookahead_;
    Outboxes<MessageHeader> outboxes_;
    Inbox inbox_;
    std::unique_ptr<Spoke> spoke_;                ///< The synchronizer where the federation has a network,
    std::unique_ptr<Synchronizer> among_equals_;  ///< and where it has none.
    bool channels_fixed_ = false;
    bool has_advanced_ = false;
    Time now_{0};
    Time granted_{0};  ///< Exclusive: every message before it has arrived.
    Time host_next_{0};
    bool in_seconds_ = false;  ///< Whether the last advance was in seconds.
    double granted_seconds_ = 0;
    double host_next_seconds_ = 0;
    std::string late_message_;  ///< Why the federation cannot go on, if a message came after its time.
    std::size_t unreceived_ = 0;
    bool leaving_ = false;
    bool left_ = false;
};

Federate::Federate(const FederateOptions& options) : state_(std::make_unique<State>(nullptr, options)) {}
Federate::Federate(fm::Endpoint& endpoint, const FederateOptions& options)
    : state_(std::make_unique<State>(&endpoint, options)) {}
Federate::Federate(Federate&&) noexcept = default;
Federate& Federate::operator=(Federate&&) noexcept = default;
Federate::~Federate() = default;

int Federate::id() const { return state_->id(); }
int Federate::count() const { return state_->count(); }
int Federate::find(const std::string& name) const { return state_->find(name); }
void Federate::declare_channel(int to, Time lookahead) { state_->declare_channel(to, lookahead); }
void Federate::send(int to, Time time, const void* bytes, std::size_t length) { state_->send(to, time, bytes, length); }
Time Federate::advance(Time next_event) { return state_->advance(next_event); }
std::optional<Federate::Message> Federate::receive() { return state_->receive(); }
Time Federate::now() const { return state_->now(); }
double Federate::advance_seconds(double next_event) { return state_->advance_seconds(next_event); }
std::size_t Federate::leave() { return state_->leave(); }

void Federate::send_seconds(int to, double time, const void* bytes, std::size_t length) {
    state_->send_seconds(to, time, bytes, length);
}

Transfers::Transfers(Federate& federate) : federate_(federate.state_.get()) { federate_->open_transfers(); }
void Transfers::watch(std::string_view host) { federate_->watch(host); }
std::optional<Transfers::Arrival> Transfers::next() { return federate_->take_arrival(); }

void Transfers::start(std::string_view from, std::string_view to, std::uint64_t bytes, std::uint64_t tag) {
    federate_->start_transfer(from, to, bytes, tag);
}

}  // namespace fmsim::sim
