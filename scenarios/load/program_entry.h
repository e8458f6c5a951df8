// Traffic entries that a program carries out.
#pragma once

#include <fmsim/models/program.h>

#include "scenarios/load/entry.h"

namespace fmsim::scenarios {

/// What an entry of this program may have for it, beside the keys that the program declares.
std::vector<DeclaredKey> loaders_keys_for(const models::ProgramType& program);
/// `entry` must outlive the result.
FlowPlan plan_program(Entry& entry, const models::ProgramType& program);

/// Whether a key of Unit::sizes is meant as a size, and not as a file.
bool names_a_size(std::string_view text);
/// The keys beside such a key.
CdfOptions read_cdf_options(Node& keys);

}  // namespace fmsim::scenarios
