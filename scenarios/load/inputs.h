#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "scenarios/load/file_snapshot.h"
#include "scenarios/load/node.h"
#include "scenarios/load/scenario.h"

namespace fmsim::scenarios {

/// The files that a scenario names, each read once and kept under a name that is safe in `inputs/`.
class Inputs {
public:
    struct File {
        std::string path;        ///< For messages, and for importers that go by a file's name.
        std::string_view bytes;  ///< Valid until the copies are taken.
    };

    /// A file that a scenario includes. Its content becomes part of the scenario's, so it gets no copy.
    struct Part {
        std::string path;
        std::string bytes;
        Readers readers;
    };

    /// From the disk, through the `snapshot` if there is one, with paths relative to `folder`.
    explicit Inputs(std::filesystem::path folder, FileSnapshot* snapshot = nullptr)
        : folder_(std::move(folder)), snapshot_(snapshot) {}
    /// From earlier copies alone.
    explicit Inputs(std::vector<InputFile> copies);
    /// From the `inputs/` beside a results folder's scenario alone. Refuses a `scenario` that links out of its folder.
    static Inputs stored_with(const std::filesystem::path& scenario);

    /// Also points `path` at the copy.
    File open(Node& path);

    /// A *family* of files is named by the path that all begin with, as a Chakra trace's are. This gives what follows
    /// the `prefix` in the names that begin with it.
    std::vector<std::string> endings_of(const Node& prefix) const;
    /// Opens the files with these endings, which may have `limit_bytes` together, and points `prefix` at the copies.
    /// No other input's copy will seem to be the one with a `reserved` ending.
    std::vector<File> open_family(Node& prefix, const std::vector<std::string>& endings,
                                  const std::vector<std::string>& reserved, std::uint64_t limit_bytes);

    /// One file gives the same object under any of its paths.
    const Part& open_part(const Node& path);
    /// Those of `readers` who may read all parts too.
    Readers with_readers_of_parts(Readers readers) const;

    /// Gives the copy of a file that has been opened other content.
    void replace(const File& file, std::string bytes) { copies_[copy_of_.at(file.path)].bytes = std::move(bytes); }

    /// Adds a file that no scenario has named, and returns the path by which one can.
    std::string add(InputFile file);

    std::vector<InputFile> take_copies();

private:
    /// A path that stands in a part leads from that part's folder.
    std::filesystem::path file_at(const Node& path) const;
    bool may_read_disk(const Node& path) const;
    void add_copy(const std::filesystem::path& file, const Node& path, std::string name);
    /// A name that is free with each of the `endings`.
    std::string claim_name(std::string_view wanted, const std::vector<std::string>& endings = {""});

    std::optional<std::filesystem::path> folder_;
    FileSnapshot* snapshot_ = nullptr;
    std::optional<std::filesystem::path> only_within_;
    std::deque<InputFile> copies_;
    std::unordered_map<std::string, std::size_t> copy_of_;  ///< By path.
    /// By the path of a family's prefix: the name of its copies' prefix, and the first of them.
    std::map<std::string, std::pair<std::string, std::size_t>> families_;
    std::unordered_set<std::string> folded_names_;
    std::map<std::filesystem::path, Part> parts_;  ///< By their canonical paths.
    std::unordered_set<std::string> paths_of_parts_;
};

}  // namespace fmsim::scenarios
