#include "scenarios/run/temporary_folder.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include "fm/job/socket_pair.h"
#include "fm/job/spawn.h"

namespace fmsim::scenarios {
namespace {

std::filesystem::path make_folder() {
    std::string path = std::filesystem::temp_directory_path() / "fmsim-XXXXXX";
    if (!::mkdtemp(path.data())) throw std::system_error(errno, std::generic_category(), "cannot make " + path);
    return path;
}

/// It outlives this process, in a session of its own, so that what a terminal sends to this process's group does not
/// reach it.
pid_t start_cleaner(const std::filesystem::path& folder, int input) {
    return fm::start_program({"/bin/sh", "-c", R"(read -r line; command -p rm -rf -- "$0")", folder.string()}, {},
                             [input] {
                                 ::prctl(PR_SET_PDEATHSIG, 0);
                                 ::setsid();
                                 ::dup2(input, STDIN_FILENO);
                             });
}

}  // namespace

TemporaryFolder::TemporaryFolder() : path_(make_folder()), maker_(::getpid()) {
    try {
        fm::SocketPair line = fm::socket_pair();
        cleaner_ = start_cleaner(path_, line.second.get());
        line_to_cleaner_ = std::move(line.first);
    } catch (const std::exception&) {
        cleaner_ = -1;  // The destructor still removes the folder.
    }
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
