#include "scenarios/drive/gathered.h"

namespace fmsim::scenarios {

Gathered::Gathered(const Gathered& other) : packer_(other.packer_) {
    other.shares_.for_each([&](const sim::Bytes& block) { shares_.add(block); });
    other.observations_.for_each([&](const sim::Bytes& block) { observations_.add(block); });
}

void Gathered::add(const models::FlowShares& shares) {
    packer_.add(shares);
    if (packer_.is_full()) shares_.add(packer_.take());
}

void Gathered::add(const models::Observations& observations) {
    if (!observations.ports.empty() || !observations.flows.empty() || !observations.packets.empty())
        observations_.add(encode_observations(observations));
}

void Gathered::hand_over(sim::Team& team, RunOutput* output) const {
    if (team.rank() != 0) {
        shares_.for_each([&](const sim::Bytes& block) { team.send(0, block); });
        return team.send(0, {});
    }
    shares_.for_each([&](const sim::Bytes& block) { output->spool().append(block); });
    for (int rank = 1; rank < team.size(); ++rank) {
        for (sim::Bytes block; !(block = team.receive(rank)).empty();) output->spool().append(block);
    }
    // Short steps leave many small blocks, and each that is recorded opens the file.
    constexpr std::size_t enough_bytes = std::size_t{1} << 20;
    models::Observations joined;
    std::size_t bytes = 0;
    observations_.for_each([&](const sim::Bytes& block) {
        decode_observations(block, joined);
        if ((bytes += block.size()) < enough_bytes) return;
        output->record(std::exchange(joined, {}));
        bytes = 0;
    });
    output->record(std::move(joined));
}

}  // namespace fmsim::scenarios
