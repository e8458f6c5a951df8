#include "sim/adapters/supervisor.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <set>

#include "fm/descriptor.h"
#include "fm/job/late_join.h"
#include "sim/adapters/program.h"
#include "sim/adapters/report.h"

namespace fmsim::sim::adapters {
namespace {

struct Attempt {
    int status = 0;
    int signal = 0;  ///< That the launcher got.
    bool committed = false;
    bool runs = false;
    bool joins = false;
    std::string reason;
    std::string story;  ///< Of the first rank that failed.
    std::vector<std::string> notes;
    std::set<std::string> digests;
};

fm::Environment with_adapter(const Supervision& supervision) {
    const auto before = [](const char* name, const std::string& first) {
        const auto rest = fm::variable(name);
        return fm::Environment::value_type(name, rest ? first + ':' + *rest : first);
    };
    fm::Environment environment = supervision.settings;
    // LD_PRELOAD cannot hold a path with a space in it.
    environment.insert({before("LD_PRELOAD", supervision.library.filename()),
                        before("LD_LIBRARY_PATH", supervision.library.parent_path())});
    return environment;
}

/// Runs the ranks with their output held back. `output` is the value of hold_variable.
Attempt attempt(const Supervision& supervision, std::size_t ranks, const char* output) {
    fm::Descriptor report(fm::checked(::memfd_create("report", 0), "cannot make a file in memory"));
    report =
        fm::Descriptor(fm::checked(::fcntl(report.get(), F_DUPFD, first_own_descriptor), "too many files are open"));
    ::fcntl(report.get(), F_SETFL, O_APPEND);
    Attempt result;
    fm::LaunchPlan plan = supervision.ranks;
    plan.commands.resize(ranks);
    if (ranks == 1) plan.hosts.clear();
    plan.environment.merge(with_adapter(supervision));
    plan.environment.insert({{hold_variable, output}, {report_variable, std::to_string(report.get())}});
    if (supervision.news) plan.environment[news_variable] = std::to_string(*supervision.news);
    plan.options.notify = [&](const std::string& story) { result.story = story; };
    plan.on_signal = [&](int number) { result.signal = number; };
    result.status = fm::launch(plan);

    std::ifstream entries(fmt::format("/proc/self/fd/{}", report.get()));
    for (std::string entry; std::getline(entries, entry, '\0');) {
        const auto kind = static_cast<Entry>(entry[0]);
        const std::string text = entry.substr(1);
        if (kind == Entry::committed) result.committed = true;
        if (kind == Entry::runs) result.runs = true;
        if (kind == Entry::joins) result.joins = true;
        if (kind == Entry::digest) result.digests.insert(text);
        if (kind == Entry::fall_back && result.reason.empty()) result.reason = text;
        if (kind == Entry::note && std::ranges::count(result.notes, text) == 0) result.notes.push_back(text);
    }
    if (result.reason.empty() && !result.committed)
        result.reason = result.story.empty() ? "the program ends abruptly" : result.story;
    return result;
}

void tell_launcher(int descriptor, Entry news) {
    fm::checked(::write(descriptor, &news, sizeof news), "cannot reach the launcher");
    ::close(descriptor);
}

[[noreturn]] void become_program(const Supervision& supervision) {
    if (supervision.news) {
        tell_launcher(*supervision.news, Entry::runs);
        ::setenv(fm::apart_variable, std::to_string(::getpid()).c_str(), 1);
    }
    if (supervision.needed_on_one_rank)
        for (const auto& [name, value] : with_adapter(supervision)) ::setenv(name.c_str(), value.c_str(), 1);
    std::vector<std::string> words = supervision.ranks.commands.front();
    std::vector<char*> pointers;
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    std::fflush(nullptr);
    ::execvp(pointers[0], pointers.data());
    throw fm::Error(fm::ErrorCode::bad_setup, fmt::format("cannot run {}: {}", words[0], std::strerror(errno)));
}

void say_one_rank(const Supervision& supervision, const std::string& reason) {
    if (supervision.ranks.commands.size() > 1) supervision.say("running on one rank, because " + reason);
}

[[noreturn]] void fall_back(const Supervision& supervision, const std::string& reason) {
    say_one_rank(supervision, reason);
    become_program(supervision);
}

/// Returns the exit status of an attempt that was stopped, or 0 for a program that joins the others. Else it does
/// not return.
int abandon(const Supervision& supervision, const Attempt& failed) {
    constexpr int shell_signal_base = 128;
    if (failed.signal == 0 && supervision.news && failed.joins && !failed.runs) {
        say_one_rank(supervision, failed.reason);
        tell_launcher(*supervision.news, Entry::joins);
        return 0;
    }
    if (failed.signal == 0) fall_back(supervision, failed.reason);
    supervision.say("stopped; the output of an unfinished parallel run is not written");
    return shell_signal_base + failed.signal;
}

int conclude(const Supervision& supervision, const Attempt& done) {
    for (const std::string& text : done.notes) supervision.say(text);
    if (!done.reason.empty()) supervision.say(done.reason);
    // The status alone would hide a crash.
    if (done.status != 0 && done.story.find("exited") == std::string::npos) supervision.say(done.story);
    return done.status;
}

/// The parallel run only reports what it would write, so nothing is done twice.
int verify(const Supervision& supervision, std::size_t ranks) {
    const Attempt parallel = attempt(supervision, ranks, "digest");
    if (!parallel.committed) return abandon(supervision, parallel);
    Attempt single = attempt(supervision, 1, "both");
    if (!single.committed) return abandon(supervision, single);
    single.notes = parallel.notes;
    const int status = conclude(supervision, single);

    std::vector<std::string> unequal;
    std::ranges::set_symmetric_difference(parallel.digests, single.digests, std::back_inserter(unequal));
    std::set<std::string> names;
    for (const std::string& digest : unequal) names.insert(digest.substr(digest.find(' ') + 1));
    if (names.empty()) {
        supervision.say(fmt::format("verified: {} ranks write the same as one", ranks));
        return status;
    }
    supervision.say(
        fmt::format("not verified: {} ranks differ from one in {}. The results are those of the run on one rank", ranks,
                    fmt::join(names, ", ")));
    return status == 0 ? 1 : status;
}

}  // namespace

int supervise(const Supervision& supervision) {
    const std::size_t ranks = supervision.ranks.commands.size();
    // Among others, even one rank needs the adapter until it is clear whether the program joins them.
    if (ranks == 1 && !supervision.news) become_program(supervision);
    if (!takes_preloads(supervision.ranks.commands.front().front()))
        fall_back(supervision, "the program is linked statically or runs as another user, so no adapter can be loaded");
    if (supervision.verify && ranks > 1) return verify(supervision, ranks);
    const Attempt parallel = attempt(supervision, ranks, "write");
    return parallel.committed ? conclude(supervision, parallel) : abandon(supervision, parallel);
}

}  // namespace fmsim::sim::adapters
