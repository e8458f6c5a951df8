#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fmsim::sim::ns2 {

/// ns-2 numbers packets in the order of all nodes' events, which a rank learns only after it has run its own. So each
/// rank gives its packets stand-in uids from a range of its own, and they are replaced in whatever ns-2 prints.
class PacketUids {
public:
    explicit PacketUids(int ranks) : span_(all_stand_ins / ranks), true_uids_(ranks) {}

    std::int64_t first_stand_in(int rank) const { return lowest_stand_in + rank * span_; }
    std::int64_t stand_ins_of_a_rank() const { return span_; }

    /// Notes the true uids of that rank's next `count` packets.
    void assign(int rank, std::int64_t first_uid, std::uint32_t count) {
        for (std::int64_t uid = first_uid; uid < first_uid + count; ++uid)
            true_uids_[rank].push_back(static_cast<std::int32_t>(uid));
    }

    /// `line` with the true uid, valid until the next call. None if it has a stand-in that was never assigned, or more
    /// than one number that could be a stand-in.
    std::optional<std::string_view> corrected(std::string_view line);

private:
    // They all read "-1" and nine more digits, as nothing else in a trace does.
    static constexpr std::int64_t lowest_stand_in = -1'999'999'999;
    static constexpr std::int64_t all_stand_ins = 1'000'000'000;

    std::int64_t span_;
    std::vector<std::deque<std::int32_t>> true_uids_;
    std::string line_;
};

}  // namespace fmsim::sim::ns2
