#include "scenarios/cli/stop_signals.h"

#include <sys/mman.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <new>

#include "fm/job/signal_block.h"

namespace fmsim::scenarios::cli {
namespace {

// A signal handler can reach nothing but globals. The flag lies in memory that forked processes share, so no signal
// needs passing on, where it would meet the one that a terminal sends to them all and count as a second.
std::atomic<bool>* stop_flag = nullptr;
std::atomic<int> first_signal = 0;
std::atomic<std::int64_t> first_signal_ms = 0;

void on_notice(int /*number*/) { *stop_flag = true; }

void on_request(int number) {
    timespec now{};
    ::clock_gettime(CLOCK_MONOTONIC, &now);
    const std::int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
    if (first_signal == 0) {
        first_signal = number;
        first_signal_ms = now_ms;
        *stop_flag = true;
    } else if (number != first_signal || now_ms - first_signal_ms > fm::signal_echo_time.count()) {
        std::signal(number, SIG_DFL);
        std::raise(number);
    }
}

void handle(int number, void (*handler)(int)) {
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    ::sigfillset(&action.sa_mask);
    ::sigaction(number, &action, nullptr);
}

bool is_ignored(int number) {
    struct sigaction action = {};
    return ::sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

void catch_stop_signals() {
    if (stop_flag) return;
    void* page = ::mmap(nullptr, sizeof *stop_flag, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) throw std::bad_alloc();
    stop_flag = new (page) std::atomic<bool>(false);

    for (const int number : {SIGINT, SIGTERM, SIGUSR1}) handle(number, on_request);
    // These come again without anyone insisting: a hang-up from the shell and from the terminal, SIGXCPU each second.
    for (const int number : {SIGHUP, SIGUSR2, SIGXCPU}) {
        if (!is_ignored(number)) handle(number, on_notice);
    }
    for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
}

bool asked_to_stop() { return stop_flag && *stop_flag; }

}  // namespace fmsim::scenarios::cli
