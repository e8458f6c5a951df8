// Collectives, as steps of messages. At each host, a step waits for what that host has received.
#pragma once

#include "models/program/common_keys.h"

namespace fmsim::models {

class Collective : public Program<> {
public:
    static constexpr bool is_collective = true;

    double count_messages(Plan& plan) const;
    void plan(Plan& plan) const;

protected:
    /// Each host owns one chunk of the data. Scattering sends chunks to their owners, and gathering from them.
    struct Phases {
        bool scatters;
        bool gathers;
    };

    /// The first of the algorithms is the default.
    static std::vector<Key> keys_with(std::vector<std::string> algorithms);
    static std::vector<Key> keys_of_rings() { return keys_with({"ring", "direct", "halving-doubling"}); }
    Collective(const Settings& settings, Phases phases);

private:
    class Steps;
    enum class Algorithm { direct, ring, halving_doubling, pairwise };

    std::vector<NodeId> members(const Plan& plan) const;

    Phases phases_;
    HostsKey hosts_;
    std::uint64_t bytes_;
    Algorithm algorithm_;
    Time gap_;
    std::uint64_t iterations_;
};

struct AllReduce : Collective {
    static constexpr const char* name = "allreduce";
    static std::vector<Key> keys() { return keys_of_rings(); }
    explicit AllReduce(const Settings& settings) : Collective(settings, {.scatters = true, .gathers = true}) {}
};

struct AllGather : Collective {
    static constexpr const char* name = "allgather";
    static std::vector<Key> keys() { return keys_of_rings(); }
    explicit AllGather(const Settings& settings) : Collective(settings, {.scatters = false, .gathers = true}) {}
};

struct ReduceScatter : Collective {
    static constexpr const char* name = "reducescatter";
    static std::vector<Key> keys() { return keys_of_rings(); }
    explicit ReduceScatter(const Settings& settings) : Collective(settings, {.scatters = true, .gathers = false}) {}
};

struct AllToAll : Collective {
    static constexpr const char* name = "alltoall";
    static std::vector<Key> keys() { return keys_with({"direct", "pairwise"}); }
    explicit AllToAll(const Settings& settings) : Collective(settings, {.scatters = true, .gathers = false}) {}
};

}  // namespace fmsim::models
