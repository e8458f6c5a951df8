#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string_view>
#include <system_error>

#include "fm/descriptor.h"

namespace fmsim::scenarios {

/// Sole use of an output folder among fmsim's processes, on this machine and on others that share the disk. The lock
/// ends with its process, however that ends.
class FolderLock {
public:
    /// Makes the folder if need be. Throws InputError if it cannot be made or locked, or if another run has it.
    /// `is_new` says that the caller made it. A new folder that stays empty is removed.
    explicit FolderLock(std::filesystem::path folder, bool is_new = false);
    ~FolderLock();
    FolderLock(const FolderLock&) = delete;
    FolderLock& operator=(const FolderLock&) = delete;

    /// False in a forked copy of the process, in a folder that may only be read, and once the path leads elsewhere.
    bool held() const;
    /// Comes before each change of the folder. Throws unless held().
    void require_held() const;

private:
    bool try_lock();
    bool is_at_its_path() const;

    std::filesystem::path folder_;
    pid_t holder_;
    bool is_new_;
    fm::Descriptor directory_;
    fm::Descriptor file_;
    std::error_code why_read_only_;
};

/// Makes a folder under results/ that no other run has, named after the scenario and the time.
std::filesystem::path make_default_folder(std::string_view scenario_name);

}  // namespace fmsim::scenarios
