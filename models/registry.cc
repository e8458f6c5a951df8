#include <dlfcn.h>
#include <fmsim/models/registry.h>
#include <fmt/format.h>

#include <filesystem>

#include "models/congestion/cubic.h"
#include "models/congestion/dcqcn.h"
#include "models/congestion/dctcp.h"
#include "models/congestion/hpcc.h"
#include "models/congestion/no_control.h"
#include "models/congestion/reno.h"
#include "models/queues/droptail.h"
#include "models/queues/fq_codel.h"
#include "models/queues/red.h"
#include "models/routing/choosers.h"

namespace fmsim::models {

Registry built_in_models() {
    Registry registry;
    registry.add<NewReno>();
    registry.add<Cubic>();
    registry.add<Dctcp>();
    registry.add<Dcqcn>();
    registry.add<Hpcc>();
    registry.add<NoControl>();
    registry.add<Droptail>();
    registry.add<Red>();
    registry.add<Codel>();
    registry.add<FqCodel>();
    registry.add<Ecmp>();
    registry.add<Spray>();
    registry.add<SinglePath>();
    return registry;
}

void load_plugin(Registry& registry, const std::string& path) {
    // Given a bare name, dlopen would search the system's folders and not the current one.
    void* library = ::dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library) throw std::runtime_error(fmt::format("cannot load the plugin {}: {}", path, ::dlerror()));
    void* entry = ::dlsym(library, "fmsim_plugin_1");
    if (!entry)
        throw std::runtime_error(fmt::format("{} is not an fmsim plugin: it has no FMSIM_PLUGIN function", path));
    try {
        reinterpret_cast<void (*)(Registry&)>(entry)(registry);
    } catch (const std::invalid_argument& error) {
        throw std::runtime_error(fmt::format("cannot load the plugin {}: {}", path, error.what()));
    }
}

}  // namespace fmsim::models
