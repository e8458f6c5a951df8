#pragma once

#include "models/network.h"
#include "scenarios/run/output.h"

namespace fmsim::scenarios {

/// What a driven run has measured so far. It has no folder to write to before its end, and may be copied, so this waits
/// in memory and in files without a name: shares on their own rank, and observations on rank 0.
class Gathered {
public:
    Gathered() = default;
    Gathered(const Gathered& other);

    void add(const models::FlowShares& shares);
    /// Of all ranks, and later than all before them.
    void add(const models::Observations& observations);

    /// All ranks call it together. `output` is null but on rank 0. What it leaves is in packer().
    void hand_over(sim::Team& team, RunOutput* output) const;
    SharePacker& packer() { return packer_; }

private:
    /// Blocks of bytes.
    struct Pile {
        void add(std::span<const std::byte> block) { blocks.push_back(scratch.append(block)); }
        void for_each(auto visit) const {
            for (const Scratch::Extent block : blocks) visit(scratch.read(block));
        }

        Scratch scratch;
        std::vector<Scratch::Extent> blocks;
    };

    SharePacker packer_;
    Pile shares_, observations_;
};

}  // namespace fmsim::scenarios
