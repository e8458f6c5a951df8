#pragma once

#include "models/program/schedule/description.h"
#include "scenarios/load/entry.h"

namespace fmsim::scenarios {

/// The value of a key of Unit::schedule: what `path` names, read as the entry's keys of declared::schedule say.
std::shared_ptr<const models::ImportedSchedule> read_schedule(Node& path, Entry& entry);

}  // namespace fmsim::scenarios
