// Some of ns-3's helpers collect figures during the run, and write them as main disposes of the helper.
#include <ns3/gnuplot-aggregator.h>

#include <map>
#include <set>

#include "sim/adapters/bytes.h"
#include "sim/adapters/ns3/virtual_calls.h"
#include "sim/adapters/rank.h"

namespace fmsim::sim::adapters {
namespace {

/// By data set: the points that this rank's nodes have added to a plot.
using Points = std::map<std::string, std::string>;

std::map<const void*, Points>& plots() {
    static auto* const never_destroyed = new std::map<const void*, Points>;
    return *never_destroyed;
}

bool main_runs_after_nodes() { return runs_program() && Rank::has_joined() && writer().voice == Voice::alike; }

void merge_points(ns3::GnuplotAggregator& plot, const Points& own) {
    const Unheld unheld;
    std::string text;
    for (const auto& [name, points] : own) {
        put_part(text, name);
        put_part(text, points);
    }
    std::set<std::string> filled;
    for (const std::string& other : Rank::get().meet("draws a plot", text)) {
        for (Reader sets(other); !sets.empty();) {
            const std::string name(sets.take_part());
            if (!filled.insert(name).second) fall_back("nodes on several ranks add points to one curve of a plot");
            for (Reader points(sets.take_part()); !points.empty() && !own.contains(name);) {
                const auto [x, y] = points.take<std::array<double, 2>>();
                plot.m_2dDatasetMap[name].Add(x, y);
            }
        }
    }
}

}  // namespace

// RadioBearerStatsCalculator::DoDispose. All of LTE is on one rank, and the others have nothing to write.
FMSIM_REPLACE_VIRTUAL(_ZN3ns326RadioBearerStatsCalculator9DoDisposeEv, void, void* self) {
    const Writer before = writer();
    if (main_runs_after_nodes()) set_writer({Voice::own, before.order});
    FMSIM_ORIGINAL(_ZN3ns326RadioBearerStatsCalculator9DoDisposeEv)(self);
    set_writer(before);
}

// GnuplotAggregator::Write2d
FMSIM_REPLACE(_ZN3ns317GnuplotAggregator7Write2dENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEdd, void,
              ns3::GnuplotAggregator* self, const std::string& name, double x, double y) {
    if (writer().voice == Voice::own && self->m_enabled) plots()[self][name] += bytes_of(std::array{x, y});
    FMSIM_ORIGINAL(_ZN3ns317GnuplotAggregator7Write2dENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEdd)
    (self, name, x, y);
}

// GnuplotAggregator's destructor, as `delete` calls it.
FMSIM_REPLACE_VIRTUAL(_ZN3ns317GnuplotAggregatorD0Ev, void, ns3::GnuplotAggregator* self) {
    if (main_runs_after_nodes()) merge_points(*self, plots()[self]);
    plots().erase(self);
    FMSIM_ORIGINAL(_ZN3ns317GnuplotAggregatorD0Ev)(self);
}

}  // namespace fmsim::sim::adapters
