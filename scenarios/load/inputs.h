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
    void add_copy(const std::filesystem::path& file, const Node& path);
    std::string claim_name(std::string_view wanted);

    std::optional<std::filesystem::path> folder_;
    FileSnapshot* snapshot_ = nullptr;
    std::optional<std::filesystem::path> only_within_;
    std::deque<InputFile> copies_;
    std::unordered_map<std::string, std::size_t> copy_of_;  ///< By path.
    std::unordered_set<std::string> folded_names_;
    std::map<std::filesystem::path, Part> parts_;  ///< By their canonical paths.
    std::unordered_set<std::string> paths_of_parts_;
};

}  // namespace fmsim::scenarios
