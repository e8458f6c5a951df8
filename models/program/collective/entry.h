// The kinds of traffic that are one collective, repeated.
#pragma once

#include "models/program/collective/collective_keys.h"
#include "models/program/common_keys.h"

namespace fmsim::models {

struct CollectiveHost {
    RunsUnderWay runs;
    std::uint64_t iteration = 0;
};

class CollectiveEntry : public Program<CollectiveHost> {
public:
    static constexpr bool has_job = true;

    double count_messages(Plan& plan) const { return static_cast<double>(make_job(plan)->messages()); }
    void plan(Plan& plan);

    void on_start(Host& state, ProgramContext& host) const { go_on(state, host); }
    void on_timer(Host& state, std::uint64_t, ProgramContext& host) const;
    void on_chunk(Host& state, const Arrival& arrival, ProgramContext& host) const;
    void on_completion(Host& state, std::uint64_t number, ProgramContext& host) const;
    std::vector<Wait> waits(const Host& state, NodeId host) const { return job_->waits(state.runs, host); }

protected:
    static std::vector<Key> keys_of(CollectiveKind kind);
    CollectiveEntry(const Settings& settings, CollectiveKind kind);

private:
    std::shared_ptr<const Collectives> make_job(const Plan& plan) const;
    /// Begins `state.iteration`, after the gap.
    void go_on(Host& state, ProgramContext& host) const;
    void end_iteration(Host& state, ProgramContext& host) const;

    CollectiveKind kind_;
    HostsKey hosts_;
    CollectiveKeys keys_;
    std::uint64_t bytes_;
    std::optional<NodeId> root_;
    Time gap_;
    std::uint64_t iterations_;
    std::shared_ptr<const Collectives> job_;
};

template <CollectiveKind kind>
struct Collective : CollectiveEntry {
    static constexpr const char* name = name_of(kind).data();
    static std::vector<Key> keys() { return keys_of(kind); }
    explicit Collective(const Settings& settings) : CollectiveEntry(settings, kind) {}
};

}  // namespace fmsim::models
