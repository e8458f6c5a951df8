// What lets a host that counts seconds in a double share a federation that keeps step in picoseconds.
#pragma once

#include <fmsim/sim/time.h>

namespace fmsim::sim {

/// As from_seconds, for any finite time that is not negative; it gives at most max_time.
Time nearest_time(double seconds);

/// A double that does not round to an earlier picosecond. Late in a run, the nearest one may.
double seconds_not_before(Time time);

/// How far a host's `now + delay` may fall short of the same sum in picoseconds, as each term was rounded both ways.
Time rounding_error(double seconds);

/// The part of a lookahead that synchronisation leaves unused, so that a time which falls short by rounding is still
/// ahead of every grant. Only of a very short lookahead is it less than the greatest rounding error.
Time rounding_margin(Time lookahead);

}  // namespace fmsim::sim
