#include "sim/waiting/launch_stats.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "fm/job/environment.h"
#include "fm/job/placement.h"
#include "sim/rough_figures.h"
#include "sim/waiting/verdict.h"

namespace fmsim::sim {
namespace {

using namespace std::chrono_literals;

std::string_view advice_for(WaitCause cause) {
    constexpr std::array<std::string_view, wait_causes.size()> advice{
        "divide the work so that all have about as much at the same simulated time",
        "a longer lookahead on the channels above, fewer ranks, or ranks on one machine",
        "a faster network, or the ranks that send each other most on one machine",
        "no more ranks on a machine than it has free cores"};
    return advice[static_cast<std::size_t>(cause)];
}

std::string table_of(std::span<const RankReport> ranks, const Participant& participant) {
    std::size_t width = 0;
    for (int rank = 0; rank < std::ssize(ranks); ++rank) width = std::max(width, participant.describe(rank).size());
    std::string text;
    const auto add_row = [&](const auto&... cells) {
        text += fmt::format("  {1:<{0}} {2:>10} {3:>9} {4:>9} {5:>12} {6:>9} {7:>10} {8:>9}\n", width, cells...);
    };
    add_row("", "grants", "sent", "work", "slower rank", "latency", "bandwidth", "CPU");
    for (int rank = 0; rank < std::ssize(ranks); ++rank) {
        const TimeSplit& time = ranks[rank].time;
        const auto wait = [&](WaitCause cause) { return rough_time(time.waiting_for(cause)); };
        add_row(participant.describe(rank), ranks[rank].grants, rough_bytes(ranks[rank].bytes_sent),
                rough_time(time.work), wait(WaitCause::slower_rank), wait(WaitCause::latency),
                wait(WaitCause::bandwidth), wait(WaitCause::cpu));
    }
    return text;
}

/// With windows, even the rank that all wait for is held back for a moment by its own lookahead.
bool is_notable(const ChannelWait& channel, std::chrono::nanoseconds elapsed) { return channel.waited > elapsed / 50; }

std::string describe(const ChannelWait& channel, const Participant& participant) {
    return fmt::format("the lookahead of {} from {} to {}", rough_time(participant.in_seconds(channel.lookahead)),
                       participant.describe(channel.from), participant.describe(channel.to));
}

class WithStats final : public Synchronizer {
public:
    WithStats(std::unique_ptr<Synchronizer> inner, Team& team, Ledger& ledger, const Participant& participant)
        : inner_(std::move(inner)), team_(team), ledger_(ledger), participant_(participant) {}

    ~WithStats() override {
        // A helper that the program forked has a copy of this.
        if (::getpid() != process_ || has_successor_) return;
        if (team_.size() == 1) summarise();
        std::fputs(summary_.c_str(), stderr);
    }

    void send(int to, Time earliest, std::span<const std::byte> batch) override { inner_->send(to, earliest, batch); }

    Grant request(Time limit, bool wants_pause) override {
        const Grant grant = inner_->request(limit, wants_pause);
        if (grant.before <= max_time) granted_ = grant.before;
        // Any round may be the last, and only at a round's end are all ranks sure to make a call together.
        if (grant.ends_round) summarise();
        if (team_.rank() == 0) show_progress();
        return grant;
    }

    Protocol protocol() const override { return inner_->protocol(); }
    void give_way() override { has_successor_ = true; }

private:
    std::string progress() {
        const std::string reached =
            granted_ == Time{} ? "" : fmt::format(", up to {}", rough_time(participant_.in_seconds(granted_)));
        return fmt::format("fmsim: after {}, {} has had {} grant{}{}", rough_time(ledger_.meter.elapsed()),
                           participant_.describe(0), ledger_.grants, ledger_.grants == 1 ? "" : "s", reached);
    }

    void show_progress() {
        const std::chrono::nanoseconds elapsed = ledger_.meter.elapsed();
        if (elapsed < ledger_.next_progress) return;
        ledger_.next_progress = next_progress_after(elapsed);
        const ChannelWait channel = ledger_.longest_channel_wait();
        const double share = std::chrono::duration<double>(ledger_.meter.waited()) / elapsed;
        fmt::print(stderr, "{}, and has waited {} of the time{}\n", progress(), rough_share(share),
                   is_notable(channel, elapsed) ? ", held back by " + describe(channel, participant_) : "");
    }

    void summarise() {
        const std::vector<RankReport> ranks = team_.gather_reports();
        if (!ranks.empty())
            summary_ = progress() + ". Work, and waiting by its cause:\n" + stats_text(ranks, participant_);
    }

    std::unique_ptr<Synchronizer> inner_;
    Team& team_;
    Ledger& ledger_;
    const Participant& participant_;
    const pid_t process_ = ::getpid();
    Time granted_{};
    bool has_successor_ = false;
    std::string summary_;
};

}  // namespace

bool launched_with_stats() { return !fm::started_by_rank() && fm::variable(stats_variable) == "1"; }

std::chrono::nanoseconds next_progress_after(std::chrono::nanoseconds elapsed) {
    return elapsed + std::clamp<std::chrono::nanoseconds>(elapsed / 4, 1s, 1min);
}

std::unique_ptr<Synchronizer> with_stats(std::unique_ptr<Synchronizer> synchronizer, Team& team, Ledger& ledger,
                                         const Participant& participant) {
    return std::make_unique<WithStats>(std::move(synchronizer), team, ledger, participant);
}

std::string stats_text(std::span<const RankReport> ranks, const Participant& participant) {
    std::string text = table_of(ranks, participant);
    for (int rank = 0; rank < std::ssize(ranks); ++rank) {
        const ChannelWait& channel = ranks[rank].held_back_by;
        if (!is_notable(channel, ranks[rank].time.total())) continue;
        text += fmt::format("  {} was held back for {} by {}\n", participant.describe(rank), rough_time(channel.waited),
                            describe(channel, participant));
    }
    if (const auto verdict = verdict_on(ranks, [&](int rank) { return participant.describe(rank); }))
        text += fmt::format("  {}\n  try: {}\n", verdict->finding, advice_for(verdict->cause));
    return text;
}

}  // namespace fmsim::sim
