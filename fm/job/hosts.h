#pragma once

#include <string>
#include <vector>

namespace fmsim::fm {

/// HOST of USER@HOST.
std::string without_user(const std::string& host);

/// It is a bad_setup if there cannot be a job of this size.
void check_rank_count(int ranks);

/// The host of each rank of a JobPlan, empty for this machine.
std::vector<std::string> place_ranks(int ranks, const std::vector<std::string>& hosts);

}  // namespace fmsim::fm
