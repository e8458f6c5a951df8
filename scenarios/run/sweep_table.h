#pragma once

#include "scenarios/results/folder_lock.h"
#include "scenarios/run/sweep.h"

namespace fmsim::scenarios {

/// A sweep's folder and its sweep.csv, which lists the runs of this command and those that earlier ones left there.
class SweepTable {
public:
    /// Takes the folder, and finds out where each run stands. Throws InputError unless it is empty or holds a sweep.
    SweepTable(const std::filesystem::path& folder, SweepInput& input, std::vector<SweepRun> requested);

    bool is_new() const { return is_new_; }
    std::vector<SweepRun>& runs() { return runs_; }
    /// Throws unless the folder is still this sweep's.
    void require_held() const { lock_.require_held(); }
    /// Replaces sweep.csv at once.
    void write() const;

private:
    std::filesystem::path folder_;
    FolderLock lock_;
    bool is_new_;
    std::vector<SweepRun> runs_;
    std::filesystem::perms mode_;
};

}  // namespace fmsim::scenarios
