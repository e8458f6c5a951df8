#pragma once

#include "models/program/common_keys.h"

namespace fmsim::models {

/// `hosts` or `servers`: where a job's GPUs are.
class Placement {
public:
    static std::vector<Key> keys();
    explicit Placement(const Settings& settings);

    /// Keeps other jobs off the hosts that the scenario names. All jobs do so before any is placed.
    void reserve_given(Plan& plan, std::uint64_t gpus) const;
    /// The hosts in the order of the job's ranks.
    std::vector<NodeId> place(Plan& plan, std::uint64_t gpus) const;

private:
    bool is_given() const { return !hosts_.is_absent || servers_.is_list; }
    std::vector<NodeId> given(const Plan& plan, std::uint64_t gpus) const;

    Value hosts_;
    Value servers_;
};

}  // namespace fmsim::models
