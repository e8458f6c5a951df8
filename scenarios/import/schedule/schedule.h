// Reads GOAL, AICB and Chakra files, and refuses with an InputError those that are damaged or certain to hang.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/program/schedule/description.h"

namespace fmsim::scenarios {

inline constexpr std::uint32_t max_schedule_ranks = 1'000'000;
inline constexpr std::uint32_t max_schedule_operations = 20'000'000;
inline constexpr std::uint32_t max_schedule_dependencies = 100'000'000;
/// Of all of a Chakra trace's files together, as stored and again when unpacked.
inline constexpr std::uint64_t max_trace_bytes = std::uint64_t{4} << 30;

struct ScheduleFile {
    std::string path;
    std::string_view bytes;  ///< They may be gzipped.
};

/// The scenario's keys of the same names. One that the format has no use for is refused with a models::KeyError.
struct ScheduleOptions {
    double compute_scale = 1;
    std::optional<std::uint64_t> eager_limit = {};
    std::optional<ScheduleFile> groups = {};
    std::optional<double> flops = {};
    std::optional<models::BitRate> memory_bandwidth = {};
    std::vector<std::uint32_t> dimensions = {};
};

/// GOAL, as text or binary, or AICB. The content tells which.
models::ImportedSchedule import_schedule(const ScheduleFile& file, const ScheduleOptions& options,
                                         std::vector<std::string>& warnings);

/// From one file for each rank.
models::ImportedSchedule import_chakra(std::span<const ScheduleFile> files, const ScheduleOptions& options,
                                       std::vector<std::string>& warnings);

}  // namespace fmsim::scenarios
