// Programs: what hosts do. Each kind of traffic entry is one. See docs/programs.md.
#pragma once

#include <fmsim/models/model_type.h>
#include <fmsim/models/plan.h>

#include <cstdint>
#include <memory>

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

/// The host at which a program's hook runs. It can act only there.
class ProgramContext : public Context {
public:
    virtual NodeId host() const = 0;
    /// Starts a message of the plan that was left for the program to start, from this host.
    virtual void start(std::uint32_t number) = 0;
    /// Starts a message that was not planned, to another of the program's hosts. It gets no row in flows.csv.
    virtual void send(NodeId to, std::uint64_t bytes, std::uint64_t tag) = 0;
    virtual void set_timer(Time at, std::uint64_t tag) = 0;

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
};

/// Derive from this, and hide the members that should differ. The object holds only settings, and is made from
/// `const Settings&`. What changes is in the state of each host, which checkpoints hold: see Fields.
template <class HostState = NoState>
struct Program : Model {
    using Host = HostState;
    /// Whether a run has failed if this can never end, and `after` may name it.
    static constexpr bool is_collective = false;

    /// About how many messages `plan` will add, so that too many are refused before any is made. It may refuse too.
    double count_messages(Plan&) const { return 0; }
    /// Lists the messages that get a row in flows.csv, and the hosts on which the hooks below run.
    void plan(Plan&) const = delete;

    /// At the entry's `start`.
    void on_start(Host&, ProgramContext&) const {}
    /// At the message's receiver.
    void on_received(Host&, const Message&, ProgramContext&) const {}
    /// At its sender, as is the next.
    void on_acknowledged(Host&, const Message&, ProgramContext&) const {}
    void on_gave_up(Host&, const Message&, ProgramContext&) const {}
    void on_timer(Host&, std::uint64_t /*tag*/, ProgramContext&) const {}
};

class AnyProgram : public RunningProgram {
public:
    virtual double count_messages(Plan&) const = 0;
    virtual void plan(Plan&) const = 0;
};

template <class T>
class ProgramOf final : public AnyProgram {
    using Host = typename T::Host;

public:
    explicit ProgramOf(const Settings& settings) : model_(settings) {}

    double count_messages(Plan& plan) const override { return model_.count_messages(plan); }
    void plan(Plan& plan) const override { model_.plan(plan); }
    void on_start(void* host, ProgramContext& context) override { model_.on_start(*static_cast<Host*>(host), context); }
    void on_received(void* host, const Message& message, ProgramContext& context) override {
        model_.on_received(*static_cast<Host*>(host), message, context);
    }
    void on_acknowledged(void* host, const Message& message, ProgramContext& context) override {
        model_.on_acknowledged(*static_cast<Host*>(host), message, context);
    }
    void on_gave_up(void* host, const Message& message, ProgramContext& context) override {
        model_.on_gave_up(*static_cast<Host*>(host), message, context);
    }
    void on_timer(void* host, std::uint64_t tag, ProgramContext& context) override {
        model_.on_timer(*static_cast<Host*>(host), tag, context);
    }

private:
    const T model_;
};

struct ProgramType : ModelType {
    StateType host;
    bool is_collective;
    std::unique_ptr<AnyProgram> (*make)(const Settings&);

    template <class T>
    static ProgramType of() {
        return {ModelType::of<T>(), StateType::of<typename T::Host>(), T::is_collective,
                [](const Settings& settings) -> std::unique_ptr<AnyProgram> {
                    return std::make_unique<ProgramOf<T>>(settings);
                }};
    }
};

}  // namespace fmsim::models
