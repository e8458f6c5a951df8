// The readers of the formats that have one file.
#pragma once

#include "scenarios/import/schedule/builder.h"

namespace fmsim::scenarios {

void read_goal_text(const ScheduleFile& file, ScheduleBuilder& builder);

bool is_goal_binary(std::string_view bytes);
void read_goal_binary(const ScheduleFile& file, ScheduleBuilder& builder);

/// Whether the text begins with one of the policies of SimAI and ASTRA-sim's text workloads.
bool is_aicb(std::string_view text);
void read_aicb(const ScheduleFile& file, ScheduleBuilder& builder);

}  // namespace fmsim::scenarios
