#include <dlfcn.h>
#include <fmsim/models/registry.h>
#include <fmt/format.h>

#include <filesystem>

namespace fmsim::models {

void load_plugin(Registry& registry, const std::string& path) {
    // Given a bare name, dlopen would search the system's folders and not the current one.
    void* library = ::dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library) throw std::runtime_error(fmt::format("cannot load the plugin {}: {}", path, ::dlerror()));
    void* entry = ::dlsym(library, "fmsim_plugin_2");
    if (!entry && ::dlsym(library, "fmsim_plugin_1"))
        throw std::runtime_error(
            fmt::format("{} was built for an earlier fmsim; build it again with these headers", path));
    if (!entry)
        throw std::runtime_error(fmt::format("{} is not an fmsim plugin: it has no FMSIM_PLUGIN function", path));
    try {
        reinterpret_cast<void (*)(Registry&)>(entry)(registry);
    } catch (const std::invalid_argument& error) {
        throw std::runtime_error(fmt::format("cannot load the plugin {}: {}", path, error.what()));
    }
}

}  // namespace fmsim::models
