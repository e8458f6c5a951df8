#include "fm/job/children.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "fm/job/remote_script.h"
#include "fm/job/signal_block.h"
#include "fm/job/socket_pair.h"
#include "fm/job/spawn.h"
#include "fm/tcp/address.h"

namespace fmsim::fm {
namespace {

using namespace std::chrono_literals;

/// Returns whether there was room for all of it.
bool send_line(const Descriptor& socket, std::string line) {
    line += '\n';
    return ::send(socket.get(), line.data(), line.size(), MSG_DONTWAIT | MSG_NOSIGNAL) == std::ssize(line);
}

// Ctrl-C reaches all of the terminal's processes, and the remote ranks must live to take a checkpoint. ssh leaves an
// ignored signal alone, except as the client of a ControlMaster (muxclient in OpenSSH's mux.c); a shell may unblock
// one.
void shut_out_stop_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const auto& [number, name] : stop_signals) {
        std::signal(number, SIG_IGN);
        sigaddset(&signals, number);
    }
    ::sigprocmask(SIG_BLOCK, &signals, nullptr);
}

// ssh makes its output non-blocking (channel_register_fds in OpenSSH's channels.c). On a pipe that it shared with the
// local ranks, their writes would then fail whenever the reader lagged. Opening the pipe again gives it flags of its
// own.
void unshare_pipe(int number, const char* path) {
    struct stat status = {};
    if (::fstat(number, &status) != 0 || !S_ISFIFO(status.st_mode)) return;
    const Descriptor pipe(::open(path, O_WRONLY | O_NONBLOCK));
    if (pipe && ::fcntl(pipe.get(), F_SETFL, 0) == 0) ::dup2(pipe.get(), number);
}

}  // namespace

bool Children::fork_rank(int rank) {
    const pid_t pid = fork_child();
    if (pid == 0) {
        children_.clear();
    } else {
        children_.push_back({pid, {rank}});
    }
    return pid == 0;
}

bool Children::fork_beside(const std::string& name) {
    if (fork_rank(beside)) return true;
    children_.back().name = name;
    return false;
}

void Children::start_here(const RankCommand& command) {
    Environment environment = command.environment;
    environment.merge(own_environment());
    const pid_t pid = start_program(command.words, environment, [&] {
        if (command.rank != 0) ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    });
    children_.push_back({pid, {command.rank}});
}

void Children::start_over_ssh(const std::vector<RankCommand>& commands, const std::vector<std::string>& placed,
                              const Invitation& invitation, FolderNeed need) {
    // sshd turns away more than ten logins at once, so a host's ranks share one.
    std::map<std::string, std::vector<RankCommand>> by_host;
    for (const RankCommand& command : commands) by_host[placed[command.rank]].push_back(command);
    for (const auto& [host, its_commands] : by_host) {
        SocketPair input = socket_pair();
        if (!send_line(input.first, remote_script(host, its_commands, invitation, need)))
            throw Error(ErrorCode::bad_setup,
                        fmt::format("the commands for {} are past the limit of what a socket holds", host));
        const pid_t pid = start_program(ssh_command(host), own_environment(), [&] {
            ::dup2(input.second.get(), STDIN_FILENO);
            unshare_pipe(STDOUT_FILENO, "/proc/self/fd/1");
            unshare_pipe(STDERR_FILENO, "/proc/self/fd/2");
            shut_out_stop_signals();
        });
        Child& child = children_.emplace_back(Child{pid, {}, host, std::move(input.first)});
        for (const RankCommand& command : its_commands) child.ranks.push_back(command.rank);
    }
}

Children::Exit Children::exit_of(const Child& child, Ending ending) {
    constexpr int ssh_failed = 255, shell_signal_base = 128;
    const bool remote = !child.host.empty();
    const std::string who =
        !child.name.empty() ? child.name
                            : fmt::format("{}rank {} on {}", child.ranks.size() > 1 ? "one of " : "",
                                          fmt::join(child.ranks, ", rank "), remote ? child.host : tcp::host_name());
    const int rank = child.ranks.front();
    if (remote && (ending.signal != 0 || ending.status == ssh_failed))
        return {rank, 1, who + " is lost: ssh failed", false, remote};
    if (remote && ending.status > shell_signal_base && ending.status <= shell_signal_base + SIGRTMAX)
        ending.signal = ending.status - shell_signal_base;
    return {rank, ending.signal != 0 ? 1 : ending.status, who + ' ' + ending.story(), ending.signal != 0, remote};
}

bool Children::empty() const { return std::ranges::all_of(children_, &Child::ended); }

std::optional<Children::Exit> Children::reap(pid_t first) {
    if (const auto child = std::ranges::find(children_, first, &Child::pid); child != children_.end())
        std::iter_swap(children_.begin(), child);
    for (auto child = children_.begin(); child != children_.end(); ++child) {
        if (child->ended) continue;
        siginfo_t info{};
        const bool gone = ::waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0;
        if (!gone && info.si_pid == 0) continue;
        child->ended = true;
        child->input = {};
        const Exit exit =
            exit_of(*child, info.si_code == CLD_EXITED ? Ending{info.si_status} : Ending{0, info.si_status});
        // The host program has collected it, and its number may pass to another process.
        if (gone) children_.erase(child);
        return exit;
    }
    return std::nullopt;
}

void Children::signal_local(int number) const {
    for (const Child& child : children_) {
        if (child.host.empty()) ::kill(child.pid, number);
    }
}

void Children::signal_remote(int number) const {
    const char* name = std::ranges::find(stop_signals, number, &NamedSignal::number)->name;
    for (const Child& child : children_) {
        if (child.input) send_line(child.input, name);
    }
}

void Children::terminate_other_side(const Exit& failed) const {
    for (const Child& child : children_) {
        if (child.host.empty() && (child.ranks.front() == beside) != (failed.rank == beside))
            ::kill(child.pid, SIGTERM);
    }
    if (failed.rank == beside) signal_remote(SIGTERM);
}

std::vector<Children::Exit> Children::wait_for_all(std::chrono::milliseconds limit) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<Exit> exits;
    while (!empty()) {
        if (std::optional<Exit> exit = reap()) {
            exits.push_back(std::move(*exit));
            continue;
        }
        const auto waited = std::chrono::steady_clock::now() - start;
        if (waited >= limit) break;
        std::this_thread::sleep_for(std::clamp<std::chrono::nanoseconds>(waited / 8, 20us, 20ms));
    }
    return exits;
}

void Children::end(std::chrono::milliseconds grace) {
    wait_for_all(grace);
    signal_local(SIGKILL);
    for (Child& child : children_) child.input = {};
    wait_for_all(300ms);
    for (const Child& child : children_) ::kill(child.pid, SIGKILL);
    for (const Child& child : children_) TEMP_FAILURE_RETRY(::waitpid(child.pid, nullptr, 0));
    children_.clear();
}

}  // namespace fmsim::fm
