#pragma once

#include <span>

#include "models/core/rank_context.h"
#include "models/run/packed_batch.h"
#include "sim/team.h"

namespace fmsim::models {

/// Carries events, with their extensions, from this rank's kernel to those of other ranks. A batch depends on no other.
/// It is packed, except between ranks that share memory: there a copy is faster.
class Wire {
public:
    Wire(RankContext& rank, const sim::Team& team);

    /// See Stepper::take_batch.
    Time take_batch(int to, sim::Bytes& batch);
    void receive(std::span<const std::byte> batch);

private:
    void append_plain(std::span<const Event> events, sim::Bytes& batch);
    void receive_plain(std::span<const std::byte> batch);
    void receive_packed(std::span<const std::byte> batch);

    RankContext& rank_;
    const sim::Team& team_;
    BatchPacker packer_;
    BatchUnpacker unpacker_;
};

}  // namespace fmsim::models
