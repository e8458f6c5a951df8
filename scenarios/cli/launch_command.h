#pragma once

#include <fmsim/sim/protocol.h>

#include <string>
#include <vector>

#include "scenarios/cli/job_arguments.h"

namespace fmsim::scenarios::cli {

struct LaunchArguments {
    JobArguments job;
    /// Command lines, with a lone colon between them.
    std::vector<std::string> words;
    sim::Protocol sync = sim::Protocol::automatic;
    bool ns3 = false;
    bool ns2 = false;
    bool ns2_streams = false;
    bool verify = false;
    bool stats = false;
};

int launch_command(const LaunchArguments& arguments);

}  // namespace fmsim::scenarios::cli
