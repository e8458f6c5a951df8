#include "scenarios/cli/console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "scenarios/results/file_names.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/results/json.h"
#include "scenarios/text/files.h"
#include "scenarios/text/input_error.h"

namespace fmsim::scenarios::cli {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

/// Flushed at once, so that a forked rank has nothing to write again.
void write(std::FILE* stream, std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), stream);
    std::fflush(stream);
}

/// Control characters in a name would be commands to the terminal.
std::string line_of(std::string_view text) {
    std::string line(text);
    for (char& c : line) c = (static_cast<unsigned char>(c) < ' ' && c != '\n') || c == '\x7f' ? '?' : c;
    return line + '\n';
}

double seconds_of(auto duration) { return std::chrono::duration<double>(duration).count(); }

std::string time_left(double seconds) {
    if (seconds < 100) return fmt::format("{:.0f} s", seconds);
    return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

std::string percentile_text(const std::string& label, const FctPercentile& percentile) {
    if (percentile.value != sim::never) return label + rough_time(percentile.value);
    return percentile.at_least == sim::never ? "" : label + "at least " + rough_time(percentile.at_least);
}

std::size_t terminal_columns() {
    winsize size{};
    return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void say(std::string_view text) { write(stdout, line_of(text)); }

void say_warning(const std::string& text) { say_error("warning: " + text); }

void say_error(std::string_view text) { write(stderr, "fmsim: " + line_of(text)); }

StatusLine::StatusLine(bool quiet) : enabled_(!quiet && ::isatty(STDERR_FILENO)) {}

bool StatusLine::is_due() const { return enabled_ && Clock::now() - last_shown_ >= std::chrono::milliseconds(100); }

void StatusLine::show(const std::string& text) {
    write(stderr, std::string(erase_line) + text.substr(0, terminal_columns() - 1));
    shown_ = true;
    last_shown_ = Clock::now();
}

void StatusLine::erase() {
    if (shown_) write(stderr, erase_line);
    shown_ = false;
}

double ProgressLine::share_done(const Progress& progress) const {
    if (spec_.duration != sim::never) return seconds_of(progress.now) / seconds_of(spec_.duration);
    return static_cast<double>(progress.flows_completed) / static_cast<double>(spec_.flows.size());
}

void ProgressLine::show(const Progress& progress) {
    const Clock::time_point now = Clock::now();
    if (!first_) {
        first_ = progress;
        first_seen_ = now;
        return;
    }
    if (!line_.is_due()) return;

    const double elapsed = seconds_of(now - first_seen_);
    const double gained = share_done(progress) - share_done(*first_);
    std::string text = rough_time(progress.now);
    text += spec_.duration != sim::never ? fmt::format(" of {} simulated", rough_time(spec_.duration))
                                         : fmt::format(" simulated, {} of {}", grouped(progress.flows_completed),
                                                       counted(spec_.flows.size(), "flow"));
    text += fmt::format(", {} per second", rough_time((progress.now - first_->now) / elapsed));
    if (gained > 0) text += fmt::format(", about {} left", time_left((1 - share_done(progress)) * elapsed / gained));
    line_.show(text);
}

namespace {

void say_jobs(const JobFigures& jobs) {
    constexpr std::size_t most_listed = 4;
    for (const JobFigures::Entry& entry : std::span(jobs.entries).first(std::min(jobs.entries.size(), most_listed))) {
        const IterationFigures& iterations = entry.iterations;
        std::string line = fmt::format("  job      {}:", in_quotes(entry.name));
        if (iterations.count > 0) {
            say(fmt::format("{} {} an iteration, of which {} exposed; {} finished", line,
                            rough_time(iterations.mean_time()), rough_time(iterations.mean_exposed()),
                            grouped(iterations.count)));
            line = std::string(10, ' ');
        }
        for (const auto& [name, kind, figures] : entry.groups) {
            if (figures.runs == 0) continue;
            say(fmt::format("{} {}{}{} in {}, at a bus bandwidth of {}; {} finished", line, name,
                            name.empty() ? "" : " ", kind, rough_time(figures.mean_time()),
                            sim::rough_rate(figures.bus_bandwidth().value_or(0)), grouped(figures.runs)));
            line = std::string(10, ' ');
        }
        if (line.ends_with(':')) say(line + " nothing finished");
    }
    if (jobs.entries.size() > most_listed)
        say(fmt::format("           and {} more, in summary.json", grouped(jobs.entries.size() - most_listed)));
}

}  // namespace

void say_summary(const Scenario& scenario, const Summary& summary, const std::filesystem::path& folder) {
    const models::NetworkSpec& spec = scenario.spec;
    const models::Totals& totals = summary.totals;
    const RunFacts& run = summary.run;
    const FlowFigures& flows = summary.flows;
    say(fmt::format("{}: {} simulated in {} on {}{}", scenario.name, rough_time(totals.simulated), rough_time(run.wall),
                    counted(run.ranks.size(), "rank"), run.ranks.size() > 1 ? " over " + run.transport : ""));
    say(fmt::format("  network  {}, {}", counted(spec.nodes.size(), "node"), counted(spec.links.size(), "link")));
    say_jobs(summary.jobs);
    const CallFigures& calls = summary.jobs.calls;
    if (!calls.entries.empty())
        say(fmt::format("  calls    {} of {} answered{}{}", grouped(calls.times.completed),
                        grouped(calls.times.completed + calls.times.unfinished),
                        percentile_text("; median ", calls.times.median_fct),
                        percentile_text(", 99th percentile ", calls.times.p99_fct)));
    if (!spec.flows.empty() || (summary.jobs.entries.empty() && calls.entries.empty()))
        say(fmt::format("  flows    {} of {} finished{}{}", grouped(flows.completed), grouped(spec.flows.size()),
                        percentile_text("; median ", flows.median_fct),
                        percentile_text(", 99th percentile ", flows.p99_fct)));
    say(fmt::format("  packets  {} sent, {} delivered, {} dropped, {} in flight", grouped(totals.packets_sent),
                    grouped(totals.packets_delivered), grouped(totals.packets_dropped),
                    grouped(totals.packets_in_flight)));
    if (run.nodes_moved > 0) say(fmt::format("  balance  {} moved between ranks", counted(run.nodes_moved, "node")));
    if (const std::optional<WaitingNote> note = waiting_note(run)) {
        say("  waiting  " + note->finding);
        say("  try      " + note->advice);
    }
    say(fmt::format("  digest   {}", digest_text(totals.digest)));
    say(fmt::format("  results  {}", folder.string()));
    const std::filesystem::path report = folder / file_names::report;
    if (std::filesystem::exists(report)) say(fmt::format("  plots    {}", report.string()));
}

void say_summary_json(const std::filesystem::path& folder) {
    Json json = Json::parse(read_file(latest_results(folder).value_or(folder) / file_names::summary));
    json["out"] = folder.string();
    write(stdout, json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n');
}

}  // namespace fmsim::scenarios::cli
