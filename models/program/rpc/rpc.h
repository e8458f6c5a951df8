#pragma once

#include <fmsim/models/program.h>

#include <map>
#include <set>

#include "models/program/rpc/calls.h"
#include "models/program/time_distribution.h"

namespace fmsim::models {

struct RpcHost {
    bool has_started = false;
    /// As a client: the calls that it has completed, and the servers that have yet to answer the next.
    std::uint64_t completed = 0;
    std::set<NodeId> awaited;
    /// As a server: the responses that it has posted, and those to requests that came before its start.
    std::uint64_t answered = 0;
    std::vector<std::uint64_t> owed;
};

/// Closed-loop requests and responses. A client asks all servers at once, and asks again when all have answered.
class Rpc : public Program<RpcHost> {
public:
    static constexpr const char* name = "rpc";
    static constexpr bool has_job = true;
    static std::vector<Key> keys();
    explicit Rpc(const Settings& settings);

    double count_messages(Plan& plan) const;
    void plan(Plan& plan);

    void on_start(Host& state, ProgramContext& host) const;
    void on_timer(Host& state, std::uint64_t tag, ProgramContext& host) const;
    void on_chunk(Host& state, const Arrival& arrival, ProgramContext& host) const;
    std::vector<Wait> waits(const Host& state, NodeId host) const;

private:
    void begin_call(Host& state, ProgramContext& host) const;
    void serve(Host& state, std::uint64_t response, ProgramContext& host) const;
    void respond(Host& state, std::uint64_t response, ProgramContext& host) const;
    void post(std::uint64_t number, ProgramContext& host) const;

    Calls::Shape shape_;
    Time think_, service_;
    TimeDistribution think_distribution_;
    std::shared_ptr<const Calls> calls_;
    /// Each client's position among them.
    std::map<NodeId, std::size_t> clients_;
};

}  // namespace fmsim::models
