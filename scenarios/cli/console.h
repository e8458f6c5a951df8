// What the command says. Results go to standard output; progress, warnings and errors go to standard error.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "scenarios/run/runner.h"
#include "sim/rough_figures.h"

namespace fmsim::scenarios::cli {

/// Each writes one line.
void say(std::string_view text);
void say_warning(const std::string& text);
void say_error(std::string_view text);

using sim::rough_bytes;
using sim::rough_time;

/// A path as one word of a command that the user may paste into a shell.
std::string pasteable(const std::filesystem::path& path);

/// The line that a terminal shows while a run goes on. It erases itself.
class ProgressLine {
public:
    ProgressLine(const RunPlan& plan, bool quiet);
    ~ProgressLine() { erase(); }
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;

    void show(const Progress& progress);
    void erase();

private:
    double share_done(const Progress& progress) const;

    const models::NetworkSpec& spec_;
    bool enabled_;
    bool shown_ = false;
    Clock::time_point first_seen_;
    Clock::time_point last_shown_;
    std::optional<Progress> first_;
};

void say_summary(const Scenario& scenario, const Summary& summary, const std::filesystem::path& folder);
/// The summary.json of the latest results in `folder`, with the folder as `out`.
void say_summary_json(const std::filesystem::path& folder);

}  // namespace fmsim::scenarios::cli
