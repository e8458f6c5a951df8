// Whatever a hook does had been waiting for the event that the hook is told of. So the critical path needs no knowledge
// of the program: each posting and timer inherits the worst message so far from the hook that made it.
#include "models/trace/holdup.h"

#include <fmsim/models/wire_time.h>

#include <map>

#include "models/network.h"
#include "models/routing/topology.h"

namespace fmsim::models {
namespace {

using Worst = std::optional<Holdup>;

Worst worse_of(const Worst& first, const Worst& second) {
    return second && (!first || second->delay > first->delay) ? second : first;
}

/// Stands between a program and its hosts, in both directions.
class Witness final : public AnyProgram, private ProgramContext {
public:
    Witness(const NetworkSpec& spec, const JobSpan& span)
        : spec_(spec), topology_(spec), span_(span), program_(spec.programs[span.program].planned) {
        clock_ = &now_;
    }

    HoldupSearch result(Time end) const {
        if (span_.finish != sim::never) return {has_ended_, at_end_ ? at_end_ : anywhere_};
        Worst oldest;
        for (const auto& [number, message] : under_way_) {
            if (counts(number, message) && message.next < message.releases.size())
                oldest = worse_of(oldest, Holdup{number, end - message.releases[message.next].at, true});
        }
        return {true, oldest ? oldest : anywhere_};
    }

    double count_messages(Plan& plan) const override { return program_->count_messages(plan); }
    void plan(Plan& plan) override { program_->plan(plan); }
    std::vector<Wait> waits(const void* state, NodeId node) const override { return program_->waits(state, node); }
    void on_start(void* state, ProgramContext& context) override { program_->on_start(state, enter(context, {})); }
    void on_received(void* state, const Message& message, ProgramContext& context) override {
        program_->on_received(state, message, enter(context, {}));
    }
    void on_acknowledged(void* state, const Message& message, ProgramContext& context) override {
        program_->on_acknowledged(state, message, enter(context, {}));
    }
    void on_gave_up(void* state, const Message& message, ProgramContext& context) override {
        program_->on_gave_up(state, message, enter(context, {}));
    }
    void on_timer(void* state, std::uint64_t tag, ProgramContext& context) override {
        const auto timer = timers_.extract(timers_.lower_bound({context.host(), context.now(), tag}));
        program_->on_timer(state, tag, enter(context, timer.mapped()));
    }
    void on_completion(void* state, std::uint64_t number, ProgramContext& context) override {
        const Worst cause = under_way_.at(number).at_arrival;
        under_way_.erase(number);
        program_->on_completion(state, number, enter(context, cause));
    }
    void on_chunk(void* state, const Arrival& arrival, ProgramContext& context) override {
        Posted& message = under_way_.at(arrival.number);
        const std::vector<Release>& releases = message.releases;
        while (releases.at(message.next).ready_bytes < arrival.arrived_bytes) ++message.next;
        const Release& release = releases[message.next];
        Worst cause = release.cause;
        if (counts(arrival.number, message) && context.now() > span_.start) {
            const std::uint64_t earlier = message.next ? releases[message.next - 1].ready_bytes : 0;
            const Time sending = sending_time(arrival.arrived_bytes - earlier, rate_of(message.ends.from));
            const Time delay = context.now() - release.at - sending;
            cause = worse_of(cause, Holdup{arrival.number, delay, true});
            anywhere_ = worse_of(anywhere_, Holdup{arrival.number, delay, false});
        }
        message.at_arrival = cause;
        message.next += release.ready_bytes == arrival.arrived_bytes;
        if (arrival.is_whole && !message.is_signaled) under_way_.erase(arrival.number);
        program_->on_chunk(state, arrival, enter(context, cause));
    }

private:
    struct Release {
        std::uint64_t ready_bytes;
        Time at;
        Worst cause;
    };
    struct Posted {
        JobMessage ends;
        bool is_signaled;
        std::vector<Release> releases = {};
        /// The first that has not arrived whole.
        std::size_t next = 0;
        Worst at_arrival = {};
    };

    /// Whether it could be explained.
    bool counts(std::uint64_t number, const Posted& message) const {
        return number < spec_.programs[span_.program].job->messages() &&
               !spec_.share_server(message.ends.from, message.ends.to);
    }
    BitRate rate_of(NodeId node) const { return topology_.profile_of(topology_.edges(node).front().port).rate; }
    ProgramContext& enter(ProgramContext& context, const Worst& cause) {
        host_ = &context;
        now_ = context.now();
        cause_ = cause;
        return *this;
    }
    void note_end() {
        if (now_ != span_.finish) return;
        has_ended_ = true;
        at_end_ = worse_of(at_end_, cause_);
    }

    void set_timer(Time at, std::uint64_t tag) override {
        timers_.emplace(std::tuple(host(), at, tag), cause_);
        host_->set_timer(at, tag);
    }
    void post(const Posting& posting) override {
        std::vector<Release>& releases =
            under_way_.try_emplace(posting.number, Posted{posting.message, posting.is_signaled}).first->second.releases;
        if (posting.ready_bytes > (releases.empty() ? 0 : releases.back().ready_bytes))
            releases.push_back({std::min(posting.ready_bytes, posting.message.bytes), now_, cause_});
        host_->post(posting);
    }
    void end_collective(std::uint64_t number, Time begun_at) override {
        note_end();
        host_->end_collective(number, begun_at);
    }
    void end_iteration(std::uint64_t number, Time compute) override {
        note_end();
        host_->end_iteration(number, compute);
    }

    sim::Random& random() override { return host_->random(); }
    double log(double x) const override { return host_->log(x); }
    double pow(double base, double exponent) const override { return host_->pow(base, exponent); }
    double cbrt(double x) const override { return host_->cbrt(x); }
    void count(std::uint32_t counter, std::uint64_t amount) override { host_->count(counter, amount); }
    NodeId host() const override { return host_->host(); }
    void start(std::uint32_t number) override { host_->start(number); }
    void send(NodeId to, std::uint64_t bytes, std::uint64_t tag) override { host_->send(to, bytes, tag); }
    void begin_collective(std::uint64_t number) override { host_->begin_collective(number); }
    void begin_iteration(std::uint64_t number) override { host_->begin_iteration(number); }
    void begin_call(std::uint64_t number) override { host_->begin_call(number); }
    void end_call(std::uint64_t number) override { host_->end_call(number); }
    void note_activity(HostActivity activity, Time from) override { host_->note_activity(activity, from); }
    void finish() override { host_->finish(); }

    const NetworkSpec& spec_;
    const Topology topology_;
    const JobSpan span_;
    const std::shared_ptr<AnyProgram> program_;
    std::map<std::uint64_t, Posted> under_way_;
    /// By host, time and tag.
    std::multimap<std::tuple<NodeId, Time, std::uint64_t>, Worst> timers_;
    Worst anywhere_;
    Worst at_end_;
    bool has_ended_ = false;

    // Of the hook that is running.
    ProgramContext* host_ = nullptr;
    Time now_{};
    Worst cause_;
};

}  // namespace

HoldupSearch find_holdup(NetworkSpec spec, const Registry& registry, const JobSpan& span,
                         const std::function<void(Time)>& on_round) {
    spec.record = {};
    const auto witness = std::make_shared<Witness>(spec, span);
    spec.programs[span.program].planned = witness;
    sim::Team alone;
    // An arrival must be seen before its acknowledgement, and the worst of equals must be the earliest.
    Network network(spec, registry, alone, {.in_time_order = true});
    const Time limit = sim::saturating_add(span.finish, Time{1});
    for (bool goes_on = true; goes_on && network.now() < limit;) {
        goes_on = network.advance(limit);
        network.take_finished();
        if (on_round) on_round(network.now());
    }
    return witness->result(network.now());
}

}  // namespace fmsim::models
