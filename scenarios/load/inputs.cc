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
std::string plain_name(std::string_view name) {
    constexpr std::size_t longest = 240;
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

std::string Inputs::claim_name(std::string_view wanted) {
    const std::string plain = plain_name(wanted);
    std::string name = plain;
    // A results folder may be copied to a file system that ignores letter case.
    for (std::size_t n = copies_.size() + 1; !folded_names_.insert(lower_case(name)).second; ++n) {
        name = fmt::format("{}-{}", n, plain);
    }
    return name;
}

void Inputs::add_copy(const std::filesystem::path& file, const Node& path) {
    const bool in_inputs = std::filesystem::path(path.text).parent_path() == "inputs";
    if (!folder_ || (only_within_ && !in_inputs)) path.refuse("is not among the scenario's inputs");
    const Location where = path.position.location();
    if (only_within_) require_file_in(*only_within_, file, where);
    InputFile copy = snapshot_ ? snapshot_->read(file, where) : read_input(file, where);
    copy.name = claim_name(file.filename().string());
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
    if (!copy_of_.contains(file.string())) add_copy(file, path);
    const InputFile& copy = copies_[copy_of_.at(file.string())];
    path.text = path_of(copy);
    return {file.string(), copy.bytes};
}

std::string Inputs::add(InputFile file) {
    file.name = claim_name(file.name);
    return path_of(copies_.emplace_back(std::move(file)));
}

std::vector<InputFile> Inputs::take_copies() {
    return {std::move_iterator(copies_.begin()), std::move_iterator(copies_.end())};
}

}  // namespace fmsim::scenarios
