#pragma once

#include <sys/types.h>

#include <filesystem>

#include "fm/descriptor.h"

namespace fmsim::scenarios {

/// A new folder under TMPDIR that only this user can enter. It is removed even if this process is killed.
class TemporaryFolder {
public:
    TemporaryFolder();
    ~TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;

    const std::filesystem::path& path() const { return path_; }

private:
    std::filesystem::path path_;
    pid_t maker_;  ///< Forked ranks leave the folder alone.
    /// A shell that removes the folder once nobody holds the other end of its input.
    pid_t cleaner_ = -1;
    fm::Descriptor line_to_cleaner_;
};

}  // namespace fmsim::scenarios
