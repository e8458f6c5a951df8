#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "fm/descriptor.h"
#include "sim/team.h"

namespace fmsim::scenarios {

/// Bytes that are put aside to be read later. They stay in memory while they are few, and otherwise go to a file
/// without a name, so nothing is left however the process ends. Throws std::system_error.
class Scratch {
public:
    struct Extent {
        std::uint64_t at = 0;
        std::uint64_t bytes = 0;
    };

    /// Without a `folder`, the file is in the system's folder for temporary files. Where none can be made, all stays
    /// in memory.
    explicit Scratch(std::filesystem::path folder = {}) : folder_(std::move(folder)) {}

    Extent append(std::span<const std::byte> bytes);
    /// Of all or part of what one call of append was given.
    void read(std::uint64_t at, std::span<std::byte> into) const;
    sim::Bytes read(Extent extent) const;

private:
    void write_out();

    std::filesystem::path folder_;
    fm::Descriptor file_;
    std::uint64_t in_file_ = 0;
    sim::Bytes latest_;
};

}  // namespace fmsim::scenarios
