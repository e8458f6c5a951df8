#pragma once

#include <cstdint>
#include <vector>

#include "fm/job_key.h"

namespace fmsim::fm {

/// Encrypts and signs private messages for the peers that GM or MPI reach on other machines. Those carry bytes as their
/// fabric does; shared memory needs no such help, and TCP has TLS.
class Sealer {
public:
    /// `key` is the same on all ranks and serves no other job. `exposed` says which ranks' messages are sealed.
    Sealer(const JobKey& key, int rank, std::vector<bool> exposed);

    /// The two ranks of a pair agree on this.
    bool covers(int peer) const { return exposed_[peer]; }
    std::vector<std::byte> seal(int to, ByteView plain);
    /// Throws PeerUnreachable unless `from` sealed exactly these bytes for this rank.
    std::vector<std::byte> open(int from, ByteView sealed) const;

private:
    JobKey key_;
    int rank_;
    std::vector<bool> exposed_;
    std::uint64_t sealed_ = 0;
};

}  // namespace fmsim::fm
