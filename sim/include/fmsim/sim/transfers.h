// Transfers over the packet network that `fmsim federate` adds to a federation. Valid C++17.
#pragma once

#include <fmsim/sim/federate.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace fmsim::sim {

/// A federate's access to the network. It may be used for as long as the federate lives, wherever that is moved.
/// A call that is wrong throws FederateError.
class Transfers {
public:
    struct Arrival {
        std::string_view from, to;  ///< They last as long as the federate, and a zero follows each.
        std::uint64_t bytes;
        std::uint64_t tag;
    };

    /// Before the federate's first advance.
    explicit Transfers(Federate& federate);

    /// Before the first advance. A federate hears of the transfers that it has started; with this, also of those that
    /// others send to `host`.
    void watch(std::string_view host);

    /// Starts at the federate's now(), by the scenario's default protocol. `tag` comes back unchanged.
    void start(std::string_view from, std::string_view to, std::uint64_t bytes, std::uint64_t tag = 0);

    /// The next transfer whose last byte has arrived at now(). Federate::advance stops at each, and passes none that
    /// has not been taken. Ties come in the order of their start times, their federates' ids, and the calls of start.
    std::optional<Arrival> next();

private:
    Federate::State* federate_;
};

}  // namespace fmsim::sim
