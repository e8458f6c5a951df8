// Reading the files of a scenario from the disk.
#pragma once

#include <filesystem>
#include <map>

#include "scenarios/load/scenario.h"
#include "scenarios/text/files.h"

namespace fmsim::scenarios {

Readers readers_of(const std::filesystem::path& file);

/// A file's bytes and who may read them, without a name yet. Throws as read_file does.
InputFile read_input(const std::filesystem::path& path, const Location& named_at = {},
                     std::uint64_t limit_bytes = max_input_bytes);

/// The names in a folder, in no particular order. None if it cannot be read.
std::vector<std::string> list_folder(const std::filesystem::path& folder);

/// Files as they were when they were first read. Loads that share one see no later edit, as the runs of a sweep must.
class FileSnapshot {
public:
    /// What read_input gave for this path the first time.
    const InputFile& read(const std::filesystem::path& path, const Location& named_at = {},
                          std::uint64_t limit_bytes = max_input_bytes);
    /// The same for list_folder.
    const std::vector<std::string>& list(const std::filesystem::path& folder);
    /// Lets `text`, which comes from no file and so limits no one's access, stand for the file at `path`.
    void supply(const std::filesystem::path& path, std::string text);

private:
    std::map<std::filesystem::path, InputFile> files_;
    std::map<std::filesystem::path, std::vector<std::string>> folders_;
};

/// Throws an InputError unless `path` is a regular file that lies directly in `folder`, whose own links are resolved.
void require_file_in(const std::filesystem::path& folder, const std::filesystem::path& path, const Location& named_at);

}  // namespace fmsim::scenarios
