#pragma once

#include <fmsim/sim/time.h>

#include <cstdint>
#include <span>
#include <vector>

namespace fmsim::sim {

/// Two processes that may send to each other, never sooner than `delay`.
struct Channel {
    std::uint32_t a;
    std::uint32_t b;
    Time delay;
    double traffic = 0;  ///< The events expected to cross it, both ways together.
};

/// The lookahead beyond which more gains little, where `ranks` together run `events` in `span` of simulated time.
Time ample_lookahead(double events, Time span, int ranks);

/// Gives each process a rank, seeking lookahead first and then balance of `load`, the events expected at each process.
/// Processes joined by zero delay stay together, and a rank may get nothing.
std::vector<std::int32_t> partition(std::span<const double> load, std::span<const Channel> channels, int ranks,
                                    Time ample = never);

/// New owners, whose load follows `speeds` to about 1% where the processes allow, by few moves and with little traffic
/// between ranks. `load` and the channels' traffic are as lately measured. A rank of speed 0 gets nothing.
///
/// The lookahead gets shorter only where the balance is worth it, and processes joined by zero delay stay together.
/// An idle process stays where it is, unless it is a leaf of one that moves or too near to it for the lookahead.
/// Returns `owners` if nothing is to be gained.
std::vector<std::int32_t> repartition(std::span<const double> load, std::span<const Channel> channels,
                                      std::span<const std::int32_t> owners, std::span<const double> speeds,
                                      Time ample = never);

}  // namespace fmsim::sim
