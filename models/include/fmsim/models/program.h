// Programs: what hosts do. Each kind of traffic entry is one. See docs/programs.md.
#pragma once

#include <fmsim/models/model_type.h>
#include <fmsim/models/plan.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace fmsim::models {

/// One transfer of a program's.
struct Message {
    NodeId from;
    NodeId to;
    std::uint64_t bytes;
    /// Of a planned message, its position in the plan. Of any other, it counts those that `from` has sent.
    std::uint32_t number;
    bool is_planned;
    /// What ProgramContext::send was given.
    std::uint64_t tag;
};

/// A message of the program's Job, as far as it is ready to be sent.
struct Posting {
    std::uint64_t number;
    JobMessage message;
    std::uint64_t ready_bytes;
    /// The receiver hears of the message in chunks of this size, rounded up to whole packets.
    std::uint64_t chunk_bytes;
    /// Whether on_completion is to tell the sender that all of it has been acknowledged.
    bool is_signaled = false;
};

/// A message of the program's Job, as far as it has arrived.
struct Arrival {
    std::uint64_t number;
    NodeId from;
    std::uint64_t arrived_bytes;
    bool is_whole;
};

/// What keeps a host from going on.
struct Wait {
    std::string operation;  ///< Such as "the allreduce of iteration 3".
    NodeId awaited;         ///< The host that has yet to send or acknowledge something.
};

/// The host at which a program's hook runs. It can act only there.
class ProgramContext : public Context {
public:
    virtual NodeId host() const = 0;
    /// Starts a message of the plan that was left for the program to start, from this host.
    virtual void start(std::uint32_t number) = 0;
    /// Starts a message that was not planned, to another of the program's hosts. It gets no row in flows.csv.
    virtual void send(NodeId to, std::uint64_t bytes, std::uint64_t tag) = 0;
    virtual void set_timer(Time at, std::uint64_t tag) = 0;

    /// Puts a message on its connection, or lets more of it go. It must be ready whole before that connection's next.
    virtual void post(const Posting& posting) = 0;
    /// This host begins or ends its part in one of the Job's collectives.
    virtual void begin_collective(std::uint64_t number) = 0;
    virtual void end_collective(std::uint64_t number, Time begun_at) = 0;
    /// The same for the Job's iterations. `compute` is how long the host's GPU was busy in it.
    virtual void begin_iteration(std::uint64_t number) = 0;
    virtual void end_iteration(std::uint64_t number, Time compute) = 0;
    /// The same for the Job's calls, each of which has only its client.
    virtual void begin_call(std::uint64_t number) = 0;
    virtual void end_call(std::uint64_t number) = 0;
    /// What the host has done from `start` until now. It is kept only for the hosts of Job::tracks.
    virtual void note_activity(HostActivity activity, Time start) = 0;
    /// The host will post no more. Its connections close once they are drained, and the entries that are `after` this
    /// one go on.
    virtual void finish() = 0;

protected:
    ~ProgramContext() = default;
};

/// A program's hooks, with its type erased.
class RunningProgram {
public:
    virtual ~RunningProgram() = default;
    virtual void on_start(void* host, ProgramContext&) = 0;
    virtual void on_received(void* host, const Message&, ProgramContext&) = 0;
    virtual void on_acknowledged(void* host, const Message&, ProgramContext&) = 0;
    virtual void on_gave_up(void* host, const Message&, ProgramContext&) = 0;
    virtual void on_timer(void* host, std::uint64_t tag, ProgramContext&) = 0;
    virtual void on_chunk(void* /*host*/, const Arrival&, ProgramContext&) {}
    virtual void on_completion(void* /*host*/, std::uint64_t /*number*/, ProgramContext&) {}
    virtual std::vector<Wait> waits(const void* /*host*/, NodeId) const { return {}; }
};

/// Derive from this, and hide the members that should differ. The object is made from `const Settings&`, and holds only
/// those and what `plan` works out. What changes is in the state of each host, which checkpoints hold: see Fields.
template <class HostState = NoState>
struct Program : Model {
    using Host = HostState;
    /// With this, the program has a Job and the keys `after` and `rows`. A run has failed if a host can never finish.
    static constexpr bool has_job = false;
    /// The default of `rows`.
    static constexpr bool has_rows = true;

    /// About how many messages `plan` will add, so that too many are refused before any is made. It may refuse too.
    /// A job whose messages have no end gives infinity, and then has no rows.
    double count_messages(Plan&) const { return 0; }
    /// Lists the messages that get a row in flows.csv, and the hosts on which the hooks below run. It may be const.
    void plan(Plan&) = delete;

    /// At the entry's `start`, or once the host has finished what the entry is `after`.
    void on_start(Host&, ProgramContext&) const {}
    /// At the message's receiver.
    void on_received(Host&, const Message&, ProgramContext&) const {}
    /// At its sender, as is the next.
    void on_acknowledged(Host&, const Message&, ProgramContext&) const {}
    void on_gave_up(Host&, const Message&, ProgramContext&) const {}
    void on_timer(Host&, std::uint64_t /*tag*/, ProgramContext&) const {}

    /// These two are for the messages of a Job, in place of on_received and on_acknowledged. Chunks may come before
    /// on_start.
    void on_chunk(Host&, const Arrival&, ProgramContext&) const {}
    void on_completion(Host&, std::uint64_t /*number*/, ProgramContext&) const {}
    /// Asked of a host that has not finished when the run ends. Empty if it waits for no other.
    std::vector<Wait> waits(const Host&, NodeId) const { return {}; }
};

class AnyProgram : public RunningProgram {
public:
    virtual double count_messages(Plan&) const = 0;
    virtual void plan(Plan&) = 0;
};

template <class T>
class ProgramOf final : public AnyProgram {
    using Host = typename T::Host;

public:
    explicit ProgramOf(const Settings& settings) : model_(settings) {}

    double count_messages(Plan& plan) const override { return model_.count_messages(plan); }
    void plan(Plan& plan) override { model_.plan(plan); }
    void on_start(void* host, ProgramContext& context) override {
        hooks().on_start(*static_cast<Host*>(host), context);
    }
    void on_received(void* host, const Message& message, ProgramContext& context) override {
        hooks().on_received(*static_cast<Host*>(host), message, context);
    }
    void on_acknowledged(void* host, const Message& message, ProgramContext& context) override {
        hooks().on_acknowledged(*static_cast<Host*>(host), message, context);
    }
    void on_gave_up(void* host, const Message& message, ProgramContext& context) override {
        hooks().on_gave_up(*static_cast<Host*>(host), message, context);
    }
    void on_timer(void* host, std::uint64_t tag, ProgramContext& context) override {
        hooks().on_timer(*static_cast<Host*>(host), tag, context);
    }
    void on_chunk(void* host, const Arrival& arrival, ProgramContext& context) override {
        hooks().on_chunk(*static_cast<Host*>(host), arrival, context);
    }
    void on_completion(void* host, std::uint64_t number, ProgramContext& context) override {
        hooks().on_completion(*static_cast<Host*>(host), number, context);
    }
    std::vector<Wait> waits(const void* host, NodeId node) const override {
        return hooks().waits(*static_cast<const Host*>(host), node);
    }

private:
    /// Ranks may share the object, so no hook may change it.
    const T& hooks() const { return model_; }

    T model_;
};

struct ProgramType : ModelType {
    StateType host;
    bool has_job;
    bool has_rows;
    std::unique_ptr<AnyProgram> (*make)(const Settings&);

    template <class T>
    static ProgramType of() {
        return {ModelType::of<T>(), StateType::of<typename T::Host>(), T::has_job, T::has_rows,
                [](const Settings& settings) -> std::unique_ptr<AnyProgram> {
                    return std::make_unique<ProgramOf<T>>(settings);
                }};
    }
};

}  // namespace fmsim::models
