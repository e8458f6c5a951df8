#include "fm/job/processes.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <thread>

namespace fmsim::fm {
namespace {

/// Numbers of fields of /proc/PID/stat, as in proc(5).
constexpr std::size_t state_field = 3, parent_field = 4, threads_field = 20, exit_code_field = 52;

/// By those numbers. Empty unless all are there.
std::vector<std::string> stat_fields(pid_t process) {
    std::string text;
    std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), text, '\0');
    // The second field is a name in brackets, which may hold anything.
    std::istringstream rest(text.substr(text.rfind(')') + 1));
    std::vector<std::string> fields(state_field);
    fields.insert(fields.end(), std::istream_iterator<std::string>(rest), {});
    if (fields.size() <= exit_code_field) fields.clear();
    return fields;
}

}  // namespace

std::string Ending::story() const {
    if (signal == 0) return fmt::format("exited with status {}", status);
    const bool crashed = std::ranges::count(std::array{SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGTRAP}, signal) > 0;
    return fmt::format("{} signal {} ({}){}", crashed ? "crashed with" : "was ended by", signal, ::strsignal(signal),
                       signal == SIGKILL ? ", perhaps for lack of memory" : "");
}

std::vector<std::string> own_command_line() {
    std::vector<std::string> words;
    std::ifstream file("/proc/self/cmdline");
    for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
    words.at(0) = std::filesystem::read_symlink("/proc/self/exe");
    return words;
}

pid_t parent_of(pid_t process) {
    const std::vector<std::string> fields = stat_fields(process);
    return fields.empty() ? 0 : std::stoi(fields[parent_field]);
}

std::optional<Ending> ending_of(pid_t process) {
    for (int tries = 0; tries < 100; ++tries) {
        const std::vector<std::string> fields = stat_fields(process);
        if (fields.empty()) break;
        const int code = std::stoi(fields[exit_code_field]);
        // Only once its last thread has gone does its parent hear of it, which should be before it hears of us.
        if (fields[state_field] == "Z" && fields[threads_field] == "1")
            return Ending{WEXITSTATUS(code), WIFSIGNALED(code) ? WTERMSIG(code) : 0};
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return std::nullopt;
}

}  // namespace fmsim::fm
