#include "scenarios/results/experiment.h"

#include <fmt/format.h>

#include "scenarios/results/file_names.h"
#include "scenarios/text/files.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {

Experiment experiment_of(const ResolvedScenario& scenario) {
    constexpr std::string_view key = "\nseed:";
    std::string text = '\n' + scenario.text;
    std::string seed;
    if (const std::size_t at = text.find(key); at != text.npos) {
        const std::size_t length = text.find('\n', at + 1) - at;
        seed = trimmed(text.substr(at, length).substr(key.size()));
        text.erase(at, length);
    }
    const std::hash<std::string> hash;
    std::size_t inputs = 0;  // A sum, since a folder does not keep their order.
    for (const InputFile& input : scenario.inputs) inputs += hash(input.name + std::to_string(hash(input.bytes)));
    return {fmt::format("{} {}", hash(text), inputs), seed};
}

Experiment experiment_of(const std::filesystem::path& results, const StoredSummary& summary) {
    ResolvedScenario stored{read_file(results / file_names::scenario)};
    for (const std::filesystem::path name : summary.files) {
        if (name.parent_path() == file_names::inputs)
            stored.inputs.push_back({name.filename(), read_file(results / name)});
    }
    return experiment_of(stored);
}

}  // namespace fmsim::scenarios
