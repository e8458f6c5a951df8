// What happens when the library is loaded, before the program's main.
#include <ns3/global-value.h>
#include <ns3/string.h>

#include "fm/job/environment.h"
#include "sim/adapters/ns3/allocations.h"
#include "sim/adapters/ns3/images.h"
#include "sim/adapters/ns3/shared_state.h"
#include "sim/adapters/ns3/simulator.h"
#include "sim/adapters/ns3/virtual_calls.h"

namespace fmsim::sim::adapters {
namespace {

constinit bool has_several_ranks = false;

/// The adapter replaces some of ns-3's functions and knows its classes' layouts, so it fits one build only.
[[gnu::constructor]] void take_over() {
    start_holding();
    has_several_ranks = is_holding() && fm::number_variable(fm::ranks_variable) > 1;
    if (!has_several_ranks) return;
    find_images();
    if (ns3_builds() > 1)
        fall_back("the program links another build of ns-3 than the adapter, which is for " FMSIM_NS3_CORE);
    const char* const setting = "SimulatorImplementationType";
    ns3::StringValue chosen;
    ns3::GlobalValue::GetValueByName(setting, chosen);
    if (chosen.Get() != "ns3::DefaultSimulatorImpl") fall_back("NS_GLOBAL_VALUE chooses " + chosen.Get());
    ns3::GlobalValue::Bind(setting, ns3::StringValue(Simulator::GetTypeId().GetName()));
    replace_virtual_functions();
    watch_allocations();
}

}  // namespace

bool runs_in_parallel() { return has_several_ranks; }

}  // namespace fmsim::sim::adapters
