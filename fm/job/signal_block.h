#pragma once

#include <array>
#include <chrono>
#include <csignal>
#include <vector>

namespace fmsim::fm {

/// timeout(1) and batch systems signal a process and then its group. The same signal again within this is no second
/// one.
inline constexpr std::chrono::milliseconds signal_echo_time{50};

struct NamedSignal {
    int number;
    const char* name;  ///< For kill(1): signals have other numbers on some machines.
};

/// What asks a job to stop, and so is passed on to its ranks.
inline constexpr std::array<NamedSignal, 4> stop_signals{
    {{SIGINT, "INT"}, {SIGTERM, "TERM"}, {SIGUSR1, "USR1"}, {SIGHUP, "HUP"}}};

/// Blocks signals in this thread while it lives.
class SignalBlock {
public:
    static SignalBlock all() {
        sigset_t signals;
        sigfillset(&signals);
        return SignalBlock(signals);
    }
    static SignalBlock of(const std::vector<int>& numbers) {
        sigset_t signals;
        sigemptyset(&signals);
        for (const int number : numbers) sigaddset(&signals, number);
        return SignalBlock(signals);
    }
    SignalBlock(const SignalBlock&) = delete;
    ~SignalBlock() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

    const sigset_t& signals() const { return signals_; }

private:
    explicit SignalBlock(const sigset_t& signals) : signals_(signals) {
        ::pthread_sigmask(SIG_BLOCK, &signals, &before_);
    }

    sigset_t signals_;
    sigset_t before_;
};

}  // namespace fmsim::fm
