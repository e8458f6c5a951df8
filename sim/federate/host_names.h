#pragma once

#include <string_view>

#include "sim/federate/transfer_network.h"

namespace fmsim::sim {

/// The network's hosts by name.
class HostNames {
public:
    explicit HostNames(std::vector<std::string> names);

    const std::string& name(HostId host) const { return names_[host]; }
    /// Throws FederateError, with some of the names that there are.
    HostId find(std::string_view name) const;

private:
    std::vector<std::string> names_;
    std::vector<HostId> sorted_;  ///< By name.
};

}  // namespace fmsim::sim
