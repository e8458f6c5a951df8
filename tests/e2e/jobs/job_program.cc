// job_program SCENE [ARGUMENT...]: a rank of the job of its environment, that does with its process what users'
// programs do. Rank 0 prints what came of it.
#include <fmsim/fm/job.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <map>

namespace {

using fmsim::fm::Job;
using fmsim::fm::Message;
using Words = std::vector<std::string>;

void require(bool holds, const char* claim) {
    if (!holds) throw std::runtime_error(claim);
}

/// Every rank hears from every other, and leaves.
void greet_and_close(Job& job) {
    int heard = 0;
    job.endpoint().set_handler(0, [&](Message&) { ++heard; });
    job.endpoint().barrier();
    for (int rank = 0; rank < job.size(); ++rank) job.endpoint().send(rank, 0);
    job.close();
    require(heard == job.size(), "a greeting is missing");
    if (job.rank() == 0) fmt::print("{} ranks met over {}\n", job.size(), job.transport());
}

void meet(const Words&) {
    Job job = Job::join();
    greet_and_close(job);
}

void meet_thrice(const Words& words) {
    for (int round = 0; round < 3; ++round) meet(words);
}

void await_success(pid_t child) {
    int status = -1;
    require(::waitpid(child, &status, 0) == child && status == 0, "a child failed");
}

/// One helper calls exit, one closes the job, and one unwinds past it.
void fork_helpers(const Words&) {
    Job job = Job::join();
    for (int helper = 0; helper < 3; ++helper) {
        const pid_t child = ::fork();
        if (child == 0 && helper == 0) std::exit(0);
        if (child == 0 && helper == 1) job.close();
        if (child == 0) return;
        await_success(child);
    }
    greet_and_close(job);
}

/// WHEN COMMAND: each rank has a shell run the command, with the rank as $0.
void call(const Words& words) {
    const std::string &when = words.at(0), rank = std::to_string(Job::inherited_placement().value().rank);
    std::vector<char*> first_environment;
    for (char** entry = environ; *entry != nullptr; ++entry) first_environment.push_back(*entry);
    first_environment.push_back(nullptr);
    const auto call_if = [&](const char* moment, char** environment) {
        if (when != moment) return;
        const std::array<const char*, 5> arguments{"sh", "-c", words.at(1).c_str(), rank.c_str()};
        pid_t child = 0;
        ::posix_spawnp(&child, "sh", nullptr, nullptr, const_cast<char**>(arguments.data()), environment);
        await_success(child);
    };
    call_if("before", environ);
    Job job = Job::join();
    call_if("during", environ);
    call_if("with-old-environment", first_environment.data());
    greet_and_close(job);
    call_if("after", environ);
}

/// RANK HOW: that rank ends, by "exit" or "_exit" with the status 3, or by "crash" or "kill".
void end(const Words& words) {
    Job job = Job::join();
    job.endpoint().barrier();
    if (job.rank() == std::stoi(words.at(0))) {
        const rlimit no_core{};
        ::setrlimit(RLIMIT_CORE, &no_core);
        if (words.at(1) == "exit") std::exit(3);
        if (words.at(1) == "_exit") ::_exit(3);
        std::raise(words.at(1) == "crash" ? SIGABRT : SIGKILL);
    }
    job.close();
}

long resident_kilobytes() {
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "RssAnon:") continue;
    status >> word;
    return std::stol(word);
}

/// Rank 0 exchanges large messages with all others, and prints how many kilobytes more it has afterwards.
void flood(const Words&) {
    Job job = Job::join();
    fmsim::fm::Endpoint& endpoint = job.endpoint();
    const std::vector<std::byte> block(1 << 20, std::byte{7});
    endpoint.set_handler(0, [&](Message& message) {
        require(std::memcmp(message.unread().data(), block.data(), block.size()) == 0, "a block was changed");
    });
    const long before = resident_kilobytes();
    endpoint.barrier();
    for (int round = 0; round < 6; ++round) {
        for (int rank = 0; rank < job.size(); ++rank) {
            if ((rank == 0) != (job.rank() == 0)) endpoint.send(rank, 0, block);
        }
    }
    endpoint.barrier();
    if (job.rank() == 0) fmt::print("{}\n", resident_kilobytes() - before);
    job.close();
}

}  // namespace

int main(int argc, char** argv) try {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    const std::map<std::string, void (*)(const Words&)> scenes{
        {"meet", meet}, {"thrice", meet_thrice}, {"helpers", fork_helpers}, {"call", call},
        {"end", end},   {"flood", flood}};
    scenes.at(argc > 1 ? argv[1] : "")(Words(argv + 2, argv + argc));
    return 0;
} catch (const fmsim::fm::JobFailed& failure) {
    fmt::print("failed: {}\n", failure.what());
    return failure.exit_status();
} catch (const std::exception& error) {
    fmt::print("refused: {}\n", error.what());
    return 2;
}
