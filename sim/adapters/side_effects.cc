// Calls whose effect could be neither held back nor undone. The job falls back before it is had.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "sim/adapters/held_files.h"
#include "sim/adapters/program.h"
#include "sim/adapters/rank.h"
#include "sim/adapters/replace.h"
#include "sim/adapters/report.h"

namespace fmsim::sim::adapters {
namespace {

using Kind = HeldFiles::Kind;

[[noreturn]] void refuse_to_start(std::string_view command) {
    fall_back("the program starts another: " + std::string(command.substr(0, command.find('\n'))));
}

bool make_folders(const std::filesystem::path& path) {
    if (path.empty() || HeldFiles::get()->kind_of(path.c_str()) == Kind::folder) return true;
    if (!make_folders(path.parent_path())) return false;
    return !path.has_filename() || HeldFiles::get()->make_folder(path.c_str(), 0777) == 0;
}

/// Many programs prepare a folder for their results through the shell. Returns whether it was such a command, and is
/// done.
bool hold_command(const std::string& command) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) || std::strchr(" _-+./,:=@", letter);
    };
    std::istringstream in(command);
    const std::vector<std::string> words(std::istream_iterator<std::string>(in), {});
    if (!std::ranges::all_of(command, is_plain) || words.size() < 2) return false;
    const std::string option = words[1].starts_with('-') ? words[1] : "";
    const auto paths = std::span(words).subspan(option.empty() ? 1 : 2);
    HeldFiles& files = *HeldFiles::get();
    return !paths.empty() && std::ranges::all_of(paths, [&](const std::string& path) {
        if (path.starts_with('-')) return false;
        if (words[0] == "mkdir" && option == "-p") return make_folders(path);
        if (words[0] == "mkdir" && option.empty()) return files.make_folder(path.c_str(), 0777) == 0;
        if (words[0] != "rm" || (option != "-f" && option != "-rf")) return false;
        return files.remove(path.c_str()) == 0 || errno == ENOENT;
    });
}

/// A wrapper such as env or taskset may turn into the program, if the adapter follows it there.
void prepare_to_become(const char* program, char* const* environment) {
    const auto keeps = [&](const char* name) {
        const char* value = std::getenv(name);
        for (char* const* entry = environment; value && entry && *entry; ++entry)
            if (*entry == std::string(name) + '=' + value) return true;
        return false;
    };
    if (!is_holding()) return;
    const char* preloaded = std::getenv("LD_PRELOAD");
    if (!HeldFiles::get()->is_untouched() || Rank::has_joined() || !keeps(hold_variable) || !keeps("LD_PRELOAD") ||
        !std::strstr(preloaded, "libfmsim-"))
        refuse_to_start(program);
    const Unheld unheld;
    if (!takes_preloads(program)) refuse_to_start(program);
    HeldFiles::stop();
}

template <class Execute>
int become(const char* program, char* const* environment, Execute execute) {
    // A shell tries each folder of the PATH in turn.
    if (std::strchr(program, '/') && ::access(program, X_OK) != 0) return execute();
    const bool was_holding = is_holding();
    prepare_to_become(program, environment);
    const int result = execute();
    if (was_holding) refuse_to_start(program);
    return result;
}

std::vector<char*> words_of(const char* first, std::va_list& rest) {
    std::vector<char*> words{const_cast<char*>(first)};
    while (words.back()) words.push_back(va_arg(rest, char*));
    return words;
}

}  // namespace

FMSIM_REPLACE(system, int, const char* command) {
    if (!calls_are_held || !command) return FMSIM_ORIGINAL(system)(command);
    if (!hold_command(command)) refuse_to_start(command);
    return 0;
}

FMSIM_REPLACE(popen, std::FILE*, const char* command, const char* mode) {
    if (calls_are_held) refuse_to_start(command);
    return FMSIM_ORIGINAL(popen)(command, mode);
}

FMSIM_REPLACE(execve, int, const char* program, char* const* words, char* const* environment) {
    return become(program, environment, [&] { return FMSIM_ORIGINAL(execve)(program, words, environment); });
}
FMSIM_REPLACE(execvpe, int, const char* program, char* const* words, char* const* environment) {
    return become(program, environment, [&] { return FMSIM_ORIGINAL(execvpe)(program, words, environment); });
}
FMSIM_REPLACE(execv, int, const char* program, char* const* words) { return replaced_execve(program, words, environ); }
FMSIM_REPLACE(execvp, int, const char* program, char* const* words) {
    return replaced_execvpe(program, words, environ);
}

#define FMSIM_EXECUTE_LIST(symbol, execute, environment)                      \
    FMSIM_REPLACE(symbol, int, const char* program, const char* first, ...) { \
        std::va_list rest;                                                    \
        va_start(rest, first);                                                \
        const std::vector<char*> words = words_of(first, rest);               \
        char* const* variables = environment;                                 \
        va_end(rest);                                                         \
        return execute(program, words.data(), variables);                     \
    }
FMSIM_EXECUTE_LIST(execl, replaced_execve, environ)
FMSIM_EXECUTE_LIST(execlp, replaced_execvpe, environ)
FMSIM_EXECUTE_LIST(execle, replaced_execve, va_arg(rest, char* const*))

// None of these has more than six arguments, and each fits a register.
#define FMSIM_REFUSE(symbol, deed)                                                       \
    FMSIM_REPLACE(symbol, void*, void* a, void* b, void* c, void* d, void* e, void* f) { \
        if (calls_are_held) fall_back("the program " deed);                              \
        return FMSIM_ORIGINAL(symbol)(a, b, c, d, e, f);                                 \
    }
FMSIM_REFUSE(fork, "starts another process")
FMSIM_REFUSE(posix_spawn, "starts another process")
FMSIM_REFUSE(posix_spawnp, "starts another process")
FMSIM_REFUSE(pthread_create, "starts a thread")
FMSIM_REFUSE(socket, "opens a socket of the system")
FMSIM_REFUSE(shm_open, "opens shared memory")
FMSIM_REFUSE(rename, "renames a file")
FMSIM_REFUSE(renameat, "renames a file")
FMSIM_REFUSE(renameat2, "renames a file")
FMSIM_REFUSE(unlinkat, "removes a file or a folder")
FMSIM_REFUSE(rmdir, "removes a folder")
FMSIM_REFUSE(mkdirat, "makes a folder with mkdirat")
FMSIM_REFUSE(link, "makes a link")
FMSIM_REFUSE(linkat, "makes a link")
FMSIM_REFUSE(symlink, "makes a link")
FMSIM_REFUSE(symlinkat, "makes a link")
FMSIM_REFUSE(mkfifo, "makes a pipe")
FMSIM_REFUSE(truncate, "truncates a file")
FMSIM_REFUSE(truncate64, "truncates a file")
FMSIM_REFUSE(ftruncate, "truncates a file")
FMSIM_REFUSE(ftruncate64, "truncates a file")
FMSIM_REFUSE(chmod, "changes a file's permissions")
FMSIM_REFUSE(fchmod, "changes a file's permissions")
FMSIM_REFUSE(fchmodat, "changes a file's permissions")
FMSIM_REFUSE(mkstemp, "makes a temporary file")
FMSIM_REFUSE(mkstemp64, "makes a temporary file")
FMSIM_REFUSE(mkstemps, "makes a temporary file")
FMSIM_REFUSE(mkstemps64, "makes a temporary file")
FMSIM_REFUSE(mkostemp, "makes a temporary file")
FMSIM_REFUSE(mkostemp64, "makes a temporary file")
FMSIM_REFUSE(mkdtemp, "makes a temporary folder")

// A child of vfork may not return from the function that called it, as it would from this one.
FMSIM_REPLACE(vfork, pid_t) { return ::fork(); }

}  // namespace fmsim::sim::adapters
