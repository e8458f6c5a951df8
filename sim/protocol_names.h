// The protocols as users name them: for --sync, in summary.json and in a launched program's environment.
#pragma once

#include <fmsim/fm/error.h>
#include <fmsim/sim/protocol.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <string_view>

#include "fm/job/placement.h"

namespace fmsim::sim {

/// In the order of Protocol.
inline constexpr std::array<std::string_view, 3> protocol_names{"auto", "window", "null-message"};

constexpr std::string_view name_of(Protocol protocol) { return protocol_names[static_cast<std::size_t>(protocol)]; }

/// `source` is the option or variable that an error blames.
inline Protocol parse_protocol(const std::string& source, const std::string& name) {
    const auto* found = std::ranges::find(protocol_names, name);
    if (found != protocol_names.end()) return static_cast<Protocol>(found - protocol_names.begin());
    throw fm::Error(fm::ErrorCode::bad_setup, source + " is \"" + name + "\"; write auto, window or null-message");
}

/// The variable by which `fmsim launch --sync` reaches the programs that it starts.
inline constexpr const char* sync_variable = "FMSIM_SYNC";

/// What a rank starts is a job of its own, and takes none of the launcher's options.
inline Protocol launched_protocol() {
    const char* name = fm::started_by_rank() ? nullptr : std::getenv(sync_variable);
    return name && *name ? parse_protocol(sync_variable, name) : Protocol::automatic;
}

}  // namespace fmsim::sim
