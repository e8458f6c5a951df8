#include "scenarios/report/series.h"

#include <algorithm>
#include <cmath>

#include "scenarios/report/flow_figures.h"
#include "scenarios/report/table_reader.h"
#include "scenarios/results/file_names.h"
#include "scenarios/text/name_index.h"

namespace fmsim::scenarios {
namespace {

constexpr std::size_t most_series = 12;
constexpr std::size_t most_points = 1000;

struct Bucket {
    double sum = 0;
    double peak = 0;
    std::size_t samples = 0;

    void add(double value) {
        if (std::isnan(value)) return;
        sum += value;
        peak = std::max(peak, value);
        ++samples;
    }
    double mean() const { return samples ? sum / static_cast<double>(samples) : no_figure; }
};

/// Sums the samples of the first few series into equal spans of time.
class Thinner {
public:
    using Point = std::array<Bucket, 4>;  ///< The time, then the values.

    explicit Thinner(double simulated_ns) : simulated_ns_(std::max(1.0, simulated_ns)) {}

    /// Adds a row whose first column is the time, and whose next `values` columns are the values.
    template <typename Name>
    void add(const TableReader& row, std::size_t values, std::string_view key, Name name) {
        const auto [index, added] = keys_.add(key);
        set_.recorded += added;
        if (index >= most_series) return;
        if (added) {
            set_.shown.push_back({name()});
            points_.emplace_back(most_points + 1);
        }
        const double time_ns = row.number(0);
        if (std::isnan(time_ns)) throw InputError(row.where(), "the sample has no time");
        const double place = std::clamp(std::round(time_ns / simulated_ns_ * most_points), 0.0, double{most_points});
        Point& point = points_[index][static_cast<std::size_t>(place)];
        point[0].add(time_ns);
        for (std::size_t column = 1; column <= values; ++column) point[column].add(row.number(column));
    }

    /// `values_of` gives a point's three values.
    template <typename Values>
    SeriesSet finish(Values values_of) {
        for (std::size_t index = 0; index < points_.size(); ++index) {
            Series& series = set_.shown[index];
            for (const Point& point : points_[index]) {
                if (point[0].samples == 0) continue;
                set_.averaged |= point[0].samples > 1;
                series.times_ns.push_back(point[0].mean());
                const std::array<double, 3> values = values_of(point);
                for (std::size_t i = 0; i < values.size(); ++i) series.values[i].push_back(values[i]);
            }
        }
        return std::move(set_);
    }

private:
    double simulated_ns_;
    NameIndex keys_;
    SeriesSet set_;
    std::vector<std::vector<Point>> points_;
};

}  // namespace

SeriesSet read_link_series(const std::filesystem::path& folder, double simulated_ns) {
    if (!exists(folder / file_names::link_series)) return {};
    enum { from = 3, to, link };
    TableReader rows(folder / file_names::link_series,
                     {"time_ns", "queue_bytes", "throughput_bps", "from", "to", "link"});
    Thinner thinner(simulated_ns);
    NameIndex names;
    const auto name = [&] {
        const std::string ends = std::string(rows.text(from)).append(" → ").append(rows.text(to));
        return names.add(ends).second ? ends : ends + " (link " + std::string(rows.text(link)) + ")";
    };
    for (std::string key; rows.next_row();) {
        thinner.add(rows, 2, key.assign(rows.text(link)).append(1, '\n').append(rows.text(from)), name);
    }
    return thinner.finish([](const Thinner::Point& point) {
        return std::array{point[1].mean(), point[1].peak, point[2].mean()};
    });
}

SeriesSet read_flow_series(const std::filesystem::path& folder, double simulated_ns) {
    if (!exists(folder / file_names::flow_series)) return {};
    enum { flow = 4 };
    TableReader rows(folder / file_names::flow_series, {"time_ns", "window_bytes", "rate_bps", "rtt_ns", "flow"});
    Thinner thinner(simulated_ns);
    while (rows.next_row())
        thinner.add(rows, 3, rows.text(flow), [&] { return std::string("flow ").append(rows.text(flow)); });
    return thinner.finish([](const Thinner::Point& point) {
        return std::array{point[1].mean(), point[2].mean(), point[3].mean()};
    });
}

}  // namespace fmsim::scenarios
