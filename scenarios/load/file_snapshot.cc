#include "scenarios/load/file_snapshot.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace fmsim::scenarios {
namespace {

namespace fs = std::filesystem;

constexpr fs::perms group_and_others = fs::perms::group_read | fs::perms::others_read;

/// Whether everyone, our own group alone, or neither has the access of which these are the two bits.
fs::perms admitted(const fs::path& path, mode_t group_bit, mode_t others_bit) {
    struct stat status {};
    // An access control list can shut out anyone, and makes the group's bits mean something else.
    if (::stat(path.c_str(), &status) != 0 || ::getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0 ||
        (status.st_mode & group_bit) == 0) {
        return fs::perms::none;
    }
    if ((status.st_mode & others_bit) != 0) return group_and_others;
    return status.st_gid == ::getegid() ? fs::perms::group_read : fs::perms::none;
}

}  // namespace

Readers readers_of(const fs::path& file) {
    std::error_code no_path;  // Such as a pipe.
    fs::path path = fs::canonical(file, no_path);
    if (no_path) return {};
    Readers readers{admitted(path, S_IRGRP, S_IROTH), group_and_others};
    while (path.has_relative_path()) {
        path = path.parent_path();
        readers.through_folders &= admitted(path, S_IXGRP, S_IXOTH);
    }
    return readers;
}

InputFile read_input(const fs::path& path, const Location& named_at, std::uint64_t limit_bytes) {
    return {{}, read_file(path, named_at, limit_bytes), readers_of(path)};
}

const InputFile& FileSnapshot::read(const fs::path& path, const Location& named_at, std::uint64_t limit_bytes) {
    auto found = files_.find(path);
    if (found == files_.end()) found = files_.emplace(path, read_input(path, named_at, limit_bytes)).first;
    return found->second;
}

std::vector<std::string> list_folder(const fs::path& folder) {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry(folder.empty() ? "." : folder, error);
         !error && entry != fs::directory_iterator(); entry.increment(error)) {
        names.push_back(entry->path().filename().string());
    }
    return names;
}

const std::vector<std::string>& FileSnapshot::list(const fs::path& folder) {
    auto found = folders_.find(folder);
    if (found == folders_.end()) found = folders_.emplace(folder, list_folder(folder)).first;
    return found->second;
}

void FileSnapshot::supply(const fs::path& path, std::string text) {
    files_[path] = {{}, std::move(text), {group_and_others, group_and_others}};
}

void require_file_in(const fs::path& folder, const fs::path& path, const Location& named_at) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    if (error) throw InputError(named_at, fmt::format("cannot read {}: {}", path.string(), error.message()));
    if (real.parent_path() != folder || !fs::is_regular_file(real)) {
        throw InputError(named_at, fmt::format("{} is not a plain file in {}, and a stored run reads no other",
                                               path.string(), folder.string()));
    }
}

}  // namespace fmsim::scenarios
