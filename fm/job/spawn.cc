#include "fm/job/spawn.h"

#include <fmsim/fm/error.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <iostream>

#include "fm/job/socket_pair.h"

namespace fmsim::fm {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    for (std::string& string : strings) pointers.push_back(string.data());
    pointers.push_back(nullptr);
    return pointers;
}

}  // namespace

pid_t fork_child() {
    // What is still buffered would be written by both processes.
    std::cout.flush();
    std::fflush(nullptr);
    const pid_t parent = ::getpid();
    const pid_t child = checked(::fork(), "cannot start a process");
    if (child != 0) return child;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) ::_exit(1);
    return 0;
}

pid_t start_program(std::vector<std::string> words, const Environment& environment,
                    const std::function<void()>& prepare) {
    std::vector<std::string> assignments;
    for (const auto& [name, value] : environment) assignments.push_back(name + '=' + value);
    const std::vector<char*> arguments = pointers_to(words), variables = pointers_to(assignments);

    auto [report, reporter] = socket_pair();
    const pid_t child = fork_child();
    int error = 0;
    if (child == 0) {
        sigset_t none;
        sigemptyset(&none);
        ::sigprocmask(SIG_SETMASK, &none, nullptr);
        prepare();
        ::execvpe(arguments[0], arguments.data(), variables.data());
        error = errno;
        ::send(reporter.get(), &error, sizeof error, 0);
        ::_exit(1);
    }
    reporter = {};
    if (TEMP_FAILURE_RETRY(::recv(report.get(), &error, sizeof error, 0)) <= 0) return child;
    ::waitpid(child, nullptr, 0);
    throw Error(ErrorCode::bad_setup,
                fmt::format("cannot run {}: {}", words[0], std::generic_category().message(error)));
}

}  // namespace fmsim::fm
