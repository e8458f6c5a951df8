#include "scenarios/results/file_modes.h"

#include <sys/stat.h>
#include <unistd.h>

namespace fmsim::scenarios {

namespace fs = std::filesystem;

Readers readers_of_all(const ResolvedScenario& scenario) {
    Readers all = scenario.readers;
    for (const InputFile& input : scenario.inputs) {
        all.of_file &= input.readers.of_file;
        all.through_folders &= input.readers.through_folders;
    }
    return all;
}

FileModes::FileModes(const fs::path& folder) {
    struct stat status {};
    foreign_group_ = ::stat(folder.c_str(), &status) != 0 || status.st_gid != ::getegid();
    for (fs::path path = fs::canonical(folder); path.has_relative_path() && !closed_; path = path.parent_path()) {
        closed_ = ::stat(path.c_str(), &status) == 0 && status.st_uid == ::geteuid() &&
                  (status.st_mode & (S_IXGRP | S_IXOTH)) == 0;
    }
}

fs::perms FileModes::of_copy(const Readers& original) const {
    return mode_for(closed_ ? original.of_file : original.of_file & original.through_folders);
}

fs::perms FileModes::mode_for(fs::perms readers) const {
    if ((readers & fs::perms::others_read) != fs::perms::none) return fs::perms(0666);
    return fs::perms(readers == fs::perms::none || foreign_group_ ? 0600 : 0660);
}

}  // namespace fmsim::scenarios
