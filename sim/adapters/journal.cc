#include "sim/adapters/journal.h"

#include <fcntl.h>

#include <cstdlib>
#include <filesystem>

#include "sim/adapters/rank.h"
#include "sim/adapters/report.h"

namespace fmsim::sim::adapters {
namespace {

constexpr std::size_t bytes_kept_in_memory = 1 << 20;

[[noreturn]] void refuse_full_disk() {
    fall_back(std::string("the output cannot be held back in a temporary file ($TMPDIR): ") + std::strerror(errno));
}

std::uint32_t format_of(const std::ios& stream) {
    Digest digest;
    // Printing an ns3::Time leaves std::right set, which changes nothing.
    digest.add_numbers(stream.flags() & ~(std::ios::right | std::ios::unitbuf), stream.precision(), stream.fill());
    return static_cast<std::uint32_t>(digest.value) | 1;
}

}  // namespace

void add_written(Digest& digest, Handle handle, std::string_view bytes) {
    constexpr std::size_t address_length = std::string_view("0x55d0c0ffee00").size();
    for (std::size_t at = 0; handle == standard_error && (at = bytes.find("0x")) != std::string_view::npos;) {
        const std::size_t end = std::min(bytes.find_first_not_of("0123456789abcdef", at + 2), bytes.size());
        digest.add(bytes.substr(0, end - at == address_length ? at : end));
        bytes.remove_prefix(end);
    }
    digest.add(bytes);
}

fm::Descriptor set_aside(fm::Descriptor descriptor) {
    return fm::Descriptor(::fcntl(descriptor.get(), F_DUPFD_CLOEXEC, first_own_descriptor));
}

File temporary_file() {
    const Unheld unheld;
    std::error_code ignored;
    std::string path = std::filesystem::temp_directory_path(ignored) / "fmsim-XXXXXX";
    fm::Descriptor descriptor = set_aside(fm::Descriptor(::mkstemp(path.data())));
    if (!descriptor) refuse_full_disk();
    ::unlink(path.c_str());
    return {::fdopen(descriptor.release(), "w+"), &std::fclose};
}

void Journal::add(const Writer& writer, Action action, Handle handle, const std::string& name, std::string_view bytes,
                  const std::ios* stream) {
    if (writer.voice == Voice::muted) return;
    // A stream closes when its last user lets go of it, and its users differ from rank to rank.
    if (writer.voice == Voice::alike && !closes(action) && action != Action::flush) {
        Digest& digest = digests_[name];
        digest.add_numbers(action, handle);
        // Paths may differ between machines, and `name` stands for them.
        if (writes(action)) add_written(digest, handle, bytes);
        if (action == Action::open) digest.add_numbers(Reader(bytes).take<Opening>().flags);
    }
    if (writer.voice == Voice::alike && !closes(action) ? !keeps_alike_ : !keeps_own_) return;

    if (!first_provisional_ && bytes_.size() + records_.size() * sizeof(Record) > bytes_kept_in_memory) spill();
    bytes_ += bytes;
    if (!records_.empty() && (action == Action::write || action == Action::buffered_write)) {
        Record& last = records_.back();
        const bool is_settled = reorders_ && writer.voice == Voice::own && !first_provisional_;
        if (last.action == action && last.handle == handle && last.voice == writer.voice &&
            last.order == writer.order && !is_settled)
            return void(last.length += bytes.size());
    }
    if (reorders_ && writer.voice == Voice::own && !first_provisional_) first_provisional_ = records_.size();
    if (stream) without_format_.emplace_back(records_.size(), stream);
    records_.push_back({writer.order, bytes.size(), handle, 0, action, writer.voice});
}

void Journal::note_formats() {
    for (const auto& [index, stream] : without_format_) records_[index].format = format_of(*stream);
    without_format_.clear();
}

void Journal::reorder(const std::function<Order(const Order&)>& final_order) {
    reorders_ = true;
    for (std::size_t index = first_provisional_.value_or(records_.size()); index < records_.size(); ++index)
        if (records_[index].voice == Voice::own) records_[index].order = final_order(records_[index].order);
    first_provisional_.reset();
}

void Journal::keep_nothing() {
    keeps_alike_ = keeps_own_ = false;
    // Closing it would write its buffer a second time.
    static_cast<void>(file_.release());
}

void Journal::spill() {
    const Unheld unheld;
    note_formats();
    if (!file_) file_ = temporary_file();
    const char* bytes = bytes_.data();
    for (const Record& record : records_) {
        std::fwrite(&record, sizeof(record), 1, file_.get());
        std::fwrite(bytes, 1, record.length, file_.get());
        bytes += record.length;
    }
    if (std::fflush(file_.get()) != 0 || std::ferror(file_.get())) refuse_full_disk();
    records_.clear();
    bytes_.clear();
}

File Journal::finish() {
    spill();
    return std::move(file_);
}

}  // namespace fmsim::sim::adapters
