#include "scenarios/import/geography.h"

#include <algorithm>
#include <cmath>
#include <numbers>

// libm's sin and asin differ between machines in the last bit, which could move a delay by a picosecond. The series
// here use only operations that IEEE 754 defines exactly.
namespace fmsim::scenarios {
namespace {

constexpr double earth_radius_meters = 6'371'000;
constexpr int series_terms = 12;

double sine_of_degrees(double degrees) {
    degrees -= 360 * std::floor((degrees + 90) / 360);
    if (degrees > 90) degrees = 180 - degrees;
    const double x = degrees * (std::numbers::pi / 180);
    double sum = 1;
    for (int k = series_terms; k > 0; --k) sum = 1 - sum * x * x / (2 * k * (2 * k + 1));
    return x * sum;
}

/// The angle of the point (x, y) on the unit circle's first quadrant.
double angle_of(double x, double y) {
    // The tangent of half the angle, then of an eighth, for which the arctangent's series is short.
    double tangent = y / (1 + x);
    for (int halving = 0; halving < 2; ++halving) tangent /= 1 + std::sqrt(1 + tangent * tangent);
    double sum = 0;
    for (int k = series_terms; k >= 0; --k) sum = 1.0 / (2 * k + 1) - sum * tangent * tangent;
    return 8 * tangent * sum;
}

}  // namespace

std::optional<Place> place_at(double latitude, double longitude) {
    if (std::abs(latitude) > 90 || std::abs(longitude) > 360) return std::nullopt;
    return Place{latitude, longitude};
}

sim::Time fibre_delay(double meters) {
    // Light in fibre travels at about two thirds of its speed in a vacuum.
    constexpr double picoseconds_per_meter = 5000;
    return sim::Time(std::llround(meters * picoseconds_per_meter));
}

double distance_meters(Place a, Place b) {
    const double north = sine_of_degrees(std::abs(a.latitude_degrees - b.latitude_degrees) / 2);
    const double east = sine_of_degrees(std::abs(a.longitude_degrees - b.longitude_degrees) / 2);
    const double cosines = sine_of_degrees(90 - a.latitude_degrees) * sine_of_degrees(90 - b.latitude_degrees);
    const double haversine = std::clamp(north * north + cosines * east * east, 0.0, 1.0);
    return 2 * earth_radius_meters * angle_of(std::sqrt(1 - haversine), std::sqrt(haversine));
}

}  // namespace fmsim::scenarios
