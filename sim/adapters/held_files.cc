#include "sim/adapters/held_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <filesystem>

#include "sim/adapters/rank.h"
#include "sim/adapters/replay.h"
#include "sim/adapters/report.h"

namespace fmsim::sim::adapters {
namespace {

namespace fs = std::filesystem;

std::string canonical(const char* name) {
    std::error_code error;
    const fs::path whole = fs::absolute(name, error);
    fs::path path = fs::weakly_canonical(whole, error);
    if (error) path = whole;
    return path.has_filename() ? path : path.parent_path();
}

int fail_with(int error) {
    errno = error;
    return -1;
}

/// The descriptor that a name such as /dev/stdout stands for, or -1.
int standard_descriptor(std::string_view name) {
    constexpr std::array names{"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    for (int number = 0; number < std::ssize(names); ++number)
        for (const std::string& known :
             {std::string(names[number]), fmt::format("/dev/fd/{}", number), fmt::format("/proc/self/fd/{}", number)})
            if (name == known) return number;
    return -1;
}

}  // namespace

void HeldFiles::start(bool keeps_alike) {
    auto* files = new HeldFiles(keeps_alike);
    for (int number = 0; number < 3; ++number)
        files->standard_[number] = fm::Descriptor(::fcntl(number, F_DUPFD_CLOEXEC, first_own_descriptor));
    if (!files->standard_[0] || !files->standard_[1] || !files->standard_[2]) fall_back("a standard stream is closed");
    files->strays_ = set_aside(fm::Descriptor(::memfd_create("strays", 0)));
    files->bait_ = set_aside(fm::Descriptor(::memfd_create("bait", 0)));
    if (!files->strays_ || ::pwrite(files->bait_.get(), "\n", 1, 0) != 1) fall_back("the output cannot be held back");
    ::dup2(files->bait_.get(), STDIN_FILENO);
    files->descriptors_.resize(3);
    for (const Handle handle : {standard_output, standard_error}) {
        ::dup2(files->strays_.get(), static_cast<int>(handle));
        files->descriptors_[handle] = std::make_shared<Opened>(Opened{handle, name_of(handle, "")});
    }
    // A rank that crashes must leave no file either.
    ::getrlimit(RLIMIT_CORE, &files->core_limit_);
    const rlimit no_core{0, files->core_limit_.rlim_max};
    ::setrlimit(RLIMIT_CORE, &no_core);
    instance_ = files;
    calls_are_held = true;
}

std::unique_ptr<HeldFiles> HeldFiles::stop() {
    std::unique_ptr<HeldFiles> files(std::exchange(instance_, nullptr));
    calls_are_held = false;
    for (int number = 0; number < 3; ++number) ::dup2(files->standard_[number].get(), number);
    ::setrlimit(RLIMIT_CORE, &files->core_limit_);
    return files;
}

void HeldFiles::check_for_strays() const {
    if (::lseek(bait_.get(), 0, SEEK_CUR) != 0) refuse_standard_input();
    if (::lseek(strays_.get(), 0, SEEK_END) != 0) fall_back("the program writes in a way that cannot be held back");
}

void HeldFiles::connect(const std::map<Handle, fm::Descriptor>& files) const {
    for (int number = 0; number < std::ssize(descriptors_); ++number) {
        const Opened* file = find(number);
        if (!file) continue;
        const bool is_standard = file->handle <= standard_error;
        if (!is_standard && !files.contains(file->handle)) continue;
        const int flags = ::fcntl(number, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0;
        ::dup3((is_standard ? standard_[file->handle] : files.at(file->handle)).get(), number, flags);
    }
}

std::vector<const std::ios*> HeldFiles::shared_streams() const {
    std::vector<const std::ios*> streams;
    for (const auto& file : descriptors_)
        if (file && file->stream && file->handle < first_own_handle) streams.push_back(file->stream);
    return streams;
}

void HeldFiles::add(Action action, Handle handle, const std::string& name, std::string_view bytes,
                    const std::ios* stream) {
    touched_ = true;
    journal_.add(writer(), action, handle, name, bytes, stream);
}

HeldFiles::Kind HeldFiles::kind_of(const char* name) const {
    const Unheld unheld;
    if (const auto changed = changed_.find(canonical(name)); changed != changed_.end()) return changed->second;
    struct stat status = {};
    if (::stat(name, &status) != 0) return Kind::missing;
    return S_ISREG(status.st_mode) ? Kind::file : S_ISDIR(status.st_mode) ? Kind::folder : Kind::other;
}

int HeldFiles::error_of_making(const std::string& path) const {
    const std::string folder = fs::path(path).parent_path();
    if (const auto changed = changed_.find(folder); changed != changed_.end())
        return changed->second == Kind::folder ? 0 : ENOENT;
    if (fs::path(path).filename().native().size() > NAME_MAX) return ENAMETOOLONG;
    return ::access((folder + "/.").c_str(), W_OK | X_OK) == 0 ? 0 : errno;
}

void HeldFiles::check_reading(const std::string& path) const {
    if (changed_.contains(path))
        fall_back(fmt::format("the program reads {}, which it has changed itself", name_of(0, path)));
}

int HeldFiles::new_descriptor(std::shared_ptr<Opened> file) {
    const int number = ::dup(strays_.get());
    if (number < 0) fall_back("the program has too many files open");
    if (number >= std::ssize(descriptors_)) descriptors_.resize(number + 1);
    descriptors_[number] = std::move(file);
    return number;
}

std::optional<int> HeldFiles::open(const char* name, const Opening& opening) {
    const Unheld unheld;
    const int standard = standard_descriptor(name);
    if (standard == STDIN_FILENO) refuse_standard_input();
    if (standard > 0) fall_back(fmt::format("the program opens {}", name));
    if (*name == '\0' || (opening.flags & O_TMPFILE) == O_TMPFILE) return std::nullopt;
    const Kind kind = kind_of(name);
    const std::string path = canonical(name);
    if (kind == Kind::other) {
        for (const char* harmless : {"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"})
            if (path == harmless) return std::nullopt;
        fall_back(fmt::format("the program opens {}, which is not an ordinary file", name));
    }
    if ((opening.flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == O_RDONLY) {
        check_reading(path);
        return std::nullopt;
    }
    // A std::fstream is often opened for both and only written. It reads with `read`, which is replaced.
    const bool only_writes = (opening.flags & O_ACCMODE) == O_WRONLY;
    if (!(only_writes || (opening.lost_unless_flushed && (opening.flags & O_CREAT))) || path.starts_with("/proc/") ||
        path.starts_with("/sys/"))
        fall_back(fmt::format("the program opens {} both to read and to write", name));

    if (kind == Kind::folder || std::string_view(name).ends_with('/')) return fail_with(EISDIR);
    if (kind == Kind::missing && !(opening.flags & O_CREAT)) return fail_with(ENOENT);
    if (kind == Kind::file && (opening.flags & O_EXCL)) return fail_with(EEXIST);
    if (kind == Kind::file && !changed_.contains(path) && ::access(name, W_OK) != 0) return -1;
    if (const int error = kind == Kind::missing ? error_of_making(path) : 0) return fail_with(error);

    Opened file{writer().voice == Voice::alike ? next_alike_++ : next_own_++, name_of(0, path)};
    file.writers_before = writers_;
    std::error_code unknown;
    if ((opening.flags & O_TRUNC) || (kind == Kind::missing && writer().voice == Voice::alike))
        file.place = 0;
    else if (only_writes && (opening.flags & O_APPEND) && !changed_.contains(path) && writer().voice == Voice::alike)
        file.place = fs::file_size(path, unknown);
    if (writer().voice != Voice::muted) changed_[path] = Kind::file;
    add(Action::open, file.handle, file.name, std::string(bytes_of(opening)) + path);
    const int number = new_descriptor(std::make_shared<Opened>(std::move(file)));
    if (opening.flags & O_CLOEXEC) ::fcntl(number, F_SETFD, FD_CLOEXEC);
    return number;
}

void HeldFiles::write(Opened& file, std::string_view bytes, const std::ios* stream) {
    if (bytes.empty()) return;
    if (file.place) *file.place += bytes.size();
    const Action buffered = file.is_binary ? Action::binary_write : Action::buffered_write;
    add(file.is_buffered ? buffered : Action::write, file.handle, file.name, bytes, stream ? stream : file.stream);
}

void HeldFiles::flush(const Opened& file) {
    if (file.handle > standard_error) add(Action::flush, file.handle, file.name);
}

off_t HeldFiles::seek(const Opened& file, off_t offset, int whence) const {
    if (file.handle <= standard_error && offset == 0 && whence == SEEK_CUR && !touched_) {
        const Unheld unheld;
        return ::lseek(standard_[file.handle].get(), 0, SEEK_CUR);
    }
    if (file.handle <= standard_error) return fail_with(ESPIPE);
    if (file.place && file.writers_before == writers_ && offset == (whence == SEEK_SET ? off_t(*file.place) : 0))
        return static_cast<off_t>(*file.place);
    fall_back(fmt::format("the program asks for its position in {}, or changes it", file.name));
}

void HeldFiles::duplicate(int from, int to) {
    if (from == to) return;
    close(to);
    if (!find(from)) {
        if (to == STDOUT_FILENO || to == STDERR_FILENO) fall_back("the program redirects a standard stream");
        return;
    }
    if (to >= std::ssize(descriptors_)) descriptors_.resize(to + 1);
    descriptors_[to] = descriptors_[from];
}

void HeldFiles::close(int descriptor) {
    if (!find(descriptor)) return;
    journal_.note_formats();
    const auto file = std::move(descriptors_[descriptor]);
    if (file.use_count() == 1 && file->handle > standard_error)
        add(file->is_being_destroyed ? Action::release : Action::close, file->handle, file->name);
}

int HeldFiles::remove(const char* name) {
    const Unheld unheld;
    const Kind kind = kind_of(name);
    const std::string path = canonical(name);
    std::error_code ignored;
    if (writer().voice != Voice::alike || kind == Kind::folder || kind == Kind::other || fs::is_symlink(name, ignored))
        fall_back(fmt::format("the program removes {}", name));
    if (kind == Kind::missing) {
        // If another rank's node has made it, that rank differs here.
        return fail_with(ENOENT);
    }
    if (const int error = error_of_making(path)) return fail_with(error);
    changed_[path] = Kind::missing;
    add(Action::remove, 0, name_of(0, path), path);
    return 0;
}

int HeldFiles::make_folder(const char* name, mode_t mode) {
    const Unheld unheld;
    if (kind_of(name) != Kind::missing) return fail_with(EEXIST);
    if (writer().voice != Voice::alike) fall_back(fmt::format("a node's event makes the folder {}", name));
    const std::string path = canonical(name);
    if (const int error = error_of_making(path)) return fail_with(error);
    changed_[path] = Kind::folder;
    add(Action::make_folder, 0, name_of(0, path), std::string(bytes_of(Opening{0, mode})) + path);
    return 0;
}

const char* HeldFiles::stand_in_for(const char* name) const {
    if (changed_.empty()) return name;
    const Unheld unheld;
    const auto changed = changed_.find(canonical(name));
    if (changed == changed_.end()) return name;
    if (changed->second == Kind::file) check_reading(changed->first);
    return changed->second == Kind::folder ? "." : "";
}

void HeldFiles::check_listing(const char* folder) const {
    const Unheld unheld;
    const std::string path = canonical(folder);
    for (const auto& [changed, kind] : changed_)
        if (changed == path || fs::path(changed).parent_path() == path) check_reading(changed);
}

}  // namespace fmsim::sim::adapters
