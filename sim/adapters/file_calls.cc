// The C library's calls on descriptors and paths. Its own streams do not go through them: see streams.cc.
#include <dirent.h>
#include <fcntl.h>
#include <sys/uio.h>

#include <string>

#include "sim/adapters/held_files.h"
#include "sim/adapters/rank.h"
#include "sim/adapters/replace.h"

namespace fmsim::sim::adapters {
namespace {

HeldFiles* held() { return calls_are_held ? HeldFiles::get() : nullptr; }
HeldFiles::Opened* held(int descriptor) { return calls_are_held ? HeldFiles::get()->find(descriptor) : nullptr; }

/// The adapter's own messages are not held back, and the program may ask what its standard streams are.
int unheld(int descriptor) {
    const bool is_standard = descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO;
    return is_standard && is_holding() ? HeldFiles::get()->real_descriptor(descriptor) : descriptor;
}

std::string path_from(int folder, const char* name) {
    return folder == AT_FDCWD || *name == '/' ? name : "/proc/self/fd/" + std::to_string(folder) + '/' + name;
}

const char* stand_in_for(const char* name) { return held() ? held()->stand_in_for(name) : name; }

int duplicated(int from, int to) {
    if (held() && to >= 0) held()->duplicate(from, to);
    return to;
}

}  // namespace

// The mode is a variable argument, which Linux's calling conventions pass as they do a fixed one.
FMSIM_REPLACE(openat64, int, int folder, const char* name, int flags, mode_t mode) {
    if (held())
        if (const auto number = held()->open(path_from(folder, name).c_str(), {flags, flags & O_CREAT ? mode : 0}))
            return *number;
    return FMSIM_ORIGINAL(openat64)(folder, name, flags, mode);
}
FMSIM_REPLACE(openat, int, int folder, const char* name, int flags, mode_t mode) {
    return replaced_openat64(folder, name, flags, mode);
}

#define FMSIM_OPEN(symbol, flags, mode, ...) \
    FMSIM_REPLACE(symbol, int, const char* name, __VA_ARGS__) { return replaced_openat64(AT_FDCWD, name, flags, mode); }
FMSIM_OPEN(open, flags, mode, int flags, mode_t mode)
FMSIM_OPEN(open64, flags, mode, int flags, mode_t mode)
FMSIM_OPEN(__open_2, flags, 0, int flags)
FMSIM_OPEN(__open64_2, flags, 0, int flags)
FMSIM_OPEN(creat, O_CREAT | O_WRONLY | O_TRUNC, mode, mode_t mode)
FMSIM_OPEN(creat64, O_CREAT | O_WRONLY | O_TRUNC, mode, mode_t mode)

FMSIM_REPLACE(read, ssize_t, int descriptor, void* bytes, size_t length) {
    if (descriptor == STDIN_FILENO && held()) refuse_standard_input();
    if (const HeldFiles::Opened* file = held(descriptor))
        fall_back("the program reads " + file->name + " as it writes it");
    return FMSIM_ORIGINAL(read)(descriptor, bytes, length);
}

FMSIM_REPLACE(write, ssize_t, int descriptor, const void* bytes, size_t length) {
    HeldFiles::Opened* file = held(descriptor);
    if (!file) return FMSIM_ORIGINAL(write)(unheld(descriptor), bytes, length);
    held()->write(*file, {static_cast<const char*>(bytes), length});
    return static_cast<ssize_t>(length);
}

FMSIM_REPLACE(writev, ssize_t, int descriptor, const iovec* parts, int count) {
    if (!held(descriptor)) return FMSIM_ORIGINAL(writev)(unheld(descriptor), parts, count);
    ssize_t length = 0;
    for (int part = 0; part < count; ++part)
        length += replaced_write(descriptor, parts[part].iov_base, parts[part].iov_len);
    return length;
}

FMSIM_REPLACE(lseek64, off_t, int descriptor, off_t offset, int whence) {
    const HeldFiles::Opened* file = held(descriptor);
    return file ? held()->seek(*file, offset, whence) : FMSIM_ORIGINAL(lseek64)(descriptor, offset, whence);
}
FMSIM_REPLACE(lseek, off_t, int descriptor, off_t offset, int whence) {
    return replaced_lseek64(descriptor, offset, whence);
}

FMSIM_REPLACE(isatty, int, int descriptor) { return FMSIM_ORIGINAL(isatty)(unheld(descriptor)); }
FMSIM_REPLACE(fstat, int, int descriptor, void* status) { return FMSIM_ORIGINAL(fstat)(unheld(descriptor), status); }
FMSIM_REPLACE(fstat64, int, int descriptor, void* status) { return replaced_fstat(descriptor, status); }

FMSIM_REPLACE(close, int, int descriptor) {
    if (held()) held()->close(descriptor);
    return FMSIM_ORIGINAL(close)(descriptor);
}

FMSIM_REPLACE(dup, int, int from) { return duplicated(from, FMSIM_ORIGINAL(dup)(from)); }
FMSIM_REPLACE(dup2, int, int from, int to) { return duplicated(from, FMSIM_ORIGINAL(dup2)(from, to)); }
FMSIM_REPLACE(dup3, int, int from, int to, int flags) {
    return duplicated(from, FMSIM_ORIGINAL(dup3)(from, to, flags));
}

FMSIM_REPLACE(unlink, int, const char* name) { return held() ? held()->remove(name) : FMSIM_ORIGINAL(unlink)(name); }
FMSIM_REPLACE(remove, int, const char* name) { return held() ? held()->remove(name) : FMSIM_ORIGINAL(remove)(name); }
FMSIM_REPLACE(mkdir, int, const char* name, mode_t mode) {
    return held() ? held()->make_folder(name, mode) : FMSIM_ORIGINAL(mkdir)(name, mode);
}

#define FMSIM_LOOK_UP(symbol, Argument)                               \
    FMSIM_REPLACE(symbol, int, const char* name, Argument argument) { \
        return FMSIM_ORIGINAL(symbol)(stand_in_for(name), argument);  \
    }
FMSIM_LOOK_UP(stat, void*)
FMSIM_LOOK_UP(stat64, void*)
FMSIM_LOOK_UP(lstat, void*)
FMSIM_LOOK_UP(lstat64, void*)
FMSIM_LOOK_UP(access, int)

FMSIM_REPLACE(opendir, DIR*, const char* name) {
    if (held()) held()->check_listing(name);
    return FMSIM_ORIGINAL(opendir)(name);
}

FMSIM_REPLACE(chdir, int, const char* name) {
    if (stand_in_for(name) != name) fall_back(std::string("the program moves into its new folder ") + name);
    return FMSIM_ORIGINAL(chdir)(name);
}

}  // namespace fmsim::sim::adapters
