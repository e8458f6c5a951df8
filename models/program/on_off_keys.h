#pragma once

#include <fmsim/models/plan.h>

#include <optional>

#include "models/program/time_distribution.h"

namespace fmsim::models {

struct OnPeriod {
    Time start;
    Time length;  ///< Above 0.
};

/// The keys `on_time` and `off_time`, with their distribution.
class OnOffKeys {
public:
    static std::vector<Key> keys();
    /// None where the entry has none of the keys.
    static std::optional<OnOffKeys> of(const Settings& settings);

    /// Refuses a source that is past the limit.
    double mean_count(Time span) const;

private:
    friend class OnPeriods;
    explicit OnOffKeys(const Settings& settings)
        : on_(settings.time("on_time")), off_(settings.time("off_time")), distribution_(settings) {}

    Time on_, off_;
    TimeDistribution distribution_;
};

/// A source's on periods, in order. The first begins at the entry's start, and none lasts past its `span`.
class OnPeriods {
public:
    OnPeriods(const OnOffKeys& keys, Plan& plan, Time span, const Identity& ends);

    /// None after the last. Heavy tails can pass the limit though their mean does not, so this refuses too.
    std::optional<OnPeriod> next();

private:
    OnOffKeys keys_;
    Time next_, stop_;
    sim::Random random_;
    std::uint64_t count_ = 0;
};

}  // namespace fmsim::models
