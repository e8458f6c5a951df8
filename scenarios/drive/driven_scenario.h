#pragma once

#include <memory>
#include <optional>

#include "scenarios/load/action_log.h"
#include "scenarios/run/sources.h"

namespace fmsim::scenarios {

/// A scenario that grows by its driver's actions, with the log from which a later load gets the same.
class DrivenScenario {
public:
    /// As for DrivenRun. All ranks call it together. `registry` must outlive it.
    DrivenScenario(const Source& source, const std::optional<std::string>& text, models::Driver driver,
                   const models::Registry& registry, sim::Team& team, fm::Job* job, const Warn& warn);
    /// It reads no file.
    DrivenScenario(const DrivenScenario& other);

    Scenario& scenario() { return loader_->scenario; }
    Graph& graph() { return loader_->graph; }

    // These need Driver::steering.
    void change_links(Time at, std::string_view event) { log_.change_links(at, event, steering()); }
    void add_traffic(Time at, std::string_view entry) { log_.add_traffic(at, entry, steering()); }
    void hold(const models::HoldChange& change) { log_.hold(change, steering()); }

    /// On rank 0, after the last action: makes Scenario::resolved that of the whole run.
    void resolve();

private:
    void load(const Source& source, const std::optional<std::string>& text, const models::Registry& registry);
    Steering& steering();

    Loader::Text text_;
    std::unique_ptr<Loader> loader_;
    std::optional<Steering> steering_;
    ActionLog log_;
};

}  // namespace fmsim::scenarios
