// Recorded series, thinned to as many points as a plot can show.
#pragma once

#include <cstddef>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace fmsim::scenarios {

/// Of each kind. The reader of a page can choose among the others that it holds.
inline constexpr std::size_t series_drawn_at_first = 12;

/// Which series a page holds: those that `first` names, and then the busiest.
struct SeriesChoice {
    /// Each is a link's name or number, a node at either end, a flow's number, or a Series::name.
    std::vector<std::string> first;
    std::size_t most = 4 * series_drawn_at_first;
};

/// The samples of one link direction or flow. A figure that was not sampled is NaN.
struct Series {
    std::string name;
    std::vector<double> times_ns;
    /// For a flow: window, rate and RTT. For a link: queued bytes, their peak and throughput; the share of the time
    /// that it was paused, which is empty unless it ever was; and capacity, queueing delay and its peak, each with a
    /// single value if it never changes.
    std::vector<std::vector<double>> values;
};

struct SeriesSet {
    std::vector<Series> shown;
    std::size_t recorded = 0;     ///< How many the file has.
    bool averaged = false;        ///< Whether a point stands for several samples.
    std::set<std::string> found;  ///< Those of SeriesChoice::first that name a series of the file.
};

/// The part of a run that its series cover.
struct RecordWindow {
    double from_ns = 0;
    double to_ns = 0;
};

/// By the `record` of the folder's scenario, within the run's length. The whole run if that cannot be read.
RecordWindow read_record_window(const std::filesystem::path& folder, double simulated_ns);

/// Empty where the folder has no such file.
SeriesSet read_link_series(const std::filesystem::path& folder, RecordWindow window, const SeriesChoice& choice = {});
SeriesSet read_flow_series(const std::filesystem::path& folder, RecordWindow window, const SeriesChoice& choice = {});

}  // namespace fmsim::scenarios
