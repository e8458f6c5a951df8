// The state behind held_output.h, for the replaced calls and for the commit.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "fm/descriptor.h"
#include "sim/adapters/journal.h"

namespace fmsim::sim::adapters {

/// Whether this thread's calls are held back now.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local bool calls_are_held;

/// The file system and the descriptors as the program would see them, had its writes been made.
class HeldFiles {
public:
    /// What a descriptor leads to.
    struct Opened {
        Handle handle = 0;
        std::string name;
        bool is_buffered = false;            ///< A stream writes to it.
        bool is_binary = false;              ///< It is a binary std::filebuf, with the usual buffer.
        bool is_being_destroyed = false;     ///< That stream is.
        const std::ios* stream = nullptr;    ///< The C++ one, if it is known.
        std::optional<std::uint64_t> place;  ///< The offset, until another rank may have written.
        std::uint64_t writers_before = 0;
    };
    enum class Kind { missing, file, folder, other };

    /// Null unless is_holding().
    static HeldFiles* get() { return instance_; }
    /// Sets the standard descriptors aside.
    static void start(bool keeps_alike);
    /// Gives the standard descriptors back, and stops holding.
    static std::unique_ptr<HeldFiles> stop();

    Journal& journal() { return journal_; }
    void change_writer() {
        journal_.note_formats();
        ++writers_;
    }
    bool is_untouched() const { return !touched_; }
    /// Falls back if the program got round the replaced calls.
    void check_for_strays() const;
    /// Where descriptor 1 or 2 led before.
    int real_descriptor(int descriptor) const { return standard_[descriptor].get(); }
    /// After the commit: points the program's descriptors at the real files.
    void connect(const std::map<Handle, fm::Descriptor>& files) const;

    /// Null for a descriptor that is not held back.
    Opened* find(int descriptor) const {
        return static_cast<std::size_t>(descriptor) < descriptors_.size() ? descriptors_[descriptor].get() : nullptr;
    }
    std::vector<const std::ios*> shared_streams() const;

    // These stand for the system calls, and set errno as those do.

    /// Nothing where the real call is harmless.
    std::optional<int> open(const char* name, const Opening& opening);
    void write(Opened& file, std::string_view bytes, const std::ios* stream = nullptr);
    void flush(const Opened& file);
    off_t seek(const Opened& file, off_t offset, int whence) const;
    /// `to` has become a copy of `from`.
    void duplicate(int from, int to);
    void close(int descriptor);
    int remove(const char* name);
    int make_folder(const char* name, mode_t mode);
    Kind kind_of(const char* name) const;
    /// The name to give to stat or access in place of `name`.
    const char* stand_in_for(const char* name) const;
    void check_listing(const char* folder) const;

private:
    explicit HeldFiles(bool keeps_alike) : journal_(keeps_alike) {}
    void check_reading(const std::string& path) const;
    /// 0, or why nothing can be made at `path`.
    int error_of_making(const std::string& path) const;
    void add(Action action, Handle handle, const std::string& name, std::string_view bytes = {},
             const std::ios* stream = nullptr);
    int new_descriptor(std::shared_ptr<Opened> file);

    static inline HeldFiles* instance_ = nullptr;
    Journal journal_;
    std::array<fm::Descriptor, 3> standard_;
    fm::Descriptor strays_;  ///< Behind every descriptor that is held back.
    fm::Descriptor bait_;    ///< Behind standard input.
    rlimit core_limit_{};
    std::vector<std::shared_ptr<Opened>> descriptors_;
    std::map<std::string, Kind> changed_;  ///< By canonical path.
    Handle next_alike_ = standard_error + 1;
    Handle next_own_ = first_own_handle;
    std::uint64_t writers_ = 0;
    bool touched_ = false;
};

/// Sends the standard streams of C and C++ through the held descriptors, without buffers.
void replace_standard_streams();
/// A stream without a buffer for a held descriptor, which it owns.
std::FILE* stream_for(int descriptor, const char* mode);
[[noreturn]] void refuse_standard_input();

}  // namespace fmsim::sim::adapters
