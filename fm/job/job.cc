#include <fmsim/fm/job.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <numeric>

#include "fm/backends.h"
#include "fm/engine.h"
#include "fm/job/hosts.h"
#include "fm/job/rendezvous.h"
#include "fm/job/socket_pair.h"
#include "fm/job/wiring.h"
#include "fm/tcp/connections.h"

namespace fmsim::fm {
namespace {

/// What the other ranks are told to exit with when one finds that the job was set up wrongly.
constexpr int bad_setup_status = 2;

std::vector<std::string> own_command_line() {
    std::vector<std::string> words;
    std::ifstream file("/proc/self/cmdline");
    for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
    words.at(0) = std::filesystem::read_symlink("/proc/self/exe");
    return words;
}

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

std::string key_from_environment(const std::string& why_not_mpi) {
    if (const std::optional<std::string> key = variable(key_variable)) return *key;
    throw Error(ErrorCode::bad_setup,
                fmt::format("{}the ranks need a shared secret: give them all the same {}, as by export {}=$(head -c 24 "
                            "/dev/urandom | base64)",
                            why_not_mpi, key_variable, key_variable));
}

}  // namespace

struct Job::State {
    State(int rank, int ranks, const JobOptions& given, Children started = {}, bool was_forked = false)
        : options(given),
          forked(was_forked),
          children(std::move(started)),
          monitor(rank, ranks, *options.timeout, options.end_busy_rank ? options.end_busy_rank : exit_at_once(forked)) {
        monitor.set_host(rank, variable(host_variable).value_or(tcp::host_name()));
    }

    ~State() {
        if (closed) return;
        monitor.fail({monitor.rank(), monitor.describe(monitor.rank()) + " left the job before its end"});
        // Finalising MPI would wait for ranks that may be gone.
        [[maybe_unused]] const Transport* leaked = mpi.release();
    }

    /// Runs `meet`, which gives the monitor its links and returns the job key, and then connects the ranks. Whatever
    /// goes wrong on one rank is told to the others.
    void set_up(const std::function<std::string(Identity&)>& meet) try {
        Identity own = identify(options);
        const JobKey key(meet(own));
        roster.emplace(monitor, own);
        wiring = wire_up({monitor, *roster, key, mpi.get(), options.notify});
        auto new_engine = std::make_unique<Endpoint::Engine>(
            EngineSetup{monitor.rank(), wiring.routes, &monitor, roster->crowded(monitor.rank()), nullptr,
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

    std::string meet_at(const tcp::Address& coordinator, const std::string& key, Descriptor listener, Identity& own) {
        if (monitor.rank() != 0) {
            call_coordinator(monitor, coordinator, JobKey(key), own);
            return key;
        }
        std::vector<int> awaited(monitor.ranks() - 1);
        std::iota(awaited.begin(), awaited.end(), 1);
        admit_ranks(monitor, listener ? std::move(listener) : tcp::listen_on(coordinator), JobKey(key), awaited,
                    children);
        return key;
    }

    std::string meet_over_mpi(MpiWorld world, Identity& own) {
        mpi = std::move(world.transport);
        if (world.rank != monitor.rank() || world.ranks != monitor.ranks())
            throw Error(
                ErrorCode::bad_setup,
                fmt::format("the launcher started {} ranks, but MPI sees {}: use the mpirun of the MPI that fmsim "
                            "was built with",
                            monitor.ranks(), world.ranks));
        auto [invitation, listener] = invite_over_mpi(*mpi, world.rank, world.ranks, own, options.interface);
        return meet_at({invitation.address, invitation.port}, invitation.key, std::move(listener), own);
    }

    std::string meet(const Placement& placement, Identity& own) {
        if (placement.ranks == 1) return {};
        std::optional<std::string> coordinator = placement.coordinator;
        if (coordinator->empty()) coordinator = slurm_coordinator();
        // Starting MPI is slow, and needless where the ranks know how to meet without it.
        const bool agreed = !placement.coordinator.empty() || (coordinator && launched_by_srun(placement.ranks));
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
        if (!coordinator)
            throw Error(ErrorCode::bad_setup,
                        fmt::format("{}the ranks need rank 0's address: give --coordinator, or {}, as HOST:PORT",
                                    why_not_mpi, coordinator_variable));
        return meet_at(tcp::Address::parse(*coordinator), key, inherited_listener(), own);
    }

    /// The variable outlives the socket, so that is looked at before it is trusted.
    Descriptor inherited_listener() const {
        const auto number = static_cast<int>(number_variable(listener_variable).value_or(-1));
        int listens = 0;
        socklen_t size = sizeof listens;
        if (monitor.rank() != 0 || ::getsockopt(number, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) != 0 ||
            listens == 0)
            return {};
        return Descriptor(number);
    }

    JobOptions options;
    bool forked;
    bool closed = false;
    Children children;
    Monitor monitor;
    std::optional<Roster> roster;
    std::unique_ptr<Transport> mpi;
    Wiring wiring;
    std::optional<Endpoint> endpoint;
    Endpoint::Engine* engine = nullptr;
};

Job Job::join(const JobOptions& options) { return join(inherited_placement().value_or(Placement()), options); }

Job Job::join(const Placement& placement, const JobOptions& options) {
    check_rank_count(placement.ranks);
    if (placement.rank < 0 || placement.rank >= placement.ranks)
        throw Error(ErrorCode::bad_setup, fmt::format("there is no rank {} in a job of {}; ranks count from 0",
                                                      placement.rank, placement.ranks));
    allow_sockets_for(placement.ranks);
    auto state = std::make_unique<State>(placement.rank, placement.ranks, with_inherited_defaults(options));
    state->set_up([&](Identity& own) { return state->meet(placement, own); });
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
    state->set_up([&](Identity& own) { return world.ranks == 1 ? "" : state->meet_over_mpi(std::move(world), own); });
    return Job(std::move(state));
}

Job Job::start(const JobPlan& plan, const JobOptions& given) {
    const JobOptions options = with_inherited_defaults(given);
    const std::vector<std::string> placed = place_ranks(plan.ranks, plan.hosts);
    allow_sockets_for(plan.ranks);
    std::vector<int> remote_ranks;
    std::vector<RankCommand> commands;
    for (int rank = 1; rank < plan.ranks; ++rank) {
        if (placed[rank].empty()) continue;
        remote_ranks.push_back(rank);
        commands.push_back({rank, plan.command.empty() ? own_command_line() : plan.command,
                            environment_for(options, rank, plan.ranks)});
    }
    Children children;
    std::optional<Venue> venue;
    if (!commands.empty()) children.start_over_ssh(commands, placed, venue.emplace(true, options.interface).invitation);
    const std::string key = venue ? venue->invitation.key : random_token();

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
    for (auto& [rank, socket] : links) state->monitor.add_link(rank, std::move(socket));
    try {
        state->set_up([&](Identity&) -> const std::string& {
            if (venue)
                admit_ranks(state->monitor, std::move(venue->listener), JobKey(key), remote_ranks, state->children);
            return key;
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
Job& Job::operator=(Job&& other) noexcept = default;
Job::~Job() = default;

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
    state_->monitor.fail({rank(), message, exit_status});
}

void Job::close() {
    State& state = *state_;
    if (state.closed) return;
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
