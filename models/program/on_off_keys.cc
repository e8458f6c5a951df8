#include "models/program/on_off_keys.h"

#include <fmsim/models/wire_time.h>

#include <algorithm>
#include <cmath>

namespace fmsim::models {
namespace {

void require_within_limit(double periods) {
    if (periods > 1e7) throw std::invalid_argument("is on more often than the limit of 10,000,000 times");
}

}  // namespace

std::vector<Key> OnOffKeys::keys() {
    std::vector<Key> keys{Key::optional("on_time", Unit::time, 1), Key::optional("off_time", Unit::time)};
    std::ranges::move(TimeDistribution::keys(), std::back_inserter(keys));
    return keys;
}

std::optional<OnOffKeys> OnOffKeys::of(const Settings& settings) {
    if (std::ranges::none_of(keys(), [&](const Key& key) { return settings.has(key.name); })) return std::nullopt;
    if (!settings.has("on_time") || !settings.has("off_time"))
        throw std::invalid_argument("needs both of the keys \"on_time\" and \"off_time\"");
    return OnOffKeys(settings);
}

double OnOffKeys::mean_count(Time span) const {
    const double periods = std::ceil(in_seconds(span) / (in_seconds(on_) + in_seconds(off_)));
    require_within_limit(periods);
    return periods;
}

OnPeriods::OnPeriods(const OnOffKeys& keys, Plan& plan, Time span, const Identity& ends)
    : keys_(keys),
      next_(plan.start()),
      stop_(plan.start() + span),
      random_(plan.identity(Identity(ends).add(keys.on_.count()).add(keys.off_.count())).stream(plan.seed())) {}

std::optional<OnPeriod> OnPeriods::next() {
    if (next_ >= stop_) return std::nullopt;
    require_within_limit(static_cast<double>(++count_));
    const OnPeriod period{next_, std::clamp(keys_.distribution_.draw(keys_.on_, random_), Time{1}, stop_ - next_)};
    next_ += period.length;
    next_ += std::min(keys_.distribution_.draw(keys_.off_, random_), stop_ - next_);
    return period;
}

}  // namespace fmsim::models
