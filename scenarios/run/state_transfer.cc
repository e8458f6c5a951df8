#include "scenarios/run/state_transfer.h"

#include <algorithm>

#include "sim/plain_bytes.h"

namespace fmsim::scenarios {
namespace {

constexpr std::size_t bytes_at_a_time = std::size_t{8} << 20;
constexpr std::size_t least_piece_bytes = std::size_t{64} << 10;

/// A rank that sends does not wait, so without this the blocks would pile up at a slower receiver.
void wait_for_all(sim::Team& team) { team.all_gather({}); }

}  // namespace

void gather_in_pieces(std::span<const std::byte> state, sim::Team& team,
                      const std::function<void(std::uint32_t, std::span<const std::byte>)>& take) {
    const std::size_t piece_bytes = std::max(least_piece_bytes, bytes_at_a_time / team.size());
    const std::size_t longest = std::ranges::max(sim::all_gather_plain(team, std::vector{state.size()}));
    for (std::size_t sent = 0; sent < longest; sent += piece_bytes) {
        if (sent > 0) wait_for_all(team);
        const auto own = state.first(std::min(piece_bytes, state.size()));
        state = state.subspan(own.size());
        const std::vector<sim::Bytes> pieces = team.gather({own.begin(), own.end()});
        for (std::uint32_t rank = 0; rank < pieces.size(); ++rank) {
            if (!pieces[rank].empty()) take(rank, pieces[rank]);
        }
    }
}

models::SavedStates saved_states(const SavedRun& run, const SavedParts& parts, sim::Team& team) {
    return {run.ranks, run.at, [&parts, &team](std::uint32_t rank) {
                wait_for_all(team);
                sim::Bytes state = team.rank() == 0 ? parts.state_of(rank) : sim::Bytes();
                team.broadcast(state);
                return state;
            }};
}

}  // namespace fmsim::scenarios
