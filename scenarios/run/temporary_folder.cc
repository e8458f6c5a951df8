#include "scenarios/run/temporary_folder.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

namespace fmsim::scenarios {
namespace {

std::filesystem::path make_folder() {
    std::string path = std::filesystem::temp_directory_path() / "fmsim-XXXXXX";
    if (!::mkdtemp(path.data())) throw std::system_error(errno, std::generic_category(), "cannot make " + path);
    return path;
}

/// In a session of its own, so that what a terminal sends to this process's group does not reach it. -1 for none.
pid_t start_cleaner(const std::filesystem::path& folder, int input) {
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    ::posix_spawn_file_actions_init(&files);
    ::posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    const char* const words[] = {"sh", "-c", R"(read -r line; command -p rm -rf -- "$0")", folder.c_str(), nullptr};
    char* const no_environment[] = {nullptr};
    pid_t cleaner = -1;
    const int error =
        ::posix_spawn(&cleaner, "/bin/sh", &files, &attributes, const_cast<char**>(words), no_environment);
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&files);
    return error == 0 ? cleaner : -1;
}

}  // namespace

TemporaryFolder::TemporaryFolder() : path_(make_folder()), maker_(::getpid()) {
    int ends[2];
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
    line_to_cleaner_ = fm::Descriptor(ends[0]);
    cleaner_ = start_cleaner(path_, fm::Descriptor(ends[1]).get());
}

TemporaryFolder::~TemporaryFolder() {
    if (::getpid() != maker_) return;
    // A batch system signals every process of a job, the cleaner too.
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
    if (cleaner_ < 0) return;
    ::shutdown(line_to_cleaner_.get(), SHUT_WR);
    ::waitpid(cleaner_, nullptr, 0);
}

}  // namespace fmsim::scenarios
