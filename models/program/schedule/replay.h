// How one host goes through its rank's operations.
#pragma once

#include <deque>
#include <set>
#include <tuple>

#include "models/program/schedule/job.h"
#include "models/program/schedule/matcher.h"

namespace fmsim::models {

/// Of the operations it holds only the front: those under way, and those that have a part of what they depend on.
struct ReplayState {
    struct Processor {
        static constexpr std::uint32_t idle = UINT32_MAX;

        std::uint32_t computing = idle;
        /// Whether it takes time, since when it has waited, and the operation. So sends go first.
        std::set<std::tuple<bool, Time, std::uint32_t>> queue;
    };
    struct Timeline {
        /// How long the host has computed in this iteration, up to `since`.
        Time compute{};
        Time since{};
        HostActivity activity = HostActivity::waiting;
        bool is_shown = false;

        void fields(Fields& field);
    };

    std::uint64_t iteration = 0;
    /// How many of the iteration's operations have not ended.
    std::uint64_t unfinished = 0;
    /// How many dependencies each has met.
    std::map<std::uint32_t, std::uint32_t> met;
    /// Those that are in use.
    std::map<std::uint16_t, Processor> processors;
    /// The sends that have started and not ended.
    std::set<std::uint32_t> sending;
    Matcher matcher;
    RunsUnderWay runs;
    /// The operation of each series that is under way.
    std::map<std::uint64_t, std::uint32_t> in_series;
    Timeline timeline;
};

/// Lives for one of the program's hooks. Each public member does all that can follow at this instant.
class Replay {
public:
    Replay(const ScheduleJob& job, ReplayState& state, ProgramContext& host);

    void on_start();
    /// The tag is the operation.
    void on_timer(std::uint64_t tag);
    void on_chunk(const Arrival& arrival);
    void on_completion(std::uint64_t number);

private:
    void begin_iteration();
    void go_on();
    bool serve_processors();
    void become_ready(std::uint32_t operation);
    void start(std::uint32_t operation);
    void start_send(std::uint32_t operation);
    void end(std::uint32_t operation);
    void release_successors(std::uint32_t operation, bool on_start);
    void end_collective(std::uint32_t operation);
    void on_run_ended(std::optional<RunId> run);
    void on_message(RankOperation send, std::uint64_t iteration);
    void match(RankOperation send, std::uint32_t receive);
    void end_send(std::uint32_t operation);
    void post(const ScheduleJob::Transfer& transfer, bool is_signaled);
    void update_timeline(bool ends_iteration);

    const ScheduleJob& job_;
    ReplayState& state_;
    ProgramContext& host_;
    std::uint32_t rank_;
    const OperationGraph& graph_;
    /// A list and not recursion, since a chain of joins can be as long as the file.
    std::deque<std::uint32_t> ready_;
};

/// For each host that this one waits for, one of the operations that do.
std::vector<Wait> waits_of(const ScheduleJob& job, const ReplayState& state, NodeId host);

}  // namespace fmsim::models
