#pragma once

#include <chrono>
#include <functional>

#include "fm/tcp/address.h"
#include "fm/tcp/stream.h"

namespace fmsim::fm::tcp {

/// A rank to connect with. The higher of a pair calls. If it does not come, perhaps because a NAT or a firewall lets
/// calls through one way only, the lower calls too.
struct Peer {
    int rank;
    /// They are called again and again. With none, it has to call.
    Addresses addresses;
};

enum class Protection {
    tls,
    tls_handshake,  ///< TLS only proves who is at each end.
    /// The caller shows the key in the clear. It is only for a listener and peers on loopback, and saves the ranks of
    /// a machine a key exchange for each pair.
    bare_key,
};

struct ConnectionPlan {
    JobKey key;
    int rank;
    std::chrono::milliseconds timeout;
    std::vector<Peer> peers;
    Descriptor listener;  ///< May be none.
    /// Gets the connection to each rank that has proved to have the key: also to a higher rank that is none of the
    /// peers, or that comes twice. Strangers are dropped without a word.
    std::function<void(int rank, Stream stream)> on_connected;
    /// Called every few milliseconds, to throw if waiting has become pointless.
    std::function<void()> check;
    Protection protection = Protection::tls;
};

/// Returns the peers that are still missing once none has come for the timeout, each with what came of calling it.
/// Without a listener, it returns as soon as all addresses have proved to be wrong.
std::vector<PeerUnreachable> make_connections(ConnectionPlan plan);

}  // namespace fmsim::fm::tcp
