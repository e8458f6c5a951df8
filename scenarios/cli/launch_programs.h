// What follows the -- of `fmsim launch`.
#pragma once

#include <string>
#include <vector>

namespace fmsim::scenarios::cli {

struct Program {
    std::vector<std::string> words;
    int ranks = 0;  ///< 0 where not given.
    bool ns3 = false;
};

/// Lone colons part the programs, and each may begin with -n N and --ns3. Throws InputError.
std::vector<Program> programs_in(const std::vector<std::string>& words);

/// Gives every program its ranks. `asked` is the launch's own -n, and `of_hosts` what its hosts hold; each is 0 where
/// not given. Throws InputError where the numbers clash.
void share_ranks(std::vector<Program>& programs, int asked, int of_hosts);

}  // namespace fmsim::scenarios::cli
