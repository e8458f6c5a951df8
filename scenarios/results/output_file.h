#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace fmsim::scenarios {

/// A new file, written in large blocks. It holds no descriptor between them, so thousands may be in progress at once.
/// Every failure is a std::system_error that names the file.
class OutputFile {
public:
    explicit OutputFile(std::filesystem::path path);

    /// Append to this, and then call write_if_full.
    std::string& buffer() { return buffer_; }
    void write_if_full() {
        if (buffer_.size() >= block_bytes) flush();
    }
    /// Required at the end: a destructor could not report a full disk.
    void flush();

private:
    static constexpr std::size_t block_bytes = std::size_t{1} << 16;

    std::filesystem::path path_;
    std::string buffer_;
};

inline std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

using Pieces = std::initializer_list<std::span<const std::byte>>;

/// These return false, and leave errno set, when they fail.
bool write_all(int descriptor, std::span<const std::byte> bytes);
bool read_all(int descriptor, std::uint64_t at, std::span<std::byte> into);

/// `mode`, less the umask, is that of a file that is not there yet.
void write_file(const std::filesystem::path& path, Pieces pieces,
                std::filesystem::perms mode = std::filesystem::perms(0666));
void append_to_file(const std::filesystem::path& path, Pieces pieces);
/// Returns when a file's bytes, or a folder's names, would survive a power cut.
void sync_to_disk(const std::filesystem::path& path);
/// The same for a folder and the `names` in it.
void sync_to_disk(const std::filesystem::path& folder, std::span<const std::string> names);

/// A file that gets its name only once it is whole and on disk, so that no reader sees a part of it:
/// `DraftFile(draft, pieces).rename_to(path)`. A draft that does not get its name is removed.
class [[nodiscard]] DraftFile {
public:
    /// Replaces whatever lies at `draft`. `mode` is as for write_file.
    DraftFile(std::filesystem::path draft, Pieces pieces, std::filesystem::perms mode = std::filesystem::perms(0666));
    /// An empty one, which grows by append and needs a call of finish.
    DraftFile(std::filesystem::path draft, std::filesystem::perms mode);
    ~DraftFile() { discard(); }
    DraftFile(const DraftFile&) = delete;
    DraftFile& operator=(const DraftFile&) = delete;

    void append(Pieces pieces) { append_to_file(draft_, pieces); }
    /// Writes `start` over its first bytes.
    void finish(std::span<const std::byte> start);
    /// Once. `path` must be on the draft's file system.
    void rename_to(const std::filesystem::path& path);

private:
    void discard() noexcept;

    std::filesystem::path draft_;  ///< Empty once it is renamed.
};

/// A user's text as part of a file name that is harmless in a path and in a shell: never empty, hidden or an option.
std::string safe_file_name(std::string_view text, std::size_t longest = 60);

}  // namespace fmsim::scenarios
