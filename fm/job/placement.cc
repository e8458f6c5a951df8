#include "fm/job/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "fm/backends.h"
#include "fm/job/environment.h"
#include "fm/job/place_marks.h"
#include "fm/job/slurm.h"

namespace fmsim::fm {
namespace {

struct Launcher {
    const char* rank;
    const char* ranks;  ///< Null where only MPI can tell.
    /// Variables that tell its jobs apart.
    std::array<const char*, 2> job;

    bool present() const { return variable(rank).has_value(); }

    /// FNV-1a, which every build computes alike.
    std::string place() const {
        std::uint64_t hash = 0xcbf29ce484222325;
        for (const char* name : {rank, job[0], job[1]}) {
            for (const unsigned char letter : fmt::format("{}={};", name, variable(name).value_or("")))
                hash = (hash ^ letter) * 0x100000001b3;
        }
        return fmt::format("{:016X}", hash);
    }

    bool taken() const { return present() && taken_by_ancestor(place()); }
    bool offers_place() const { return present() && !taken(); }
};

constexpr Launcher own_launcher{rank_variable, ranks_variable, {ranks_variable, coordinator_variable}};
constexpr Launcher open_mpi{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", {"PMIX_NAMESPACE", "OMPI_COMM_WORLD_SIZE"}};
constexpr Launcher pmi{"PMI_RANK", "PMI_SIZE", {"PMI_FD", "PMI_SIZE"}};
constexpr Launcher pmix{"PMIX_RANK", nullptr, {"PMIX_NAMESPACE", "PMIX_NAMESPACE"}};
constexpr Launcher slurm{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}};
/// One may run within a job of those after it.
constexpr std::array launchers{&own_launcher, &open_mpi, &pmi, &pmix, &slurm};

void for_each_place(void (*act)(const std::string&)) {
    for (const Launcher* launcher : launchers) {
        if (launcher->present()) act(launcher->place());
    }
}

// A program may start fmsim before its first call to this library.
[[gnu::constructor]] void reserve_places() { for_each_place(reserve_place); }

long ranks_by_mpi() {
    static const int ranks = [] {
        try {
            const MpiWorld world = open_mpi_world();
            // An MPI that cannot talk to the launcher starts each process as a job of one.
            if (world.rank != number_variable(pmix.rank))
                throw std::runtime_error(fmt::format(
                    "it takes this process for rank {} of {}; use the mpirun of the MPI that fmsim was built with",
                    world.rank, world.ranks));
            return world.ranks;
        } catch (const std::runtime_error& error) {
            throw Error(
                ErrorCode::bad_setup,
                fmt::format("{} is set, and only MPI can tell how many ranks there are: {}", pmix.rank, error.what()));
        }
    }();
    return ranks;
}

/// Nothing where the variables describe no job.
std::optional<long> ranks_of(const Launcher& launcher) {
    if (&launcher == &slurm) return slurm_tasks();
    if (&launcher != &pmix) return number_variable(launcher.ranks);
    return pmix_is_slurms() ? std::nullopt : std::optional(ranks_by_mpi());
}

/// The launcher whose job this process belongs to, if any.
const Launcher* nearest_launcher() {
    const auto found = std::ranges::find_if(
        launchers, [](const Launcher* launcher) { return launcher->offers_place() && ranks_of(*launcher); });
    return found == launchers.end() ? nullptr : *found;
}

}  // namespace

void reserve_inherited_places() { reserve_places(); }
void take_inherited_places() { for_each_place(take_place); }
void leave_places_to_parent_program() { for_each_place(respect_reservation); }

bool started_by_rank() {
    return std::ranges::any_of(launchers, &Launcher::taken) && std::ranges::none_of(launchers, &Launcher::offers_place);
}

bool under_mpirun_or_srun() { return open_mpi.present() || pmi.present() || pmix.present() || slurm_step(); }

bool launched_for_mpi() { return open_mpi.offers_place() || pmi.offers_place() || pmix.offers_place(); }

// Within an allocation, mpirun starts one daemon for each node as a step, whose variables the ranks inherit. Open MPI
// leaves its own node out of that step (plm_slurm_module.c), so its ranks would not even agree on the step's first
// node.
bool launched_by_srun() {
    const Launcher* nearest = nearest_launcher();
    return nearest == &slurm || (nearest == &pmi && slurm_tasks() == ranks_of(pmi));
}

std::optional<Placement> Job::inherited_placement() {
    const Launcher* launcher = nearest_launcher();
    if (launcher == nullptr) return std::nullopt;
    const auto narrow = [](long number) { return static_cast<int>(std::min(number, long{INT32_MAX})); };
    return Placement{narrow(*number_variable(launcher->rank)), narrow(*ranks_of(*launcher)),
                     own_launcher.taken() ? "" : variable(coordinator_variable).value_or("")};
}

}  // namespace fmsim::fm
