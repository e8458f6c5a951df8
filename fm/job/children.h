#pragma once

#include <sys/types.h>

#include <chrono>

#include "fm/descriptor.h"
#include "fm/job/processes.h"
#include "fm/job/rank_command.h"

namespace fmsim::fm {

/// The processes that this one has started. The system kills them if the thread that did so ends.
class Children {
public:
    /// In place of the rank of a child that is no part of the job.
    static constexpr int beside = -1;

    struct Exit {
        int rank;
        int status;         ///< 1 for a process that a signal ended or that ssh could not start.
        std::string story;  ///< "rank 2 on node7 exited with status 3"
        bool by_signal = false;
        bool remote = false;
    };

    Children() = default;
    Children(Children&&) = default;
    /// Gives them a moment to end by themselves, and kills the rest.
    ~Children() { end(std::chrono::milliseconds(300)); }

    /// Returns true in the new process, where this object is then empty.
    bool fork_rank(int rank);
    /// The same for a process that runs beside the job. Its Exit has `name`.
    bool fork_beside(const std::string& name);
    /// Only rank 0 gets standard input.
    void start_here(const RankCommand& command);
    /// Starts the commands on the hosts that `placed` gives their ranks, with one ssh to each host.
    void start_over_ssh(const std::vector<RankCommand>& commands, const std::vector<std::string>& placed,
                        const Invitation& invitation, FolderNeed need);

    /// Whether reap has told of all.
    bool empty() const;
    /// One child that has ended, if there is one. It is collected only at the end, so that until then the other ranks
    /// can ask the system how it ended. The process `first` is looked at before the others.
    std::optional<Exit> reap(pid_t first = 0);
    /// Those that end within `limit`.
    std::vector<Exit> wait_for_all(std::chrono::milliseconds limit);
    void signal_local(int number) const;
    void signal_remote(int number) const;
    /// If a child runs beside the job, the two do not hear of each other's failure. This asks the other one to end.
    void terminate_other_side(const Exit& failed) const;
    void end(std::chrono::milliseconds grace);

private:
    struct Child {
        pid_t pid;
        std::vector<int> ranks;
        std::string host;  ///< Empty on this machine.
        Descriptor input;  ///< Of ssh. Its ranks are killed when this closes.
        bool ended = false;
        std::string name = {};  ///< Of one that runs beside the job.
    };

    static Exit exit_of(const Child& child, Ending ending);

    std::vector<Child> children_;
};

}  // namespace fmsim::fm
