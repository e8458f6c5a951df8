#include "fm/job/agreement.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "fm/job_key.h"

namespace fmsim::fm {
namespace {

namespace fs = std::filesystem;

constexpr const char* own_program = "/proc/self/exe";

/// What a rank says of itself, for the others to compare.
struct Terms {
    std::string compatibility;
    std::string encrypt;
    std::string task;
    std::string mpi_program;
    std::string folder;
    /// Ranks that agree in either of these two run one program.
    std::string program_path;
    std::string program_name;
    /// Equal for ranks that run the very same files, which then need no hash.
    std::string files;
};

constexpr std::array term_fields{&Terms::compatibility, &Terms::encrypt,      &Terms::task,         &Terms::mpi_program,
                                 &Terms::folder,        &Terms::program_path, &Terms::program_name, &Terms::files};

[[noreturn]] void refuse(const std::string& message) { throw Error(ErrorCode::bad_setup, message); }

/// The program, and the shared library that this code is in, if it is in one.
std::vector<std::string> program_files() {
    std::vector<std::string> files{own_program};
    Dl_info info;
    void* object = nullptr;
    if (::dladdr1(&term_fields, &info, &object, RTLD_DL_LINKMAP) != 0 &&
        *static_cast<link_map*>(object)->l_name != '\0')
        files.emplace_back(static_cast<link_map*>(object)->l_name);
    return files;
}

Terms own_terms(const JobOptions& options, const std::string& kernel, int mpi_program) {
    std::error_code unknown;
    const fs::path folder = fs::current_path(unknown), invoked = program_invocation_name;
    Terms terms{options.compatibility,
                *options.encrypt ? "on" : "off",
                options.task,
                std::to_string(mpi_program),
                folder,
                options.one_program ? "the program" : fs::read_symlink(own_program, unknown),
                invoked.has_parent_path() ? (folder / invoked).lexically_normal() : invoked,
                kernel};
    for (const std::string& file : program_files()) {
        struct stat status = {};
        ::stat(file.c_str(), &status);
        terms.files += fmt::format(" {}:{}:{}", status.st_dev, status.st_ino, status.st_size);
    }
    return terms;
}

std::vector<Terms> gather_terms(Monitor& monitor, const Terms& own) {
    Fields fields;
    for (const auto field : term_fields) fields.push_back(own.*field);
    std::vector<Terms> all;
    for (const std::string& packed : monitor.all_gather(pack(fields))) {
        fields = unpack(packed, term_fields.size(), static_cast<int>(all.size()));
        Terms& terms = all.emplace_back();
        for (std::size_t index = 0; index < fields.size(); ++index) terms.*term_fields[index] = fields[index];
    }
    return all;
}

/// The length of what two texts have in common before a comma, in which their difference would be lost.
std::size_t equal_clauses(std::string_view one, std::string_view other) {
    const std::size_t comma = std::string_view(one.begin(), std::ranges::mismatch(one, other).in1).rfind(',');
    return comma == std::string_view::npos ? 0 : comma + 1;
}

void compare_with_first(const std::string& who, const Terms& other, const Terms& first) {
    // Equal words name other files in the folder of another program of mpirun.
    const bool elsewhere = other.mpi_program != first.mpi_program && other.folder != first.folder;
    if (!other.task.empty() && !first.task.empty() && (other.task != first.task || elsewhere)) {
        const auto task = [&](const Terms& terms) {
            return elsewhere ? terms.task + " in " + terms.folder : terms.task;
        };
        refuse(
            fmt::format("{} was started as \"{}\", but rank 0 as \"{}\". The ranks of one job need the same command "
                        "line; give each command an mpirun or srun of its own",
                        who, task(other), task(first)));
    }
    if (other.compatibility != first.compatibility) {
        const std::size_t same = equal_clauses(other.compatibility, first.compatibility);
        const auto rest = [&](const Terms& terms) {
            return (same > 0 ? "..." : "") + terms.compatibility.substr(same);
        };
        refuse(fmt::format(R"({} does not match rank 0: it has "{}", and rank 0 has "{}")", who, rest(other),
                           rest(first)));
    }
    if (other.encrypt != first.encrypt)
        refuse(fmt::format("{} has --encrypt {}, but rank 0 has --encrypt {}; give all ranks the same", who,
                           other.encrypt, first.encrypt));
}

void compare_builds(Monitor& monitor, const std::vector<Terms>& all) {
    // Each rank is compared with the first that runs its program.
    std::set<std::pair<int, int>> pairs;
    bool own_is_compared = false;
    for (const auto key : {&Terms::program_path, &Terms::program_name}) {
        std::map<std::string_view, int> firsts;
        for (int rank = 0; rank < monitor.ranks(); ++rank) {
            const int first = firsts.try_emplace(all[rank].*key, rank).first->second;
            if (all[rank].files == all[first].files) continue;
            pairs.emplace(rank, first);
            own_is_compared |= rank == monitor.rank() || first == monitor.rank();
        }
    }
    if (pairs.empty()) return;
    const Fields hashes = monitor.all_gather(own_is_compared ? hash_of_files(program_files()) : "");
    for (const auto& [rank, first] : pairs) {
        if (hashes[rank] != hashes[first])
            refuse(fmt::format(
                "{} does not match {}: its {} is another build, with the hash {:.12} and not {:.12}; "
                "copy the same one to every machine",
                monitor.describe(rank), monitor.describe(first), all[rank].program_name, hashes[rank], hashes[first]));
    }
}

}  // namespace

void check_agreement(Monitor& monitor, const JobOptions& options, const std::string& kernel, int mpi_program) {
    if (monitor.ranks() == 1) return;
    const std::vector<Terms> all = gather_terms(monitor, own_terms(options, kernel, mpi_program));
    for (int rank = 1; rank < monitor.ranks(); ++rank) compare_with_first(monitor.describe(rank), all[rank], all[0]);
    compare_builds(monitor, all);
}

}  // namespace fmsim::fm
