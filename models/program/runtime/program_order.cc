#include "models/program/runtime/program_order.h"

#include <algorithm>

namespace fmsim::models {

std::size_t ProgramOrder::place_of(std::uint32_t program, NodeId host) const {
    const std::vector<NodeId>& hosts = rank_.spec.programs[program].hosts;
    return std::ranges::lower_bound(hosts, host) - hosts.begin();
}

bool ProgramOrder::runs_on(std::uint32_t program, NodeId host) const {
    return std::ranges::binary_search(rank_.spec.programs[program].hosts, host);
}

void ProgramOrder::extend_to(std::uint32_t end) {
    for (auto program = static_cast<std::uint32_t>(finished_.size()); program < end; ++program) {
        const ProgramSpec& spec = rank_.spec.programs[program];
        finished_.emplace_back(spec.hosts.size());
        for (const std::uint32_t earlier : spec.after) {
            // Many small programs may follow a large one, or the reverse.
            const bool is_smaller = spec.hosts.size() < rank_.spec.programs[earlier].hosts.size();
            for (const NodeId host : rank_.spec.programs[is_smaller ? program : earlier].hosts) {
                if (!runs_on(is_smaller ? earlier : program, host)) continue;
                followers_.emplace(std::pair(earlier, host), program);
                ++waits_[{program, host}];
            }
        }
    }
}

bool ProgramOrder::waits(std::uint32_t program, NodeId host) const {
    const auto found = waits_.find({program, host});
    return found != waits_.end() && found->second > 0;
}

std::uint32_t ProgramOrder::awaited(std::uint32_t program, NodeId host) const {
    for (const std::uint32_t earlier : rank_.spec.programs[program].after) {
        if (runs_on(earlier, host) && !has_finished(earlier, host)) return earlier;
    }
    return none;
}

std::vector<std::uint32_t> ProgramOrder::set_finished(std::uint32_t program, NodeId host, bool is_finished) {
    std::vector<std::uint32_t> released;
    if (has_finished(program, host) == is_finished) return released;
    finished_[program][place_of(program, host)] = is_finished;
    for (auto [follower, end] = followers_.equal_range({program, host}); follower != end; ++follower) {
        std::uint32_t& waits = waits_[{follower->second, host}];
        if ((is_finished ? --waits : ++waits) == 0) released.push_back(follower->second);
    }
    return released;
}

void ProgramOrder::save(const NodeArchives& archives) {
    for (std::uint32_t program = 0; program < finished_.size(); ++program) {
        for (NodeId host : rank_.spec.programs[program].hosts) {
            if (!has_finished(program, host)) continue;
            archives.group(host, "finished", [&](Archive& archive) {
                archive("program", program);
                archive("node", host);
            });
        }
    }
}

void ProgramOrder::load(Archive& archive) {
    archive.each("finished", [&] {
        std::uint32_t program = none;
        NodeId host = none;
        archive("program", program);
        archive("node", host);
        archive.require(program < finished_.size() && runs_on(program, host));
        if (rank_.owns(host)) set_finished(program, host, true);
    });
}

void ProgramOrder::release() {
    for (std::uint32_t program = 0; program < finished_.size(); ++program) {
        for (const NodeId host : rank_.spec.programs[program].hosts) {
            if (!rank_.owns(host)) set_finished(program, host, false);
        }
    }
}

}  // namespace fmsim::models
