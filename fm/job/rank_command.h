#pragma once

#include "fm/job/environment.h"
#include "fm/tcp/address.h"

namespace fmsim::fm {

struct RankCommand {
    int rank = 0;
    std::vector<std::string> words;
    Environment environment;  ///< Added to what the process would have anyway.
};

/// What ranks on other machines need to find rank 0.
struct Invitation {
    std::string key;
    tcp::Addresses addresses;
    /// Whether the user chose the address, which then comes before the one from which ssh calls.
    bool chosen = false;
    /// Where rank 0 calls the ranks that do not reach it.
    std::map<int, tcp::Addresses> call_backs;
};

/// What is known of whether ranks use the folder that they start in.
enum class FolderNeed {
    rare,     ///< They are copies of rank 0, which reads and writes for them.
    unknown,  ///< They are any programs.
};

}  // namespace fmsim::fm
