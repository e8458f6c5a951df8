// A mark is made twice. A variable reaches even a descendant whose parent has ended. A named page of memory is seen by
// a descendant that was given an older copy of the environment, as Python's os.environ, Go and Java keep one.
#include "fm/job/place_marks.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <fstream>

#include "fm/descriptor.h"
#include "fm/job/environment.h"
#include "fm/job/processes.h"

namespace fmsim::fm {
namespace {

std::string taken_mark(const std::string& place) { return "FMSIM_TAKEN_" + place; }
std::string reserved_mark(const std::string& place) { return "FMSIM_RESERVED_" + place; }

void show_in_memory(const std::string& mark) {
    const Descriptor file(::memfd_create(mark.c_str(), MFD_CLOEXEC));
    if (file) ::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file.get(), 0);
}

/// 0 if there is none.
pid_t ancestor_that_shows(const std::string& mark) {
    pid_t process = ::getppid();
    for (; process != 0; process = parent_of(process)) {
        std::string maps;
        std::getline(std::ifstream(fmt::format("/proc/{}/maps", process)), maps, '\0');
        if (maps.find(mark) != std::string::npos) break;
    }
    return process;
}

void note_taker(const std::string& place, pid_t taker) {
    ::setenv(taken_mark(place).c_str(), std::to_string(taker).c_str(), 0);
}

}  // namespace

void take_place(const std::string& place) {
    if (variable(taken_mark(place).c_str()) || taken_by_ancestor(place)) return;
    note_taker(place, ::getpid());
    show_in_memory(taken_mark(place));
}

bool taken_by_ancestor(const std::string& place) {
    if (const std::optional<long> taker = number_variable(taken_mark(place).c_str())) return *taker != ::getpid();
    return ancestor_that_shows(taken_mark(place)) != 0;
}

void reserve_place(const std::string& place) noexcept { show_in_memory(reserved_mark(place)); }

void respect_reservation(const std::string& place) {
    if (const pid_t ancestor = ancestor_that_shows(reserved_mark(place))) note_taker(place, ancestor);
}

}  // namespace fmsim::fm
