#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "scenarios/load/scenario.h"
#include "scenarios/results/folder_lock.h"

namespace fmsim::scenarios {

/// A results folder that a run is about to fill. New results grow in a hidden folder inside it, and take the place of
/// earlier ones only when they are complete. If the process dies while they move, the next to open it ends the move.
class ResultsFolder {
public:
    /// The arguments are those of FolderLock.
    explicit ResultsFolder(const std::filesystem::path& path, bool is_new = false);
    /// Discards results that were not committed. Checkpoints stay.
    ~ResultsFolder();

    const std::filesystem::path& path() const { return path_; }
    /// Throws unless this run may write to the folder, and still has it.
    void require_held() const { lock_.require_held(); }
    bool held() const { return lock_.held(); }

    /// Stages the scenario and its inputs. Throws if the folder cannot be written or has no room for the tables.
    void begin(const Scenario& scenario);
    /// Those of FileModes, known from begin on.
    std::filesystem::perms results_mode() const { return results_mode_; }
    std::filesystem::perms checkpoint_mode() const { return checkpoint_mode_; }

    /// The folder for a Scratch.
    const std::filesystem::path& scratch() const { return own_work_; }
    /// Where a checkpoint is written before it gets its name.
    std::filesystem::path draft() const { return own_work_ / "next"; }
    /// Where the checkpoint of the run's start lies. It outlasts a process that is killed, and after keep_start any.
    std::filesystem::path start() const;
    void keep_start() { keeps_start_ = true; }

    /// Where the new results are written.
    std::filesystem::path staging() const { return own_work_ / "new"; }
    /// In order, and relative to staging().
    std::vector<std::string> staged_files() const;
    void sync_staged() const;
    /// Replaces earlier results by the staged ones, summary.json last, and removes the checkpoints.
    void commit();
    /// Makes the staged results partial/, beside any that are complete, and removes the checkpoints.
    void commit_partial();

    /// Removes the checkpoints and recordings other than those named.
    void remove_checkpoints_except(const std::vector<std::filesystem::path>& kept) const;
    /// Moves them all to a folder within this one, which is named after `release` and returned.
    std::filesystem::path set_checkpoints_aside(std::string_view release) const;

private:
    std::filesystem::path work() const;
    void clear_work_except(const std::filesystem::path& kept) const;
    void restrict_staged() const;
    void remove_partial_results() const;
    void finish_commit() const;

    std::filesystem::path path_;
    FolderLock lock_;
    /// No other run has this name, so nothing that is written here can land in a folder that replaced ours.
    std::filesystem::path own_work_;
    std::filesystem::perms results_mode_{};
    std::filesystem::perms checkpoint_mode_{};
    bool keeps_start_ = false;
};

}  // namespace fmsim::scenarios
