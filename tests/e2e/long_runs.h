// Runs that last long enough to be stopped, killed or disturbed.
#pragma once

#include <csignal>

#include "tests/e2e/sandbox.h"
#include "tests/support/catch.h"

namespace fmsim::test {

inline const std::string checkpoint = "out/checkpoint.fmsim";
inline const Words often = {"--checkpoint-every", "1ms"};
inline const Words endless_run = {"run",   scenario("lossy-wan"), "--set", "duration=10000min",
                                  "--set", "record=null",         "--out", "out"};

/// Long enough for several checkpoints, with small recordings.
inline Words long_run(const std::string& name = "lossy-wan") {
    if (name == "lossy-wan") {
        return {"run",   scenario(name),           "--set", "duration=200s",         "--set", "record.interval=100ms",
                "--set", "record.pcap=[[r5, r1]]", "--set", "traffic.web.stop=200s", "--set", "traffic.web.count=5000"};
    }
    return {"run",   scenario(name),          "--set", "traffic.ring.repeat=600",
            "--set", "record.interval=200us", "--set", "record.pcap=[]"};
}

/// Runs on one rank into out/, and leaves a checkpoint there.
inline void stop_midway(const Sandbox& box, const Words& run) {
    Process process = box.start_fmsim(run + often + Words{"-n", "1", "--out", "out"});
    REQUIRE(process.runs_until([&] { return box.has(checkpoint); }));
    ::kill(process.pid(), SIGTERM);
    REQUIRE(process.wait().status == 75);
}

}  // namespace fmsim::test
