#pragma once

#include <fmsim/models/program.h>

#include <unordered_map>

#include "scenarios/drive/driven_run.h"

namespace fmsim::scenarios {

/// Passes what happens to transfers and timers on this rank to the driver's functions.
class Callbacks final : public models::RunningProgram {
public:
    /// The functions are those of `run`.
    Callbacks(const DrivenRun& run, const Names& node_names) : run_(run), node_names_(node_names) {}

    models::Listening listening() const {
        return {run_.on_received != nullptr, run_.on_acknowledged != nullptr, run_.on_gave_up != nullptr};
    }
    void expect_transfer() { ++awaited_; }
    /// The tag that the next timer is to have.
    std::uint64_t next_timer() const { return timers_set_; }
    void expect_timer(std::function<void()> callback);
    /// Of all ranks, these add up to 0 only if no callback can come.
    std::int64_t awaited() const { return awaited_; }

    /// That of the running callback, if there is one.
    std::optional<sim::Time> time() const { return time_; }
    /// Of the callbacks since the last call; `never` if there was none.
    sim::Time take_earliest() { return std::exchange(earliest_, sim::never); }

private:
    using Message = models::Message;
    using Host = models::ProgramContext;

    void on_start(void*, Host&) override {}
    void on_received(void*, const Message& message, Host& host) override { tell(run_.on_received, message, host); }
    void on_acknowledged(void*, const Message& message, Host& host) override;
    void on_gave_up(void*, const Message& message, Host& host) override;
    void on_timer(void*, std::uint64_t tag, Host& host) override;
    void tell(const Network::Callback& callback, const Message& transfer, const Host& host);
    void call(const Host& host, const std::function<void()>& callback);

    const DrivenRun& run_;
    const Names& node_names_;
    std::unordered_map<std::uint64_t, std::function<void()>> timers_;
    std::uint64_t timers_set_ = 0;
    /// A transfer whose sender gave up stays in this, as its packets may yet arrive.
    std::int64_t awaited_ = 0;
    std::optional<sim::Time> time_;
    sim::Time earliest_ = sim::never;
};

}  // namespace fmsim::scenarios
