// Delays from places, with the same bits on every machine.
#pragma once

#include <fmsim/sim/time.h>

#include <optional>

namespace fmsim::scenarios {

struct Place {
    double latitude_degrees;   ///< From -90 to 90.
    double longitude_degrees;  ///< From -360 to 360.
};

/// Nothing where the numbers cannot be degrees.
std::optional<Place> place_at(double latitude, double longitude);

/// Along the great circle on a sphere of 6371 km radius.
double distance_meters(Place a, Place b);

/// For at most 1e14 m.
sim::Time fibre_delay(double meters);

}  // namespace fmsim::scenarios
