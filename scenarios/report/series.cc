#include "scenarios/report/series.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

#include "scenarios/load/values.h"
#include "scenarios/load/yaml.h"
#include "scenarios/report/flow_figures.h"
#include "scenarios/report/stored_keys.h"
#include "scenarios/report/table_reader.h"
#include "scenarios/results/file_names.h"
#include "scenarios/text/name_index.h"

namespace fmsim::scenarios {
namespace {

constexpr std::size_t most_points = 1000;

/// What one row says, apart from its time.
using Figures = std::array<double, 5>;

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

/// The samples in a thousandth of the window.
struct Point {
    Bucket time_ns;
    std::array<Bucket, Figures{}.size()> figures;
};

/// Most links have one capacity, and many never queue.
void shorten(std::vector<double>& values) {
    if (std::ranges::all_of(values, [](double value) { return std::isnan(value); })) return values.clear();
    if (std::ranges::count(values, values.front()) == std::ssize(values)) values.resize(1);
}

class LinkRows {
public:
    /// The figures by which a link can be among the busiest.
    static constexpr std::array<std::size_t, 3> ranked{0, 1, 2};

    explicit LinkRows(const std::filesystem::path& file)
        : table(file, {"time_ns", "queue_bytes", "throughput_bps", "from", "to", "link"}),
          paused_(table.add_column("paused_ns")),
          capacity_(table.add_column("capacity_bps")),
          delay_(table.add_column("queueing_delay_ns")) {}

    std::string_view key() { return key_.assign(table.text(link)).append(1, '\n').append(table.text(from)); }

    /// Once for each series: its name, and then what else a user may call it.
    std::vector<std::string> names() {
        const std::string label(table.text(link));
        std::string name = fmt::format("{} → {}", table.text(from), table.text(to));
        if (label.find_first_not_of("0123456789") != label.npos) {
            name = fmt::format("{}: {}", label, name);
        } else if (!ends_.add(name).second) {
            name += fmt::format(" (link {})", label);
        }
        return {name, label, std::string(table.text(from)), std::string(table.text(to))};
    }

    Figures figures(std::size_t series, double time_ns) {
        return {table.number(queue), table.number(throughput), paused_share(series, time_ns),
                capacity_ ? table.number(*capacity_) : no_figure, delay_ ? table.number(*delay_) : no_figure};
    }

    static std::array<double, 7> values_of(const Point& point) {
        const auto& [queued, sent, paused, capacity, delay] = point.figures;
        return {queued.mean(),
                queued.peak,
                sent.mean(),
                paused.mean(),
                capacity.mean(),
                delay.mean(),
                delay.samples ? delay.peak : no_figure};
    }

    static void abridge(std::vector<std::vector<double>>& values) {
        constexpr std::size_t paused = 3;
        if (std::ranges::none_of(values[paused], [](double share) { return share > 0; })) values[paused].clear();
        std::ranges::for_each(std::span(values).subspan(paused + 1), shorten);
    }

    TableReader table;

private:
    enum { queue = 1, throughput, from, to, link };

    struct Total {
        double time_ns = no_figure;
        double paused_ns = 0;
    };

    /// Since the sample before, so the first has none unless it is 0.
    double paused_share(std::size_t series, double time_ns) {
        if (!paused_) return no_figure;
        if (series == totals_.size()) totals_.emplace_back();
        const Total now{time_ns, table.number(*paused_)};
        const Total before = std::exchange(totals_[series], now);
        return now.paused_ns == 0 ? 0 : (now.paused_ns - before.paused_ns) / (now.time_ns - before.time_ns);
    }

    std::optional<std::size_t> paused_, capacity_, delay_;
    std::string key_;
    NameIndex ends_;
    std::vector<Total> totals_;
};

class FlowRows {
public:
    static constexpr std::array<std::size_t, 1> ranked{1};

    explicit FlowRows(const std::filesystem::path& file)
        : table(file, {"time_ns", "window_bytes", "rate_bps", "rtt_ns", "flow"}) {}

    std::string_view key() const { return table.text(flow); }
    std::vector<std::string> names() const { return {fmt::format("flow {}", key()), std::string(key())}; }
    Figures figures(std::size_t, double) const { return {table.number(window), table.number(rate), table.number(rtt)}; }

    static std::array<double, 3> values_of(const Point& point) {
        return {point.figures[0].mean(), point.figures[1].mean(), point.figures[2].mean()};
    }

    static void abridge(std::vector<std::vector<double>>&) {}

    TableReader table;

private:
    enum { window = 1, rate, rtt, flow };
};

/// What one reading of a file finds of a series.
struct Tally {
    std::size_t preference;  ///< Its first position in SeriesChoice::first, or else the length of that.
    Figures sums{};
    std::string name;  ///< This and the points only if it was kept.
    std::vector<Point> points;
};

/// By the order in which the series first appear. `keeps` tells by that number whose points to keep.
template <class Rows>
std::vector<Tally> read_tallies(const std::filesystem::path& file, RecordWindow window, const SeriesChoice& choice,
                                std::set<std::string>& found, auto keeps) {
    std::vector<Tally> tallies;
    NameIndex keys;
    for (Rows rows(file); rows.table.next_row();) {
        const auto [index, added] = keys.add(rows.key());
        if (added) {
            const std::vector<std::string> names = rows.names();
            const auto preference = std::ranges::find_first_of(choice.first, names) - choice.first.begin();
            tallies.push_back({static_cast<std::size_t>(preference)});
            for (const std::string& name : names) {
                if (std::ranges::count(choice.first, name) > 0) found.insert(name);
            }
            if (keeps(index)) {
                tallies.back().name = names.front();
                tallies.back().points.resize(most_points + 1);
            }
        }
        Tally& tally = tallies[index];
        const double time_ns = rows.table.number(0);
        if (std::isnan(time_ns)) throw InputError(rows.table.where(), "the sample has no time");
        const Figures figures = rows.figures(index, time_ns);
        for (std::size_t i = 0; i < figures.size(); ++i) tally.sums[i] += std::isfinite(figures[i]) ? figures[i] : 0;
        if (tally.points.empty()) continue;
        const double place =
            std::round((time_ns - window.from_ns) / std::max(1.0, window.to_ns - window.from_ns) * most_points);
        Point& point = tally.points[static_cast<std::size_t>(std::clamp(place, 0.0, double{most_points}))];
        point.time_ns.add(time_ns);
        for (std::size_t i = 0; i < figures.size(); ++i) point.figures[i].add(figures[i]);
    }
    return tallies;
}

/// The numbers of the series to show. A series stands as high as in the best of its rankings by the `ranked` figures,
/// since the link with the longest queue need not be the one that sent most.
std::vector<std::size_t> choose(const std::vector<Tally>& tallies, std::span<const std::size_t> ranked,
                                std::size_t most) {
    std::vector<std::size_t> order(tallies.size());
    std::iota(order.begin(), order.end(), 0);
    if (tallies.size() <= series_drawn_at_first) return order;
    std::vector<std::size_t> best_place(tallies.size(), tallies.size());
    for (const std::size_t figure : ranked) {
        std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(-tallies[i].sums[figure], i); });
        for (std::size_t place = 0; place < order.size() && tallies[order[place]].sums[figure] > 0; ++place)
            best_place[order[place]] = std::min(best_place[order[place]], place);
    }
    std::ranges::sort(order, {}, [&](std::size_t i) { return std::tuple(tallies[i].preference, best_place[i], i); });
    order.resize(std::min(most, order.size()));
    return order;
}

template <class Rows>
SeriesSet read_series(const std::filesystem::path& file, RecordWindow window, const SeriesChoice& choice) {
    if (!exists(file)) return {};
    SeriesSet set;
    // Most files have so few series that one reading keeps them all.
    std::vector<Tally> tallies =
        read_tallies<Rows>(file, window, choice, set.found, [&](std::size_t i) { return i < choice.most; });
    const std::vector<std::size_t> chosen = choose(tallies, Rows::ranked, choice.most);
    set.recorded = tallies.size();
    if (chosen.size() < tallies.size()) {
        tallies = read_tallies<Rows>(file, window, choice, set.found,
                                     [&](std::size_t i) { return std::ranges::count(chosen, i) > 0; });
    }
    for (const std::size_t index : chosen) {
        Series& series = set.shown.emplace_back(Series{tallies.at(index).name});
        series.values.resize(Rows::values_of({}).size());
        for (const Point& point : tallies[index].points) {
            if (point.time_ns.samples == 0) continue;
            set.averaged |= point.time_ns.samples > 1;
            series.times_ns.push_back(point.time_ns.mean());
            const auto values = Rows::values_of(point);
            for (std::size_t i = 0; i < values.size(); ++i) series.values[i].push_back(values[i]);
        }
        Rows::abridge(series.values);
    }
    return set;
}

}  // namespace

RecordWindow read_record_window(const std::filesystem::path& folder, double simulated_ns) {
    const RecordWindow whole{0, simulated_ns};
    if (!exists(folder / file_names::link_series) && !exists(folder / file_names::flow_series)) return whole;
    const std::filesystem::path file = folder / file_names::scenario;
    try {
        Node root = parse_yaml(file.string(), stored_keys(file, {"version", "record"}));
        root.adopt_descendants();
        Node* record = root.find("record");
        const auto time_ns = [&](std::string_view key, double otherwise) {
            const Node* time = record ? record->find(key) : nullptr;
            return time ? std::min(static_cast<double>(read_time(*time).count()) / 1000, simulated_ns) : otherwise;
        };
        const RecordWindow window{time_ns("start", 0), time_ns("stop", simulated_ns)};
        return window.from_ns < window.to_ns ? window : whole;
    } catch (const InputError&) {
        return whole;
    }
}

SeriesSet read_link_series(const std::filesystem::path& folder, RecordWindow window, const SeriesChoice& choice) {
    return read_series<LinkRows>(folder / file_names::link_series, window, choice);
}

SeriesSet read_flow_series(const std::filesystem::path& folder, RecordWindow window, const SeriesChoice& choice) {
    return read_series<FlowRows>(folder / file_names::flow_series, window, choice);
}

}  // namespace fmsim::scenarios
