// What the command says. Results go to standard output; progress, warnings and errors go to standard error.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "scenarios/run/runner.h"
#include "scenarios/text/shell_word.h"
#include "sim/rough_figures.h"

namespace fmsim::scenarios::cli {

/// Each writes one line.
void say(std::string_view text);
void say_warning(const std::string& text);
void say_error(std::string_view text);

using sim::rough_bytes;
using sim::rough_time;

/// A line that a terminal shows while the command works. It erases itself.
class StatusLine {
public:
    explicit StatusLine(bool quiet);
    ~StatusLine() { erase(); }
    StatusLine(const StatusLine&) = delete;
    StatusLine& operator=(const StatusLine&) = delete;

    /// Whether it is time to show a new text.
    bool is_due() const;
    void show(const std::string& text);
    void erase();

private:
    bool enabled_;
    bool shown_ = false;
    Clock::time_point last_shown_ = Clock::now();
};

/// How far a run has come, and how long it will still take.
class ProgressLine {
public:
    ProgressLine(const RunPlan& plan, bool quiet) : spec_(plan.scenario.spec), line_(quiet) {}

    void show(const Progress& progress);
    void erase() { line_.erase(); }

private:
    double share_done(const Progress& progress) const;

    const models::NetworkSpec& spec_;
    StatusLine line_;
    Clock::time_point first_seen_;
    std::optional<Progress> first_;
};

void say_summary(const Scenario& scenario, const Summary& summary, const std::filesystem::path& folder);
/// The summary.json of the latest results in `folder`, with the folder as `out`.
void say_summary_json(const std::filesystem::path& folder);

}  // namespace fmsim::scenarios::cli
