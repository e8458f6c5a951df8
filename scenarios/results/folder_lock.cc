#include "scenarios/results/folder_lock.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <ctime>
#include <thread>

#include "scenarios/results/file_names.h"
#include "scenarios/results/output_file.h"
#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {
namespace {

/// False if it was there already.
bool make_folder(const std::filesystem::path& folder) {
    std::error_code error;
    const bool made = std::filesystem::create_directories(folder, error);
    if (error) throw InputError(fmt::format("cannot make the folder {}: {}", folder.string(), error.message()));
    return made;
}

}  // namespace

FolderLock::FolderLock(std::filesystem::path folder, bool is_new)
    : folder_(std::move(folder)), holder_(::getpid()), is_new_(is_new) {
    // The ranks of a run that was just killed hold its lock until they have died too, so a taken lock is tried again.
    for (int tries = 0; tries < 100; ++tries) {
        if (try_lock()) return;
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    throw InputError(fmt::format("another fmsim is writing to {}; choose another --out", folder_.string()));
}

/// True also where the folder may only be read: a finished run can still be recognised there.
bool FolderLock::try_lock() {
    is_new_ |= make_folder(folder_);
    // fmsim 0.1.1 locks only the directory, which NFS does not tell other machines.
    directory_ = fm::Descriptor(::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!directory_) throw InputError(fmt::format("cannot open {}: {}", folder_.string(), std::strerror(errno)));
    if (::flock(directory_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;

    // NFS passes on the lock of a regular file that is open for writing.
    const std::filesystem::path path = folder_ / file_names::lock;
    file_ = fm::Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
    if (!file_) {
        why_read_only_.assign(errno, std::generic_category());
        return true;
    }
    // The last holder removes the file, and may have done so since it was opened here.
    if (::flock(file_.get(), LOCK_EX | LOCK_NB) == 0) return is_at_its_path();
    if (errno == EWOULDBLOCK) return false;
    const std::string cause = std::strerror(errno);
    file_ = {};
    if (is_new_ && ::unlink(path.c_str()) == 0) ::rmdir(folder_.c_str());
    throw InputError(fmt::format("cannot lock {} against other runs: {}; choose an --out on a file system with locks",
                                 folder_.string(), cause));
}

FolderLock::~FolderLock() {
    if (!held()) return;
    ::unlink((folder_ / file_names::lock).c_str());
    file_ = {};  // NFS keeps a removed file, under another name, for as long as it is open.
    if (is_new_) ::rmdir(folder_.c_str());
}

bool FolderLock::is_at_its_path() const {
    struct stat locked {};
    struct stat named {};
    if (::fstat(file_.get(), &locked) != 0 || ::stat((folder_ / file_names::lock).c_str(), &named) != 0) {
        // Any other error, such as a server that does not answer, says nothing about whose the folder is.
        return errno != ENOENT && errno != ENOTDIR && errno != ESTALE;
    }
    return locked.st_dev == named.st_dev && locked.st_ino == named.st_ino;
}

bool FolderLock::held() const { return ::getpid() == holder_ && file_ && is_at_its_path(); }

void FolderLock::require_held() const {
    if (held()) return;
    if (!file_) throw InputError(fmt::format("cannot write in {}: {}", folder_.string(), why_read_only_.message()));
    throw std::runtime_error(fmt::format(
        "{} was moved or removed while fmsim was writing to it, and may be another run's by now, so nothing more is "
        "written there; a folder that was moved can be continued at its new place",
        folder_.string()));
}

std::filesystem::path make_default_folder(std::string_view scenario_name) {
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    char stamp[32];
    std::strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", ::localtime_r(&now, &local));
    const std::string stem = fmt::format("results/{}-{}", safe_file_name(scenario_name), stamp);
    std::string folder = stem;
    for (int number = 2; !make_folder(folder); ++number) folder = fmt::format("{}-{}", stem, number);
    return folder;
}

}  // namespace fmsim::scenarios
