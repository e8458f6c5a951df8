#include "scenarios/report/timeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "scenarios/report/table_reader.h"

namespace fmsim::scenarios {
namespace {

constexpr std::size_t most_iterations = 24;
constexpr std::size_t most_tracks = 64;
/// Of one track. Only a file that fmsim did not write has more.
constexpr std::size_t most_activities = 16;

/// The most telling first, since a page may have room for only a few: the slowest, one that did not end, the median
/// to compare those with, the whole job, and then the others from slow to fast.
std::vector<TimelinePeriod> choose_periods(std::span<const Iteration> iterations, double end_ns) {
    std::vector<Iteration> ended;
    std::ranges::copy_if(iterations, std::back_inserter(ended), &Iteration::has_ended);
    std::ranges::stable_sort(ended, std::greater(), &Iteration::time_ns);
    std::vector<TimelinePeriod> periods;
    const auto add = [&](const Iteration& iteration, std::string_view remark) {
        periods.push_back({fmt::format("iteration {}{}", iteration.number, remark), iteration.start_ns,
                           iteration.has_ended() ? iteration.finish_ns : end_ns});
    };
    const auto unfinished = std::ranges::find_if_not(iterations, &Iteration::has_ended);
    const std::size_t median = ended.size() > 2 ? ended.size() / 2 : 0;
    if (!ended.empty()) add(ended.front(), ended.size() > 1 ? ", the slowest" : "");
    if (unfinished != iterations.end()) add(*unfinished, ", unfinished");
    if (median > 0) add(ended[median], ", the median");
    if (iterations.size() > 1) {
        const Iteration& last = iterations.back();
        periods.push_back({"all iterations", iterations[0].start_ns, last.has_ended() ? last.finish_ns : end_ns});
    }
    for (std::size_t place = 1; place < ended.size() && periods.size() <= most_iterations; ++place) {
        if (place != median) add(ended[place], "");
    }
    return periods;
}

/// The time that one activity takes in each bin of a period.
class Bins {
public:
    void add(const TimelinePeriod& period, double start_ns, double finish_ns) {
        const double length = period.to_ns - period.from_ns;
        start_ns = std::max(start_ns, period.from_ns);
        finish_ns = std::min(finish_ns, period.to_ns);
        if (!(length > 0 && start_ns < finish_ns)) return;
        total_ns_ += finish_ns - start_ns;
        shares_.resize(timeline_bins);
        const double from = (start_ns - period.from_ns) / length * timeline_bins;
        const double to = (finish_ns - period.from_ns) / length * timeline_bins;
        for (auto bin = static_cast<std::size_t>(from); bin < timeline_bins && static_cast<double>(bin) < to; ++bin) {
            const auto edge = static_cast<double>(bin);
            shares_[bin] += std::min(to, edge + 1) - std::max(from, edge);
        }
    }

    double total_ns() const { return total_ns_; }

    std::string letters() const {
        constexpr double rounding_error = 1e-9;
        std::string text;
        for (const double share : shares_) {
            const long level = share < rounding_error ? 0 : std::clamp(std::lround(25 * share), 1L, 25L);
            text += static_cast<char>('a' + level);
        }
        return text;
    }

private:
    std::vector<double> shares_;
    double total_ns_ = 0;
};

/// Takes one job's rows: track after track, and those of a track in order of their start.
class TimelineBuilder {
public:
    TimelineBuilder(const JobIterations& job, double end_ns)
        : job_(job), timeline_{.entry = job.entry, .periods = choose_periods(job.iterations, end_ns)} {}

    void enter_track(std::string_view track, std::string_view host) {
        if (timeline_.track_count > 0 && track == track_) return;
        end_track();
        track_ = track;
        if (++timeline_.track_count <= most_tracks) timeline_.tracks.push_back(fmt::format("{} ({})", track, host));
    }

    void add(std::string_view name, std::string_view group, double start_ns, double finish_ns) {
        if (timeline_.track_count > most_tracks) return;
        auto activity = std::ranges::find_if(
            activities_, [&](const Activity& known) { return known.name == name && known.group == group; });
        if (activity == activities_.end()) {
            if (activities_.size() == most_activities) return;
            activity = activities_.insert(
                activity, {std::string(name), std::string(group), std::vector<Bins>(timeline_.periods.size())});
        }
        start_ns = std::max(start_ns, activity->covered_until_ns);
        activity->covered_until_ns = std::max(activity->covered_until_ns, finish_ns);
        for (std::size_t i = 0; i < timeline_.periods.size(); ++i)
            activity->by_period[i].add(timeline_.periods[i], start_ns, finish_ns);
    }

    Timeline finish(std::size_t most_bins) {
        end_track();
        std::vector<TimelinePeriod>& periods = timeline_.periods;
        std::erase_if(periods, [](const TimelinePeriod& period) { return period.activities.empty(); });
        const std::size_t room = std::max(most_bins / timeline_bins, most_activities);
        std::size_t kept = 0;
        for (std::size_t used = 0; kept < periods.size(); ++kept) {
            used += periods[kept].activities.size();
            if (used > room && kept > 0) break;
        }
        periods.resize(kept);
        if (kept > 0 && periods[0].activities.size() > room) {
            const std::size_t tracks = periods[0].activities[room].track;
            std::erase_if(periods[0].activities, [&](const BinnedActivity& one) { return one.track >= tracks; });
            timeline_.tracks.resize(tracks);
        }
        const auto is_iteration = [](const TimelinePeriod& period) { return period.name.starts_with("iteration"); };
        timeline_.iterations_left_out = job_.iterations.size() - std::ranges::count_if(periods, is_iteration);
        return std::move(timeline_);
    }

private:
    struct Activity {
        std::string name;
        std::string group;
        std::vector<Bins> by_period;
        double covered_until_ns = 0;
    };

    void end_track() {
        for (const Activity& activity : activities_) {
            for (std::size_t i = 0; i < timeline_.periods.size(); ++i) {
                const Bins& bins = activity.by_period[i];
                if (bins.total_ns() == 0) continue;
                timeline_.periods[i].activities.push_back(
                    {timeline_.tracks.size() - 1, activity.name, activity.group, bins.total_ns(), bins.letters()});
            }
        }
        activities_.clear();
    }

    const JobIterations& job_;
    Timeline timeline_;
    std::string track_;
    std::vector<Activity> activities_;  ///< Of that track.
};

enum Column { entry, track, host, activity, group, start, finish };

TableReader open_timeline(const std::filesystem::path& file) {
    return {file, {"entry", "track", "host", "activity", "group", "start_ns", "finish_ns"}};
}

/// Where to end the picture of an iteration that never ended: soon after the last thing that the job did. A run whose
/// job hangs may go on for minutes, until a sender gives up.
double end_of_picture(const std::filesystem::path& file, const JobIterations& job, double end_ns) {
    const auto unfinished = std::ranges::find_if_not(job.iterations, &Iteration::has_ended);
    if (unfinished == job.iterations.end()) return end_ns;
    double last_ns = job.iterations.back().start_ns;
    for (TableReader rows = open_timeline(file); rows.next_row();) {
        if (rows.text(entry) == job.entry) last_ns = std::max(last_ns, rows.number(finish));
    }
    return std::min(end_ns, last_ns + (last_ns - unfinished->start_ns) / 4);
}

}  // namespace

std::vector<Timeline> read_timelines(const std::filesystem::path& file, std::span<const JobIterations> jobs,
                                     double end_ns, std::size_t most_bins) {
    TableReader rows = open_timeline(file);
    std::vector<Timeline> timelines;
    for (bool has_row = rows.next_row(); has_row;) {
        const auto job = std::ranges::find(jobs, rows.text(entry), &JobIterations::entry);
        if (job == jobs.end()) {
            has_row = rows.next_row();
            continue;
        }
        TimelineBuilder builder(*job, end_of_picture(file, *job, end_ns));
        for (; has_row && rows.text(entry) == job->entry; has_row = rows.next_row()) {
            builder.enter_track(rows.text(track), rows.text(host));
            builder.add(rows.text(activity), rows.text(group), rows.number(start), rows.number(finish));
        }
        Timeline timeline = builder.finish(most_bins / jobs.size());
        if (std::ranges::count(timelines, job->entry, &Timeline::entry) > 0)
            throw InputError({file.string()}, "a job's rows are not together; was the file sorted?");
        if (!timeline.periods.empty()) timelines.push_back(std::move(timeline));
    }
    return timelines;
}

}  // namespace fmsim::scenarios
