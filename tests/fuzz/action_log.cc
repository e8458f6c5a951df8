// A log of a driver's actions is either refused, or gives a spec whose actions are in order and name what exists.
#include <algorithm>
#include <cstdint>

#include "scenarios/load/scenario.h"
#include "scenarios/text/input_error.h"
#include "tests/fuzz/require.h"

using namespace fmsim;
using namespace fmsim::scenarios;
using test::require;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const models::Registry registry = models::built_in_models();
    const std::string text =
        "duration: 1s\ntopology: {hosts: [a, b], switches: [r], links: [{between: [a, r]}, {between: [r, b]}]}\n"
        "traffic: [{kind: tcp, from: a, to: b}]\ndriver: inputs/log\n";
    models::NetworkSpec spec;
    try {
        spec = load_scenario({text, {{"log", std::string(data, data + size)}}}, registry).spec;
    } catch (const InputError&) {
        return 0;
    }
    const models::DriveSpec& drive = spec.drive;
    require(std::ranges::is_sorted(drive.changes, {}, &models::LinkChange::at) &&
            std::ranges::is_sorted(drive.additions, {}, &models::Addition::at) &&
            std::ranges::is_sorted(drive.holds, {}, &models::HoldChange::at));
    for (const models::LinkChange& change : drive.changes) require(change.link < spec.links.size());
    for (const models::HoldChange& change : drive.holds) require(change.flow < spec.flows.size());
    for (const models::FlowSpec& flow : spec.flows)
        require(flow.from != flow.to && flow.transport < spec.transports.size());
    require(spec.flows.size() ==
            (drive.additions.empty() ? 1 + drive.tags.size() : drive.additions.back().extent.flows));
    return 0;
}
