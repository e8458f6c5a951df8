#pragma once

#include "fm/tcp/connections.h"

namespace fmsim::fm {

/// Connects to the peers of one plan after the other, among `ranks`, or throws PeerUnreachable. It gives each plan its
/// `on_connected`.
std::unique_ptr<Transport> open_tcp_transport(std::vector<tcp::ConnectionPlan> plans, int ranks);

}  // namespace fmsim::fm
