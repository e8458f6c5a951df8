#include "scenarios/drive/driven_scenario.h"

#include <fmt/format.h>

#include "scenarios/load/file_snapshot.h"
#include "scenarios/results/file_modes.h"
#include "scenarios/run/checkpoint.h"

namespace fmsim::scenarios {

DrivenScenario::DrivenScenario(const Source& source, const std::optional<std::string>& text, models::Driver driver,
                               const models::Registry& registry, sim::Team& team, fm::Job* job, const Warn& warn)
    : log_(driver) {
    sim::Bytes block;
    if (team.rank() == 0) {
        failing_job_on_error(job, [&] {
            load(source, text, registry);
            begin_driving(scenario(), driver);
        });
        std::ranges::for_each(scenario().warnings, warn);
        leave_folder_out_of_warnings(scenario(), source.file.parent_path());
        if (team.size() == 1) return;
        ResolvedScenario whole = scenario().resolved;
        whole.inputs = Inputs(loader_->inputs).take_copies();
        block = encode(whole, scenario().warnings);
    }
    team.broadcast(block);
    if (team.rank() == 0) return;
    ResolvedScenario whole;
    std::vector<std::string> warnings;
    decode(block, whole, warnings);
    text_ = {"scenario.yaml", std::move(whole.text), "scenario"};
    loader_ = std::make_unique<Loader>(text_, Inputs(std::move(whole.inputs)), registry, Loader::Flows::made);
    scenario().warnings = std::move(warnings);
    begin_driving(scenario(), driver);
}

void DrivenScenario::load(const Source& source, const std::optional<std::string>& text,
                          const models::Registry& registry) {
    FileSnapshot supplied;
    if (text) supplied.supply(source.file, *text);
    text_ =
        Loader::Text::of(source.file, read_users_file(source.file, text ? &supplied : nullptr), overrides_of(source));
    loader_ = std::make_unique<Loader>(text_, Inputs(source.file.parent_path()), registry, Loader::Flows::made);
}

DrivenScenario::DrivenScenario(const DrivenScenario& other)
    : text_(other.text_),
      loader_(std::make_unique<Loader>(text_, other.loader_->inputs, other.loader_->registry, Loader::Flows::counted)),
      log_(other.log_) {
    scenario() = other.loader_->scenario;
}

Steering& DrivenScenario::steering() { return steering_ ? *steering_ : steering_.emplace(*loader_); }

void DrivenScenario::resolve() {
    ResolvedScenario& resolved = scenario().resolved;
    const std::string path = loader_->inputs.add({action_log_name, log_.finish(scenario()), resolved.readers});
    resolved.text += fmt::format("driver: {}\n", path);
    resolved.inputs = loader_->inputs.take_copies();
    // It names the nodes, which may come from a file that fewer may read.
    resolved.inputs.back().readers = readers_of_all(resolved);
}

}  // namespace fmsim::scenarios
