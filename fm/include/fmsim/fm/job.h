#pragma once

#include <fmsim/fm/endpoint.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fmsim::fm {

enum class TransportKind { automatic, shm, tcp, gm, mpi };

/// From "auto", "shm", "tcp", "gm" or "mpi"; anything else is a bad_setup.
TransportKind parse_transport(std::string_view name);
std::string_view name_of(TransportKind kind);

/// `fmsim launch` gives its own --transport, --timeout, --interface and --encrypt to the options that are left unset.
struct JobOptions {
    /// Rank 0's choice holds for the job.
    TransportKind transport = TransportKind::automatic;
    /// How long a rank may be absent or silent. Unset, 30 s.
    std::optional<std::chrono::milliseconds> timeout;
    /// The network interface to use between machines. Unset, the one that leads to rank 0.
    std::string interface;
    /// Whatever must be equal on all ranks, as readable text: a build, a list of plugins.
    std::string compatibility;
    /// Gets notices, such as the fall-back from GM to TCP, on rank 0. Unset, they go to standard error.
    std::function<void(const std::string&)> notify;
    /// Called on another thread when the job has failed and this rank, being busy, has not heard of it within a second.
    /// Unset, the failure goes to standard error and the process exits with its status.
    std::function<void(const JobFailed&)> end_busy_rank;
    /// Whether what crosses between machines is encrypted; all ranks must say the same. Unset, as FMSIM_ENCRYPT says,
    /// or else true. Without it, ranks still prove that they have the job key.
    std::optional<bool> encrypt;
    /// Ranks that were started from one path must always have the same file there. With this, all ranks must.
    bool one_program = false;
    /// What this rank was told to do, such as its command line. The ranks that give one must give the same.
    std::string task;
};

/// A process's place in a job that something else started.
struct Placement {
    int rank = 0;
    int ranks = 1;
    /// HOST:PORT, where rank 0 listens, or several ways to it with commas between them.
    /// Empty where mpirun or srun lets the ranks find each other.
    std::string coordinator;
};

/// The ranks of a new job.
struct JobPlan {
    int ranks = 1;
    /// One entry per rank, used in turn, as parse_hosts and read_hostfile give them. Empty for this machine alone.
    /// Rank 0 always runs here, and takes this machine's first entry if it has one.
    std::vector<std::string> hosts;
    /// What ssh starts on other machines. It must call Job::join. Unset, this process's own command line.
    std::vector<std::string> command;
};

/// "a,b:2" gives a, b, b.
std::vector<std::string> parse_hosts(std::string_view list);
/// Lines of "host", "host:4" or "host slots=4", with comments after #.
std::vector<std::string> read_hostfile(const std::string& path);
/// The number of ranks that uses every entry once: one more than there are entries if none is this machine.
int ranks_for(const std::vector<std::string>& hosts);
/// The processors that this process may use, by its CPU mask and its cgroup's limit.
int usable_cpus();

/// This process as one rank of a job. Setting up throws JobFailed, or an Error with the code bad_setup.
/// A job installs no signal handler, and its own thread takes no signal. A process may join again after it has closed
/// its job. In a helper that it forks, close, fail and the destructor do nothing, and other calls are not allowed.
class Job {
public:
    /// The place that fmsim launch, Job::start over ssh, mpirun or srun gave this process. A process that a rank has
    /// started has none. Where a launcher sets only PMIX_RANK, this starts MPI to count the ranks.
    static std::optional<Placement> inherited_placement();

    /// Joins the job of inherited_placement(), or else makes a job of one rank.
    static Job join(const JobOptions& options = {});
    /// Joins a job as the given rank; ranks may start in any order. They share the secret in FMSIM_JOB_KEY.
    static Job join(const Placement& placement, const JobOptions& options = {});
    /// Call it through join_communicator in <fmsim/fm/mpi.h>. `communicator` points to an MPI_Comm.
    static Job join_mpi(const void* communicator, const JobOptions& options);
    /// Starts a job with this process as rank 0. Ranks on this machine are forked, so like fork this returns in each of
    /// them, with the caller's memory and signal handlers; call it before starting threads. They die with rank 0.
    static Job start(const JobPlan& plan, const JobOptions& options = {});

    Job(Job&& other) noexcept;
    Job& operator=(Job&& other) noexcept;
    /// Without a close before it, this fails the job.
    ~Job();

    /// Stays at one address when the job is moved.
    Endpoint& endpoint();
    int rank() const;
    int size() const;
    /// Whether Job::start forked this process, which then shares rank 0's terminal and should leave reports to it.
    bool forked() const;
    const std::string& host_of(int rank) const;
    /// What carries the job's messages, the same on every rank: "none", "shm", "tcp", "gm", "mpi", "shm+tcp" or
    /// "shm+gm".
    const std::string& transport() const;

    /// Throws JobFailed if the job has failed. It costs one load: for long work that makes no other call.
    void check() const;
    /// Ends the job: every other rank gets a JobFailed with this message and status. Returns once they have been told.
    /// Any thread may call it, and a call that waits in another then throws.
    void fail(const std::string& message, int exit_status = 1) noexcept;
    /// A barrier, after which ranks may exit. Rank 0 then waits for those it started, and kills any that take
    /// longer than the timeout.
    void close();

private:
    struct State;
    explicit Job(std::unique_ptr<State> state);
    std::unique_ptr<State> state_;
};

}  // namespace fmsim::fm
