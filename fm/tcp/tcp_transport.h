#pragma once

#include "fm/tcp/connections.h"

namespace fmsim::fm {

/// Connects to the plan's peers, among `ranks`, or throws PeerUnreachable. It gives the plan its `on_connected`.
/// Where `encrypted` is false for a peer, TLS only proves who that is.
std::unique_ptr<Transport> open_tcp_transport(tcp::ConnectionPlan plan, int ranks,
                                              const std::function<bool(int peer)>& encrypted);

}  // namespace fmsim::fm
