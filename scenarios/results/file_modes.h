#pragma once

#include <filesystem>

#include "scenarios/load/scenario.h"

namespace fmsim::scenarios {

/// Who may read the scenario and every input.
Readers readers_of_all(const ResolvedScenario& scenario);

/// The permissions, before the umask, of what a run writes in one folder. They open nothing to anyone who could not
/// read what it was made from.
class FileModes {
public:
    /// `folder` must exist.
    explicit FileModes(const std::filesystem::path& folder);

    std::filesystem::perms of_copy(const Readers& original) const;
    /// For tables and reports, which repeat much of a trace or a topology. Whoever sends them out of a closed folder
    /// means to share them, so only the files' own permissions count.
    std::filesystem::perms of_results(const Readers& sources) const { return mode_for(sources.of_file); }

private:
    std::filesystem::perms mode_for(std::filesystem::perms readers) const;

    bool closed_ = false;         ///< Only this user can get to the folder.
    bool foreign_group_ = false;  ///< New files there may belong to another group than this process's.
};

}  // namespace fmsim::scenarios
