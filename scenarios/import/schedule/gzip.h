#pragma once

#include "scenarios/import/schedule/schedule.h"

namespace fmsim::scenarios {

/// The file's bytes, or what they unpack to, which `storage` then holds. That may be at most max_input_bytes.
std::string_view unpacked(const ScheduleFile& file, std::string& storage);

}  // namespace fmsim::scenarios
