#include "sim/adapters/side_by_side.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "fm/job/hosts.h"
#include "sim/adapters/report.h"

namespace fmsim::sim::adapters {
namespace {

/// The plan for those of its ranks that `keeps` accepts. Each stays on its machine, but the first, which must be here.
fm::LaunchPlan part_of(const fm::LaunchPlan& whole, const std::function<bool(int)>& keeps) {
    const std::vector<std::string> placed = fm::place_ranks(static_cast<int>(whole.commands.size()), whole.hosts);
    fm::LaunchPlan part = whole;
    part.commands.clear();
    part.hosts.clear();
    for (int rank = 0; rank < std::ssize(placed); ++rank) {
        if (!keeps(rank)) continue;
        if (!whole.hosts.empty())
            part.hosts.push_back(part.commands.empty() || placed[rank].empty() ? "localhost" : placed[rank]);
        part.commands.push_back(whole.commands[rank]);
    }
    return part;
}

void give_up_standard_input() {
    const fm::Descriptor nothing(::open("/dev/null", O_RDONLY));
    ::dup2(nothing.get(), STDIN_FILENO);
}

[[noreturn]] void be_supervisor(const Supervision& supervision) {
    constexpr int bad_setup_status = 2;
    int status = 1;
    try {
        status = supervise(supervision);
    } catch (const std::exception& error) {
        supervision.say(error.what());
        const auto* const known = dynamic_cast<const fm::Error*>(&error);
        if (known && known->code() == fm::ErrorCode::bad_setup) status = bad_setup_status;
    }
    std::fflush(nullptr);
    std::_Exit(status);
}

}  // namespace

int launch_side_by_side(const Supervision& supervision, int first, int count) {
    const auto is_adapted = [&](int rank) { return rank >= first && rank < first + count; };
    Supervision own = supervision;
    own.ranks = part_of(supervision.ranks, is_adapted);

    std::array<int, 2> ends{};
    fm::checked(::pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
    // It stays open to the end, as several ranks may write.
    const fm::Descriptor news(ends[0]);
    fm::Descriptor writer(ends[1]);
    // An ignored SIGCHLD is inherited, and would discard the supervisor's status.
    std::signal(SIGCHLD, SIG_DFL);
    fm::Children beside;
    if (beside.fork_beside(own.ranks.commands.front().front())) {
        if (first != 0) give_up_standard_input();
        own.news = ::fcntl(writer.get(), F_DUPFD, first_own_descriptor);
        be_supervisor(own);
    }
    writer = {};

    auto heard = Entry::runs;
    TEMP_FAILURE_RETRY(::read(news.get(), &heard, sizeof heard));
    if (heard == Entry::joins) {
        beside.end(std::chrono::seconds(1));
        return fm::launch(part_of(supervision.ranks, [&](int rank) { return rank == first || !is_adapted(rank); }));
    }
    if (first == 0) give_up_standard_input();
    return fm::launch(part_of(supervision.ranks, std::not_fn(is_adapted)), std::move(beside));
}

}  // namespace fmsim::sim::adapters
