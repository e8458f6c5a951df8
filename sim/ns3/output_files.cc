#include "sim/ns3/output_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <map>
#include <mutex>
#include <set>
#include <sstream>

#include "fm/job/environment.h"
#include "sim/ns3/original.h"
#include "sim/ns3/session.h"

namespace fmsim::sim::adapter {
namespace {

namespace fs = std::filesystem;

struct OwnFile {
    fs::path path;  ///< What the program meant.
    bool appends;   ///< To what was there before the program ran.
};

struct Redirections {
    std::mutex mutex;
    std::map<std::string, OwnFile> files;  ///< By the name that the program gave, which is the same on every machine.
    bool settled = false;
};

Redirections& redirections() {
    static auto* const never_destroyed = new Redirections;
    return *never_destroyed;
}

std::string part_of(const fs::path& path, const std::string& rank) { return path.string() + ".rank" + rank; }

bool is_ordinary(const fs::path& path) {
    std::error_code ignored;
    for (const char* special : {"/dev/", "/proc/", "/sys/"})
        if (path.string().starts_with(special)) return false;
    return !fs::exists(path, ignored) || fs::is_regular_file(path, ignored);
}

/// The file to open in place of `name`. One that the program wrote is also read back from there.
std::string redirect(const char* name, const char* mode) {
    const char* rank = std::getenv(fm::rank_variable);
    const char* ranks = std::getenv(fm::ranks_variable);
    if (!rank || !ranks || std::strcmp(ranks, "1") == 0 || *name == '\0') return name;
    Redirections& all = redirections();
    const std::scoped_lock lock(all.mutex);
    const bool writes = *mode == 'w' || *mode == 'a';
    if (all.settled || (!writes && all.files.empty())) return name;

    std::error_code error;
    const fs::path given = fs::absolute(name, error);
    const fs::path path = error ? given : fs::weakly_canonical(given, error);
    if (error || !is_ordinary(given) || !is_ordinary(path)) return name;
    auto known = std::ranges::find(all.files, path, [](const auto& file) { return file.second.path; });
    if (known == all.files.end()) {
        if (!writes) return name;
        known = all.files.emplace(all.files.contains(name) ? path.string() : name, OwnFile{path, true}).first;
    }
    if (*mode == 'w') known->second.appends = false;
    return part_of(path, rank);
}

struct Part {
    int rank;
    std::uintmax_t size;
    std::size_t hash;
};

std::size_t hash_of_start(const std::string& path, std::uintmax_t size) {
    std::ifstream in(path, std::ios::binary);
    std::string chunk;
    std::size_t hash = 0;
    for (; size > 0; size -= chunk.size()) {
        chunk.resize(std::min<std::uintmax_t>(size, 1 << 20));
        in.read(chunk.data(), std::ssize(chunk));
        hash = hash * 31 + std::hash<std::string>{}(chunk);
    }
    return hash;
}

class Settlement {
public:
    Settlement(Session& session, std::map<std::string, OwnFile> files)
        : session_(session), rank_(session.team().rank()), files_(std::move(files)) {}

    void run() {
        list_parts();
        const auto whole = find_whole();
        std::vector<std::string> divided;
        for (const auto& [name, parts] : parts_) {
            if (!whole.contains(name)) divided.push_back(name);
            if (files_.contains(name)) settle(name, whole.contains(name));
        }
        for (const std::string& name : divided)
            session_.note(
                fmt::format("warning: the ranks wrote different things to {0}, so each kept its own as "
                            "{0}.rankN. A part covers only that rank's nodes.",
                            name));
    }

private:
    std::string own_part(const std::string& name) const { return part_of(files_.at(name).path, std::to_string(rank_)); }
    const Part& longest(const std::string& name) const {
        return *std::ranges::max_element(parts_.at(name), {}, &Part::size);
    }

    void list_parts() {
        std::ostringstream own;
        for (const auto& [name, file] : files_) {
            std::error_code missing;
            const auto size = fs::file_size(own_part(name), missing);
            if (!missing) own << std::quoted(name) << ' ' << size << ' ' << hash_of_start(own_part(name), size) << ' ';
        }
        Part part{};
        for (const std::string& text : session_.all_gather(own.str())) {
            std::istringstream in(text);
            for (std::string name; in >> std::quoted(name) >> part.size >> part.hash;) parts_[name].push_back(part);
            ++part.rank;
        }
    }

    /// The names whose longest part holds all the others.
    std::set<std::string> find_whole() {
        std::ostringstream own;
        for (const auto& [name, parts] : parts_) {
            const auto is_held = [&, &file = name](const Part& part) {
                return part.rank == rank_ || hash_of_start(own_part(file), part.size) == part.hash;
            };
            if (longest(name).rank == rank_ && std::ranges::all_of(parts, is_held)) own << std::quoted(name) << ' ';
        }
        std::set<std::string> whole;
        for (const std::string& text : session_.all_gather(own.str())) {
            std::istringstream in(text);
            for (std::string name; in >> std::quoted(name);) whole.insert(name);
        }
        return whole;
    }

    void settle(const std::string& name, bool whole) const {
        const OwnFile& file = files_.at(name);
        if (!whole) {
            // The program would have overwritten it, and an earlier run's file would pass for this one's.
            if (!file.appends) fs::remove(file.path);
        } else if (longest(name).rank != rank_) {
            fs::remove(own_part(name));
        } else if (!file.appends) {
            fs::rename(own_part(name), file.path);
        } else {
            std::ofstream out(file.path, std::ios::binary | std::ios::app);
            if (longest(name).size > 0) out << std::ifstream(own_part(name), std::ios::binary).rdbuf();
            if (!out.flush()) session_.fail(fmt::format("cannot append {} to {}", own_part(name), name));
            fs::remove(own_part(name));
        }
    }

    Session& session_;
    int rank_;
    std::map<std::string, OwnFile> files_;
    std::map<std::string, std::vector<Part>> parts_;
};

template <class... Rest>
std::FILE* open_redirected(const char* function, const char* name, const char* mode, Rest... rest) {
    const auto open = original<std::FILE*(const char*, const char*, Rest...)>(function);
    return open(name ? redirect(name, mode).c_str() : nullptr, mode, rest...);
}

}  // namespace

void settle_output_files(Session& session) {
    Redirections& all = redirections();
    std::unique_lock lock(all.mutex);
    all.settled = true;
    lock.unlock();
    try {
        Settlement(session, all.files).run();
    } catch (const fs::filesystem_error& error) {
        session.fail(error.what());
    }
}

}  // namespace fmsim::sim::adapter

// These replace the C library's. File streams, and so all of ns-3's traces, open their files through them.
using fmsim::sim::adapter::open_redirected;

extern "C" {
std::FILE* fopen(const char* name, const char* mode) { return open_redirected("fopen", name, mode); }
std::FILE* fopen64(const char* name, const char* mode) { return open_redirected("fopen64", name, mode); }
std::FILE* freopen(const char* name, const char* mode, std::FILE* stream) {
    return open_redirected("freopen", name, mode, stream);
}
std::FILE* freopen64(const char* name, const char* mode, std::FILE* stream) {
    return open_redirected("freopen64", name, mode, stream);
}
}
