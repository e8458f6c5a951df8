#pragma once

#include <cstdio>
#include <ios>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "fm/descriptor.h"
#include "sim/adapters/bytes.h"
#include "sim/adapters/held_output.h"

namespace fmsim::sim::adapters {

/// Names one opening of a file. Those that all ranks make alike have the same number on each.
using Handle = std::uint32_t;
inline constexpr Handle standard_output = 1;
inline constexpr Handle standard_error = 2;
inline constexpr Handle first_own_handle = 1U << 31;

enum class Action : std::uint8_t {
    open,            ///< Its bytes are an Opening and then the path.
    write,           ///< Straight to the descriptor.
    buffered_write,  ///< To a stream, whose buffer the plain program would have kept it in.
    binary_write,    ///< The same, as one call on a binary std::filebuf. Such calls are few, and are kept apart.
    flush,
    close,
    release,      ///< A close as the stream is destroyed, which other ranks may still have.
    remove,       ///< Its bytes are the path,
    make_folder,  ///< or here an Opening and the path.
};

inline bool writes(Action action) {
    return action == Action::write || action == Action::buffered_write || action == Action::binary_write;
}
inline bool closes(Action action) { return action == Action::close || action == Action::release; }

struct Opening {
    int flags = 0;
    unsigned mode = 0;
    bool lost_unless_flushed = false;  ///< Exit flushes C's streams, but not those of C++.
};

/// Something that the program did to a file. Its bytes follow it.
struct Record {
    Order order{};
    std::uint64_t length = 0;
    Handle handle = 0;
    std::uint32_t format = 0;  ///< Of a C++ stream, once the event that wrote had ended; 0 for other writes.
    Action action = Action::write;
    Voice voice = Voice::alike;
};

/// Leaves out the addresses of objects on standard error. Logs are full of them, and they differ from run to run.
void add_written(Digest& digest, Handle handle, std::string_view bytes);

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
/// Gives a descriptor of ours a number that the program will not miss.
fm::Descriptor set_aside(fm::Descriptor descriptor);
/// A file without a name, in $TMPDIR.
File temporary_file();

/// One rank's records, in their order. Only rank 0 keeps what all ranks do alike.
class Journal {
public:
    explicit Journal(bool keeps_alike) : keeps_alike_(keeps_alike) {}

    /// `name` is that of the file, and `stream` the C++ stream that writes, if one does.
    void add(const Writer& writer, Action action, Handle handle, const std::string& name, std::string_view bytes = {},
             const std::ios* stream = nullptr);
    /// The writer is about to change, or a stream to be closed.
    void note_formats();
    void reorder(const std::function<Order(const Order&)>& final_order);
    /// For a copy of the process, which only compares.
    void keep_nothing();

    /// By name: what was done alike since the last call.
    std::map<std::string, Digest> take_digests() { return std::exchange(digests_, {}); }
    /// All records, with the file's position at their end.
    File finish();

private:
    void spill();

    bool keeps_alike_;
    bool keeps_own_ = true;
    bool reorders_ = false;
    std::vector<Record> records_;
    std::string bytes_;
    std::optional<std::size_t> first_provisional_;
    std::vector<std::pair<std::size_t, const std::ios*>> without_format_;
    std::map<std::string, Digest> digests_;
    File file_{nullptr, &std::fclose};
};

}  // namespace fmsim::sim::adapters
