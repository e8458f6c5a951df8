#include "sim/adapters/replay.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <queue>
#include <set>

namespace fmsim::sim::adapters {
namespace {

struct Step {
    int rank = 0;
    Record record;
    std::string bytes;

    StreamKey key() const { return {record.handle, record.handle >= first_own_handle ? rank : 0}; }
    Opening opening() const { return Reader(bytes).take<Opening>(); }
    std::string path() const { return record.action == Action::remove ? bytes : bytes.substr(sizeof(Opening)); }
};

bool read_step(std::FILE* journal, Step& step) {
    if (std::fread(&step.record, sizeof(step.record), 1, journal) == 1) {
        step.bytes.resize(step.record.length);
        if (std::fread(step.bytes.data(), 1, step.bytes.size(), journal) == step.bytes.size()) return true;
    } else if (!std::ferror(journal)) {
        return false;
    }
    throw std::system_error(EIO, std::generic_category(), "cannot read the output that was held back");
}

template <class Visit>
void merge(std::span<const File> journals, Visit visit) {
    std::vector<Step> heads(journals.size());
    const auto later = [&](int a, int b) {
        return std::tie(heads[a].record.order, heads[a].record.voice, a) >
               std::tie(heads[b].record.order, heads[b].record.voice, b);
    };
    std::priority_queue<int, std::vector<int>, decltype(later)> ranks(later);
    for (int rank = 0; rank < std::ssize(journals); ++rank) {
        std::rewind(journals[rank].get());
        heads[rank].rank = rank;
        if (read_step(journals[rank].get(), heads[rank])) ranks.push(rank);
    }
    while (!ranks.empty()) {
        const int rank = ranks.top();
        ranks.pop();
        visit(heads[rank]);
        if (read_step(journals[rank].get(), heads[rank])) ranks.push(rank);
    }
}

/// Follows what the plain program's streams would have held in their buffers and their format flags.
class Checker {
public:
    explicit Checker(int ranks) : ranks_(ranks) {}

    void take(const Step& step) {
        const Record& record = step.record;
        if (record.action == Action::remove || record.action == Action::make_folder) return;
        Stream& stream = streams_[step.key()];
        if (record.action == Action::open) {
            stream.path = step.path();
            stream.lost_unless_flushed = step.opening().lost_unless_flushed;
            if (step.opening().flags & O_TRUNC) require_sole_writer(step.key(), stream);
        } else if (writes(step.record.action)) {
            if (stream.closed_by_node) refuse(step.key(), "one node closes {} and another then writes to it");
            check_format(step, stream);
            if (stream.path.empty()) return;
            require_sole_writer(step.key(), stream);
            if (record.action == Action::write) return;
            stream.unflushed.insert(step.rank);
            // A single byte may have come from put or from write, which fill a buffer differently.
            stream.has_known_calls &= record.action == Action::binary_write && record.length > 1;
            buffering_[stream.path] = step.key();
        } else if (record.action == Action::release ||
                   (record.action == Action::close && record.voice == Voice::alike)) {
            stream.unflushed.erase(step.rank);
        } else {
            stream.unflushed.clear();
            stream.closed_by_node |= record.action == Action::close;
        }
        if (closes(record.action) && record.handle >= first_own_handle) streams_.erase(step.key());
    }

    /// The streams that lose their ends.
    std::vector<StreamKey> finish() const {
        std::vector<StreamKey> losers;
        for (const auto& [key, stream] : streams_) {
            if (!stream.lost_unless_flushed || stream.unflushed.empty()) continue;
            if (!stream.has_known_calls) refuse(key, "the program neither flushes nor closes {}, and so loses its end");
            losers.push_back(key);
        }
        return losers;
    }

private:
    struct Stream {
        std::string path;
        bool lost_unless_flushed = false;
        bool has_known_calls = true;
        bool closed_by_node = false;
        std::set<int> unflushed;  ///< The ranks whose writes are in the buffer.
        std::uint32_t format = 0;
        std::vector<std::uint32_t> format_by_rank;
    };

    [[noreturn]] void refuse(const StreamKey& key, const char* reason) const {
        throw std::runtime_error(fmt::format(fmt::runtime(reason), name_of(key.first, streams_.at(key).path)));
    }

    void require_sole_writer(const StreamKey& key, const Stream& stream) const {
        const auto last = buffering_.find(stream.path);
        if (last == buffering_.end() || last->second == key) return;
        if (const auto other = streams_.find(last->second); other != streams_.end() && !other->second.unflushed.empty())
            refuse(key, "the program writes {} through two streams at once");
    }

    /// A manipulator such as std::fixed lasts, but only on the rank that used it.
    void check_format(const Step& step, Stream& stream) const {
        const std::uint32_t format = step.record.format;
        if (format == 0) return;
        if (stream.format_by_rank.empty()) stream.format_by_rank.assign(ranks_, 0);
        std::uint32_t& own = stream.format_by_rank[step.rank];
        if (step.record.voice == Voice::alike)
            stream.format_by_rank.assign(ranks_, format);
        else if (format != stream.format && stream.format != 0 && (format == own || own == 0))
            refuse(step.key(), "nodes on different ranks leave {} with different format flags");
        stream.format = stream.format_by_rank[step.rank] = format;
    }

    int ranks_;
    std::map<StreamKey, Stream> streams_;
    std::map<std::string, StreamKey> buffering_;  ///< By path: the stream that wrote last.
};

/// Makes the plain program's calls on buffers like its own, to see what stays in them.
LostEnds find_lost_ends(std::span<const File> journals, const std::vector<StreamKey>& losers) {
    struct Buffer : std::filebuf {
        std::size_t waiting() const { return pptr() - pbase(); }
    };
    if (losers.empty()) return {};
    std::map<StreamKey, Buffer> buffers;
    for (const StreamKey& key : losers)
        if (!buffers[key].open("/dev/null", std::ios::out)) throw std::runtime_error("too many files are open");
    merge(journals, [&](const Step& step) {
        const auto buffer = buffers.find(step.key());
        if (buffer == buffers.end()) return;
        if (writes(step.record.action)) buffer->second.sputn(step.bytes.data(), std::ssize(step.bytes));
        if (step.record.action == Action::flush) buffer->second.pubsync();
    });
    LostEnds lost;
    for (const auto& [key, buffer] : buffers) lost[key] = buffer.waiting();
    return lost;
}

class Replayer {
public:
    explicit Replayer(int ranks) : ranks_(ranks) {}

    void take(const Step& step) {
        switch (step.record.action) {
            case Action::open:
                return open(step);
            case Action::write:
            case Action::buffered_write:
            case Action::binary_write:
                return write(step);
            case Action::flush:
                return;
            case Action::close:
            case Action::release:
                return close(step);
            case Action::remove:
                flush_all();
                if (::unlink(step.path().c_str()) != 0 && errno != ENOENT) fail("remove", step.path());
                return;
            case Action::make_folder:
                if (::mkdir(step.path().c_str(), step.opening().mode) != 0 && errno != EEXIST)
                    fail("make the folder", step.path());
                return;
        }
    }

    std::map<Handle, fm::Descriptor> finish(const LostEnds& lost) {
        flush_all();
        for (const auto& [key, bytes] : lost) {
            const Output& output = outputs_.at(key);
            if (::ftruncate(output.descriptor, ::lseek(output.descriptor, -static_cast<off_t>(bytes), SEEK_CUR)) != 0)
                fail("write", output.path);
        }
        std::map<Handle, fm::Descriptor> still_open;
        for (auto& [key, output] : outputs_)
            if (key.second == 0 && output.file) still_open[key.first] = std::move(output.file);
        return still_open;
    }

private:
    struct Output {
        std::string path;  ///< Empty for a standard stream.
        fm::Descriptor file;
        int descriptor = -1;
        int closes = 0;
    };
    /// Openings of one file share it, as the standard streams do, which may also lead to one place.
    struct Buffer {
        const Output* output = nullptr;
        std::string bytes;
    };

    [[noreturn]] static void fail(const char* verb, const std::string& name) {
        throw std::system_error(errno, std::generic_category(), fmt::format("cannot {} {}", verb, name));
    }

    void open(const Step& step) {
        Output& output = outputs_[step.key()];
        output.path = step.path();
        flush(buffers_[output.path]);
        output.file = fm::Descriptor(::open(output.path.c_str(), step.opening().flags, step.opening().mode));
        output.descriptor = output.file.get();
        if (!output.file) fail("open", output.path);
    }

    void write(const Step& step) {
        Output& output = outputs_[step.key()];
        if (output.path.empty()) output.descriptor = static_cast<int>(step.record.handle);
        Buffer& buffer = buffers_[output.path];
        if (buffer.output != &output) flush(buffer);
        buffer.output = &output;
        buffer.bytes += step.bytes;
        if (buffer.bytes.size() >= 1 << 16) flush(buffer);
    }

    void close(const Step& step) {
        const auto output = outputs_.find(step.key());
        if (output == outputs_.end() || output->second.path.empty()) return;
        if (++output->second.closes < ranks_ && step.record.handle < first_own_handle) return;
        flush(buffers_[output->second.path]);
        if (::close(output->second.file.release()) != 0) fail("write", output->second.path);
        outputs_.erase(output);
    }

    static void flush(Buffer& buffer) {
        for (std::string_view rest = buffer.bytes; !rest.empty();) {
            const Output& output = *buffer.output;
            const ssize_t written = ::write(output.descriptor, rest.data(), rest.size());
            pollfd room{output.descriptor, POLLOUT, 0};
            if (written >= 0)
                rest.remove_prefix(written);
            else if (errno == EAGAIN)
                ::poll(&room, 1, -1);
            else if (errno != EINTR)
                fail("write", name_of(output.path.empty() ? output.descriptor : 0, output.path));
        }
        buffer = {};
    }

    void flush_all() {
        for (auto& [path, buffer] : buffers_) flush(buffer);
    }

    int ranks_;
    std::map<StreamKey, Output> outputs_;
    std::map<std::string, Buffer> buffers_;
};

}  // namespace

std::string name_of(Handle handle, const std::string& path) {
    if (handle == standard_output) return "standard output";
    if (handle == standard_error) return "standard error";
    std::error_code ignored;
    const std::string folder = (std::filesystem::current_path(ignored) / "").string();
    return path.starts_with(folder) ? path.substr(folder.size()) : path;
}

LostEnds check_journals(std::span<const File> journals) {
    Checker checker(static_cast<int>(journals.size()));
    merge(journals, [&](const Step& step) { checker.take(step); });
    return find_lost_ends(journals, checker.finish());
}

std::map<std::string, Digest> digest_journals(std::span<const File> journals) {
    std::map<std::string, Digest> digests;
    std::map<StreamKey, Digest*> open;
    for (const Handle handle : {standard_output, standard_error}) open[{handle, 0}] = &digests[name_of(handle, "")];
    merge(journals, [&](const Step& step) {
        if (step.record.action == Action::open) open[step.key()] = &digests[name_of(0, step.path())];
        if (writes(step.record.action)) add_written(*open.at(step.key()), step.record.handle, step.bytes);
    });
    return digests;
}

std::map<Handle, fm::Descriptor> replay_journals(std::span<const File> journals, const LostEnds& lost) {
    Replayer replayer(static_cast<int>(journals.size()));
    merge(journals, [&](const Step& step) { replayer.take(step); });
    return replayer.finish(lost);
}

}  // namespace fmsim::sim::adapters
