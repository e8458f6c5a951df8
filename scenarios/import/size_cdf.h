// Flow sizes from a measured distribution.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fmsim::scenarios {

/// Linear between its points. The first point's probability is that of its size. A discrete one rises in steps.
struct SizeCdf {
    struct Point {
        double bytes;
        double probability;
    };

    std::vector<Point> points;  ///< Neither member ever decreases, and the last probability is 1.
    double mean_bytes = 0;      ///< Positive.

    /// The size at the cumulative probability `uniform`, from [0, 1): rounded, and at least one byte.
    std::uint64_t sample(double uniform) const;
};

/// The keys beside `sizes`. What they leave open, the file must settle.
struct CdfOptions {
    std::uint64_t size_unit = 0;   ///< The bytes that a size without a unit counts.
    std::optional<bool> discrete;  ///< Whether only the listed sizes occur.
    auto operator<=>(const CdfOptions&) const = default;
};

/// Reads `text`, the content of `file`. Throws InputError.
SizeCdf import_size_cdf(const std::string& file, std::string_view text, const CdfOptions& options = {});

}  // namespace fmsim::scenarios
