#include "sim/federate/hub_stats.h"

#include <fmt/format.h>

#include <numeric>

#include "sim/plain_bytes.h"
#include "sim/rough_figures.h"
#include "sim/waiting/launch_stats.h"
#include "sim/waiting/verdict.h"

namespace fmsim::sim {
namespace {

class Names final : public Participant {
public:
    explicit Names(const Members& members) : members_(members) {}
    void receive(int /*from*/, std::span<const std::byte> /*batch*/) override {}
    Time next_event() override { return never; }
    std::string describe(int id) const override { return members_.describe(id); }

private:
    const Members& members_;
};

}  // namespace

std::string HubStats::progress(std::chrono::nanoseconds elapsed, Time now) const {
    return fmt::format("fmsim: after {}, {} has given {} grants, up to {}", rough_time(elapsed),
                       members_.describe(members_.own_id()), std::reduce(grants_.begin(), grants_.end()),
                       rough_time(now));
}

void HubStats::show_progress(Time now) {
    const Effort effort = team_.effort();
    if (effort.elapsed < next_progress_) return;
    next_progress_ = next_progress_after(effort.elapsed);
    const double waiting = 1 - std::chrono::duration<double>(effort.work) / effort.elapsed;
    fmt::print(stderr, "{}, and has waited {} of the time\n", progress(effort.elapsed, now), rough_share(waiting));
}

void HubStats::show_summary(Time now) {
    std::vector<RankReport> reports(members_.count());
    RankReport& own = reports[members_.own_id()] = team_.own_report();
    for (int id = 0; id < members_.count(); ++id) {
        if (id == members_.own_id()) continue;
        const Bytes block = team_.receive(members_.rank_of(id));
        std::span<const std::byte> rest = block;
        reports[id] = take_plain<RankReport>(rest);
        own.grants += reports[id].grants = grants_[id];
    }
    rule_out_bandwidth(reports);
    fmt::print(stderr, "{}. Work, and waiting by its cause:\n{}", progress(own.time.total(), now),
               stats_text(reports, Names(members_)));
}

}  // namespace fmsim::sim
