#include "scenarios/load/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "scenarios/load/limits.h"
#include "scenarios/load/values.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

std::string path_of(const InputFile& copy) { return "inputs/" + copy.name; }

/// Keeps the words and the ending that tell an importer what a file holds.
std::string plain_name(std::string_view name, std::size_t more_to_come) {
    const std::size_t longest = 240 - more_to_come;
    std::string plain(name.substr(name.size() - std::min(name.size(), longest)));
    std::ranges::replace_if(
        plain, [](char c) { return !is_letter(c) && !is_digit(c) && c != '.' && c != '-'; }, '_');
    return plain.empty() || plain[0] == '.' || plain[0] == '-' ? '_' + plain : plain;
}

}  // namespace

Inputs::Inputs(std::vector<InputFile> copies)
    : copies_(std::move_iterator(copies.begin()), std::move_iterator(copies.end())) {
    for (std::size_t i = 0; i < copies_.size(); ++i) copy_of_.emplace(path_of(copies_[i]), i);
}

Inputs Inputs::stored_with(const std::filesystem::path& scenario) {
    const std::filesystem::path folder =
        std::filesystem::weakly_canonical(std::filesystem::absolute(scenario).parent_path());
    require_file_in(folder, scenario, {});
    Inputs inputs(scenario.parent_path());
    inputs.only_within_ = folder / "inputs";
    return inputs;
}

std::string Inputs::claim_name(std::string_view wanted, const std::vector<std::string>& endings) {
    const std::string plain = plain_name(wanted, std::ranges::max(endings, {}, std::ranges::size).size());
    std::string name = plain;
    // A results folder may be copied to a file system that ignores letter case.
    const auto is_taken = [&](const std::string& ending) { return folded_names_.contains(lower_case(name + ending)); };
    for (std::size_t n = copies_.size() + 1; std::ranges::any_of(endings, is_taken); ++n)
        name = fmt::format("{}-{}", n, plain);
    for (const std::string& ending : endings) folded_names_.insert(lower_case(name + ending));
    return name;
}

bool Inputs::may_read_disk(const Node& path) const {
    return folder_ && (!only_within_ || std::filesystem::path(path.text).parent_path() == "inputs");
}

void Inputs::add_copy(const std::filesystem::path& file, const Node& path, std::string name) {
    if (!may_read_disk(path)) path.refuse("is not among the scenario's inputs");
    const Location where = path.position.location();
    if (only_within_) require_file_in(*only_within_, file, where);
    InputFile copy = snapshot_ ? snapshot_->read(file, where) : read_input(file, where);
    copy.name = std::move(name);
    copy_of_.emplace(file.string(), copies_.size());
    copies_.push_back(std::move(copy));
}

std::filesystem::path Inputs::file_at(const Node& path) const {
    const bool is_in_part = path.position.file && paths_of_parts_.contains(*path.position.file);
    return (is_in_part ? std::filesystem::path(*path.position.file).parent_path() : folder_.value_or("")) /
           read_name(path);
}

const Inputs::Part& Inputs::open_part(const Node& path) {
    if (!folder_ || only_within_) path.fail("has no place in a stored scenario");
    const std::filesystem::path file = file_at(path);
    std::error_code unknown;  // Reading says why.
    std::filesystem::path real = std::filesystem::weakly_canonical(std::filesystem::absolute(file), unknown);
    if (unknown) real = file;
    if (const auto known = parts_.find(real); known != parts_.end()) return known->second;
    const Location where = path.position.location();
    InputFile content = snapshot_ ? snapshot_->read(file, where, limits::scenario_bytes)
                                  : read_input(file, where, limits::scenario_bytes);
    paths_of_parts_.insert(file.string());
    return parts_[real] = {file.string(), std::move(content.bytes), content.readers};
}

Readers Inputs::with_readers_of_parts(Readers readers) const {
    for (const auto& [path, part] : parts_) {
        readers.of_file &= part.readers.of_file;
        readers.through_folders &= part.readers.through_folders;
    }
    return readers;
}

Inputs::File Inputs::open(Node& path) {
    const std::filesystem::path file = file_at(path);
    if (!copy_of_.contains(file.string())) add_copy(file, path, claim_name(file.filename().string()));
    const InputFile& copy = copies_[copy_of_.at(file.string())];
    path.text = path_of(copy);
    return {file.string(), copy.bytes};
}

std::vector<std::string> Inputs::endings_of(const Node& prefix) const {
    const std::filesystem::path path = file_at(prefix), folder = path.parent_path();
    std::vector<std::string> names, endings;
    if (may_read_disk(prefix)) {
        names = snapshot_ ? snapshot_->list(folder) : list_folder(folder);
    } else if (!folder_ && folder == "inputs") {
        for (const InputFile& copy : copies_) names.push_back(copy.name);
    }
    const std::string start = path.filename().string();
    for (const std::string& name : names) {
        if (name.starts_with(start)) endings.push_back(name.substr(start.size()));
    }
    return endings;
}

std::vector<Inputs::File> Inputs::open_family(Node& prefix, const std::vector<std::string>& endings,
                                              const std::vector<std::string>& reserved, std::uint64_t limit_bytes) {
    const std::filesystem::path path = file_at(prefix);
    std::vector<File> files;
    for (const std::string& ending : endings) files.push_back({path.string() + ending, {}});
    if (!folder_) {
        for (File& file : files) file.bytes = copies_[copy_of_.at(file.path)].bytes;
        return files;
    }
    if (!families_.contains(path.string())) {
        std::uint64_t total_bytes = 0;
        for (const File& file : files) {
            std::error_code unknown;  // Reading says why.
            if (const auto bytes = std::filesystem::file_size(file.path, unknown); !unknown) total_bytes += bytes;
        }
        if (total_bytes > limit_bytes)
            prefix.refuse(
                fmt::format("names files that are larger together than the limit of {} GiB", limit_bytes >> 30));
        std::vector<std::string> claimed = endings;
        claimed.insert(claimed.end(), reserved.begin(), reserved.end());
        const std::string name = claim_name(path.filename().string(), claimed);
        for (std::size_t i = 0; i < files.size(); ++i) add_copy(files[i].path, prefix, name + endings[i]);
        families_[path.string()] = {name, copies_.size() - files.size()};
    }
    const auto& [name, first] = families_.at(path.string());
    for (std::size_t i = 0; i < files.size(); ++i) files[i].bytes = copies_.at(first + i).bytes;
    prefix.text = path_of({.name = name});
    return files;
}

std::string Inputs::add(InputFile file) {
    file.name = claim_name(file.name);
    return path_of(copies_.emplace_back(std::move(file)));
}

std::vector<InputFile> Inputs::take_copies() {
    return {std::move_iterator(copies_.begin()), std::move_iterator(copies_.end())};
}

}  // namespace fmsim::scenarios
