// What happens when the library is loaded, before the program's main.
#include <cxxabi.h>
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

/// The handles of the libraries that have static objects, in the order of their construction.
std::vector<void*>& libraries() {
    static constinit std::vector<void*>* never_destroyed = nullptr;
    if (!never_destroyed) never_destroyed = new std::vector<void*>;
    return *never_destroyed;
}

/// ns-3 keeps some trace files in static objects, which would be closed only after this library's turn at exit.
void destroy_static_objects() {
    for (std::size_t index = libraries().size(); index-- > 0;)
        if (void* library = libraries()[index]; own_image_at(library) || !stock_module_of(library).empty())
            abi::__cxa_finalize(library);
}

/// The adapter replaces some of ns-3's functions and knows its classes' layouts, so it fits one build only.
[[gnu::constructor]] void take_over() {
    start_holding();
    has_several_ranks = is_holding() && fm::number_variable(fm::ranks_variable) > 1;
    if (!is_holding()) return;
    find_images();
    before_commit_at_exit(&destroy_static_objects);
    if (!has_several_ranks) return;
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

FMSIM_REPLACE(__cxa_atexit, int, void (*destroy)(void*), void* object, void* library) {
    // Other threads may get here once main has begun, and by then the libraries have made their static objects.
    if (!frame_above_main() && library && std::ranges::count(libraries(), library) == 0) libraries().push_back(library);
    return FMSIM_ORIGINAL(__cxa_atexit)(destroy, object, library);
}

bool runs_in_parallel() { return has_several_ranks; }

}  // namespace fmsim::sim::adapters
