#include <dlfcn.h>
#include <fmsim/fm/job.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>

#include "fm/backends.h"
#include "fm/engine.h"
#include "fm/job/agreement.h"
#include "fm/job/hosts.h"
#include "fm/job/late_join.h"
#include "fm/job/placement.h"
#include "fm/job/rendezvous.h"
#include "fm/job/slurm.h"
#include "fm/job/socket_pair.h"
#include "fm/job/wiring.h"

namespace fmsim::fm {
namespace {

/// What the other ranks are told to exit with when one finds that the job was set up wrongly.
constexpr int bad_setup_status = 2;

std::function<void(const JobFailed&)> exit_at_once(bool forked) {
    return [forked](const JobFailed& failure) {
        // The busy thread may hold the lock of a stream, so this bypasses them.
        const std::string line = fmt::format("fmsim: {}\n", failure.what());
        if (!forked) [[maybe_unused]]
            const ssize_t written = ::write(STDERR_FILENO, line.data(), line.size());
        ::_exit(failure.exit_status());
    };
}

/// A rank may hold two sockets for each other one, and the usual limit is 1,024 files.
void allow_sockets_for(int ranks) {
    constexpr rlim_t other_files = 256;
    const rlim_t wanted = 2 * static_cast<rlim_t>(ranks) + other_files;
    rlimit files{};
    if (::getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= wanted) return;
    files.rlim_cur = std::min(wanted, files.rlim_max);
    ::setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

struct Job::State {
    State(int rank, int ranks, const JobOptions& given, Children started = {}, bool was_forked = false)
        : options(given),
          forked(was_forked),
          children(std::move(started)),
          monitor(rank, ranks, *options.timeout, options.end_busy_rank ? options.end_busy_rank : exit_at_once(forked)) {
        monitor.set_host(rank, variable(host_variable).value_or(tcp::host_name()));
        take_inherited_places();
    }

    ~State() {
        if (closed) return;
        monitor.fail({monitor.rank(), monitor.describe(monitor.rank()) + " left the job before its end"});
        // Finalising MPI would wait for ranks that may be gone.
        [[maybe_unused]] const Transport* leaked = mpi.release();
        tell_of_remote_loss();
    }

    /// False in a helper that the program has forked, which shares the sockets but is no rank.
    bool in_this_process() const { return process == ::getpid(); }

    /// How a rank on another machine ended may be known only once ssh has ended too.
    void tell_of_remote_loss() try { monitor.check(); } catch (const JobFailed& failure) {
        if (!failure.lost()) return;
        for (const Children::Exit& exit : children.wait_for_all(std::chrono::milliseconds(300))) {
            if (exit.remote && (exit.by_signal || exit.status > 1)) options.notify(exit.story);
        }
    }

    /// Runs `meet`, which gives the monitor its links, and then connects the ranks. Whatever
    /// goes wrong on one rank is told to the others.
    void set_up(const std::function<void(Identity&)>& meet) try {
        Identity own = identify(options);
        meet(own);
        roster.emplace(monitor, own);
        check_agreement(monitor, options, own.kernel, mpi_program);
        wiring = wire_up({monitor, *roster, meeting_point, *options.encrypt, mpi.get(), options.notify});
        auto new_engine = std::make_unique<Endpoint::Engine>(
            EngineSetup{monitor.rank(), wiring.routes, &monitor, roster->crowded(monitor.rank()), wiring.sealer.get(),
                        [this](const BlockedRank& report) { monitor.report_blocked(report); }});
        engine = new_engine.get();
        endpoint.emplace(std::move(new_engine));
    } catch (const JobFailed& failure) {
        monitor.fail(failure);
        throw;
    } catch (const Error& error) {
        monitor.fail({monitor.rank(), error.what(), bad_setup_status});
        throw;
    } catch (const PeerUnreachable& peer) {
        monitor.lose(peer);
    } catch (const std::exception& error) {
        monitor.fail(
            {monitor.rank(), fmt::format("{} cannot start: {}", monitor.describe(monitor.rank()), error.what())});
        monitor.check();
    }

    void meet_at(const tcp::Addresses& coordinator, const JobKey& key, Identity& own) {
        if (monitor.rank() != 0) {
            meeting_point = call_coordinator(monitor, coordinator, key, own);
            return;
        }
        meeting_point = coordinator.front();
        std::map<int, tcp::Addresses> awaited;
        for (int rank = 1; rank < monitor.ranks(); ++rank) awaited[rank] = inherited_call_back(rank);
        admit_ranks(monitor, coordinator.front(), key, std::move(awaited), children, own);
    }

    void meet_over_mpi(MpiWorld world, Identity& own) {
        mpi = std::move(world.transport);
        mpi_program = world.program;
        if (world.rank != monitor.rank() || world.ranks != monitor.ranks())
            throw Error(
                ErrorCode::bad_setup,
                fmt::format("the launcher started {} ranks, but MPI sees {}: use the mpirun of the MPI that fmsim "
                            "was built with",
                            monitor.ranks(), world.ranks));
        if (world.rank == 0) {
            const Venue venue = invite_over_mpi(*mpi, world.ranks, own, options.interface);
            meet_at({venue.address}, JobKey(venue.invitation.key), own);
        } else {
            const Invitation invitation = await_invitation(*mpi, own);
            meet_at(invitation.addresses, JobKey(invitation.key), own);
        }
    }

    void meet(const Placement& placement, Identity& own) {
        if (placement.ranks == 1) return;
        check_given_key();
        // Starting MPI is slow, and needless where the ranks know how to meet without it.
        const bool agreed = !placement.coordinator.empty() || launched_by_srun();
        const bool can_meet = agreed && variable(key_variable) && options.transport != TransportKind::mpi;
        std::string why_not_mpi;
        if (launched_for_mpi() && !can_meet) {
            std::optional<MpiWorld> world;
            try {
                world = open_mpi_world();
            } catch (const std::exception& error) {
                why_not_mpi = fmt::format("MPI cannot start ({}), so ", error.what());
            }
            if (world) return meet_over_mpi(std::move(*world), own);
        }
        const std::string key = key_from_environment(why_not_mpi);
        const std::optional<std::string> coordinator =
            placement.coordinator.empty() ? slurm_coordinator() : placement.coordinator;
        if (!coordinator)
            throw Error(ErrorCode::bad_setup,
                        fmt::format("{}the ranks need rank 0's address: give --coordinator, or {}, as HOST:PORT",
                                    why_not_mpi, coordinator_variable));
        meet_at(tcp::parse_addresses(*coordinator), JobKey(key), own);
    }

    const pid_t process = ::getpid();
    JobOptions options;
    bool forked;
    bool closed = false;
    Children children;
    Monitor monitor;
    std::optional<tcp::Address> meeting_point;
    std::optional<Roster> roster;
    std::unique_ptr<Transport> mpi;
    int mpi_program = 0;
    Wiring wiring;
    std::optional<Endpoint> endpoint;
    Endpoint::Engine* engine = nullptr;
};

Job Job::join(const JobOptions& options) {
    if (void* const hook = ::dlsym(RTLD_DEFAULT, join_hook_symbol)) reinterpret_cast<void (*)()>(hook)();
    if (variable(apart_variable) == std::to_string(::getpid()))
        throw Error(ErrorCode::bad_setup,
                    "this program joins the launch's others after they have started without it; leave out its --ns3");
    return join(inherited_placement().value_or(Placement()), options);
}

Job Job::join(const Placement& placement, const JobOptions& options) {
    check_rank_count(placement.ranks);
    if (placement.rank < 0 || placement.rank >= placement.ranks)
        throw Error(ErrorCode::bad_setup, fmt::format("there is no rank {} in a job of {}; ranks count from 0",
                                                      placement.rank, placement.ranks));
    allow_sockets_for(placement.ranks);
    auto state = std::make_unique<State>(placement.rank, placement.ranks, with_inherited_defaults(options));
    state->set_up([&](Identity& own) { state->meet(placement, own); });
    return Job(std::move(state));
}

Job Job::join_mpi(const void* communicator, const JobOptions& given) {
    JobOptions options = with_inherited_defaults(given);
    if (options.transport == TransportKind::automatic) options.transport = TransportKind::mpi;
    MpiWorld world;
    try {
        world = open_mpi_world(communicator);
    } catch (const std::runtime_error& error) {
        throw Error(ErrorCode::bad_setup, error.what());
    }
    check_rank_count(world.ranks);
    allow_sockets_for(world.ranks);
    auto state = std::make_unique<State>(world.rank, world.ranks, options);
    state->set_up([&](Identity& own) {
        if (world.ranks > 1) state->meet_over_mpi(std::move(world), own);
    });
    return Job(std::move(state));
}

Job Job::start(const JobPlan& plan, const JobOptions& given) {
    const JobOptions options = with_inherited_defaults(given);
    const std::vector<std::string> placed = place_ranks(plan.ranks, plan.hosts);
    allow_sockets_for(plan.ranks);
    std::vector<RankCommand> commands;
    for (int rank = 1; rank < plan.ranks; ++rank) {
        if (placed[rank].empty()) continue;
        commands.push_back({rank, plan.command.empty() ? own_command_line() : plan.command,
                            environment_for(options, rank, plan.ranks)});
    }
    Children children;
    std::optional<Venue> venue;
    if (!commands.empty())
        children.start_over_ssh(commands, placed, venue.emplace(placed, options.interface).invitation,
                                FolderNeed::rare);

    std::map<int, Descriptor> links;
    int own_rank = 0;
    for (int rank = 1; rank < plan.ranks && own_rank == 0; ++rank) {
        if (!placed[rank].empty()) continue;
        SocketPair link = socket_pair();
        links[rank] = std::move(link.first);
        if (!children.fork_rank(rank)) continue;
        own_rank = rank;
        venue.reset();
        links.clear();
        links[0] = std::move(link.second);
    }

    auto state = std::make_unique<State>(own_rank, plan.ranks, options, std::move(children), own_rank != 0);
    for (int rank = 0; rank < plan.ranks; ++rank)
        state->monitor.set_host(rank, placed[rank].empty() ? tcp::host_name() : placed[rank]);
    for (auto& [rank, socket] : links) state->monitor.add_link(rank, tcp::Stream(std::move(socket)));
    try {
        state->set_up([&](Identity& own) {
            if (!venue) return;
            state->meeting_point = venue->address;
            std::map<int, tcp::Addresses> awaited;
            for (const RankCommand& command : commands)
                awaited[command.rank] = venue->invitation.call_backs[command.rank];
            admit_ranks(state->monitor, venue->address, JobKey(venue->invitation.key), awaited, state->children, own);
        });
    } catch (const Error&) {
        // Rank 0 reports it. Without a job to ask, the caller could not tell that it is a fork, and would do so too.
        if (own_rank != 0) ::_exit(1);
        throw;
    }
    return Job(std::move(state));
}

Job::Job(std::unique_ptr<State> state) : state_(std::move(state)) {}
Job::Job(Job&& other) noexcept = default;

Job& Job::operator=(Job&& other) noexcept {
    Job replaced(std::move(other));
    std::swap(state_, replaced.state_);
    return *this;
}

Job::~Job() {
    // A forked helper must not speak for the rank, nor wait for threads that it does not have.
    if (state_ && !state_->in_this_process()) [[maybe_unused]]
        const State* leaked = state_.release();
}

Endpoint& Job::endpoint() { return *state_->endpoint; }
int Job::rank() const { return state_->monitor.rank(); }
int Job::size() const { return state_->monitor.ranks(); }
bool Job::forked() const { return state_->forked; }
const std::string& Job::transport() const { return state_->wiring.name; }
void Job::check() const { state_->monitor.check(); }

const std::string& Job::host_of(int rank) const {
    check_rank(rank, size());
    return (*state_->roster)[rank].host;
}

void Job::fail(const std::string& message, int exit_status) noexcept {
    if (state_->in_this_process()) state_->monitor.fail({rank(), message, exit_status});
}

void Job::close() {
    State& state = *state_;
    if (state.closed || !state.in_this_process()) return;
    state.engine->finish();
    // A rank's last frames may need the help of their receiver, so nobody leaves before all have flushed.
    state.monitor.all_gather({}, [&] { state.engine->linger(); });
    state.monitor.leave();
    state.closed = true;
    state.wiring.transports.clear();
    state.mpi.reset();
    state.children.end(state.monitor.timeout());
}

}  // namespace fmsim::fm
