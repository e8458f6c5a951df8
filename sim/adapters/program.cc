#include "sim/adapters/program.h"

#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "fm/job/environment.h"

namespace fmsim::sim::adapters {

std::string path_of(const std::string& program) {
    if (program.find('/') != std::string::npos) return program;
    std::istringstream folders(fm::variable("PATH").value_or("/bin:/usr/bin"));
    for (std::string folder; std::getline(folders, folder, ':');) {
        std::string path = (folder.empty() ? "." : folder) + '/' + program;
        if (::access(path.c_str(), X_OK) == 0) return path;
    }
    return program;
}

bool takes_preloads(const std::string& program) {
    const std::string path = path_of(program);
    struct stat status = {};
    if (::stat(path.c_str(), &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID))) return false;
    std::ifstream file(path, std::ios::binary);
    ElfW(Ehdr) header{};
    // A script, or something that will not start at all.
    if (!file.read(reinterpret_cast<char*>(&header), sizeof(header)) ||
        std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return true;
    file.seekg(static_cast<std::streamoff>(header.e_phoff));
    ElfW(Phdr) segment{};
    for (int left = header.e_phnum; left > 0 && file.read(reinterpret_cast<char*>(&segment), sizeof(segment)); --left)
        if (segment.p_type == PT_INTERP) return true;
    return false;
}

}  // namespace fmsim::sim::adapters
