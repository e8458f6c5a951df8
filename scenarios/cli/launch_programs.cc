#include "scenarios/cli/launch_programs.h"

#include <fmsim/fm/endpoint.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <span>
#include <utility>

#include "scenarios/text/input_error.h"

namespace fmsim::scenarios::cli {
namespace {

int rank_count(std::string_view text) {
    int ranks = 0;
    if (std::from_chars(text.begin(), text.end(), ranks).ptr != text.end() || ranks < 1 || ranks > fm::max_ranks)
        throw InputError(fmt::format("a program's -n is {}; write a number from 1 to {}, as in: -- ./a : -n 3 ./b",
                                     in_quotes(text), fm::max_ranks));
    return ranks;
}

Program program_of(std::span<const std::string> words) {
    const auto take = [&]() -> std::string_view {
        if (words.empty()) return "";
        return std::exchange(words, words.subspan(1)).front();
    };
    Program program;
    const auto set_ranks = [&](std::string_view text) {
        if (std::exchange(program.ranks, rank_count(text)) != 0) throw InputError("a program has -n twice");
    };
    while (!words.empty() && words.front().starts_with('-')) {
        const std::string_view option = take();
        if (option == "--ns3") {
            program.ns3 = true;
        } else if (option == "-n" || option == "--ranks") {
            set_ranks(take());
        } else if (option.starts_with("--ranks=")) {
            set_ranks(option.substr(option.find('=') + 1));
        } else if (option.starts_with("-n")) {
            set_ranks(option.substr(2));
        } else {
            throw InputError(in_quotes(option) +
                             " cannot begin a program; only -n N and --ns3 can, and the other "
                             "options of fmsim launch go before the --");
        }
    }
    if (words.empty()) throw InputError("a program is missing, as in: fmsim launch -n 2 -- ./a, or -- ./a : ./b");
    program.words.assign(words.begin(), words.end());
    return program;
}

void share_evenly(std::vector<Program>& programs, std::size_t ranks) {
    if (ranks < programs.size())
        throw InputError(fmt::format("{} programs need as many ranks, not {}", programs.size(), ranks));
    for (std::size_t rank = 0; rank < ranks; ++rank) ++programs[rank * programs.size() / ranks].ranks;
}

}  // namespace

std::vector<Program> programs_in(const std::vector<std::string>& words) {
    std::vector<Program> programs;
    for (auto first = words.begin();;) {
        const auto colon = std::find(first, words.end(), ":");
        programs.push_back(program_of({first, colon}));
        if (colon == words.end()) return programs;
        first = colon + 1;
    }
}

void share_ranks(std::vector<Program>& programs, int asked, int of_hosts) {
    const int wanted = asked != 0 ? asked : of_hosts;
    if (std::ranges::none_of(programs, &Program::ranks))
        return share_evenly(programs, wanted != 0 ? wanted : programs.size());
    std::int64_t total = 0;
    for (Program& program : programs) total += program.ranks = std::max(program.ranks, 1);
    if (total > fm::max_ranks)
        throw InputError(
            fmt::format("the programs have {} ranks, which is past the limit of {}", total, fm::max_ranks));
    if (wanted == 0 || wanted == total) return;
    if (asked != 0)
        throw InputError(fmt::format(
            "the programs' own counts add up to {}, but the -n before the -- is {}; leave that one out", total, asked));
    throw InputError(fmt::format(
        "the programs' own counts add up to {0}, but the hosts hold {1} ranks; list as many, or give -n {0} "
        "before the -- to use the entries in turn",
        total, of_hosts));
}

}  // namespace fmsim::scenarios::cli
