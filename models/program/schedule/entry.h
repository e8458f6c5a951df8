// The kind of traffic that replays a GOAL, Chakra or AICB file.
#pragma once

#include "models/program/common_keys.h"
#include "models/program/schedule/replay.h"

namespace fmsim::models {

class ScheduleEntry : public Program<ReplayState> {
public:
    static constexpr const char* name = "schedule";
    static constexpr bool has_job = true;
    static std::vector<Key> keys();
    explicit ScheduleEntry(const Settings& settings);

    void plan(Plan& plan);

    void on_start(Host& state, ProgramContext& host) const { Replay(*job_, state, host).on_start(); }
    void on_timer(Host& state, std::uint64_t tag, ProgramContext& host) const {
        Replay(*job_, state, host).on_timer(tag);
    }
    void on_chunk(Host& state, const Arrival& arrival, ProgramContext& host) const {
        Replay(*job_, state, host).on_chunk(arrival);
    }
    void on_completion(Host& state, std::uint64_t number, ProgramContext& host) const {
        Replay(*job_, state, host).on_completion(number);
    }
    std::vector<Wait> waits(const Host& state, NodeId host) const { return waits_of(*job_, state, host); }

private:
    /// By rank.
    std::vector<NodeId> choose_hosts(const Plan& plan) const;

    std::shared_ptr<const ImportedSchedule> schedule_;
    HostsKey hosts_;
    CollectiveKeys keys_;
    std::uint64_t iterations_;
    std::shared_ptr<const ScheduleJob> job_;
};

}  // namespace fmsim::models
