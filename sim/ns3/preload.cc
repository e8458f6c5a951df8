// What happens when the library is loaded, before the program's main.
#include <fmt/format.h>
#include <link.h>
#include <ns3/global-value.h>
#include <ns3/string.h>
#include <ns3/version-defines.h>
#include <ns3/version.h>

#include <string_view>

#include "sim/ns3/simulator.h"

namespace fmsim::sim::adapter {
namespace {

int loaded_ns3_cores() {
    int cores = 0;
    const auto count = [](dl_phdr_info* library, std::size_t /*size*/, void* total) {
        const std::string_view path = library->dlpi_name;
        const auto name = path.substr(path.rfind('/') + 1);
        if (name.starts_with("libns3") && name.find("-core") != std::string_view::npos) ++*static_cast<int*>(total);
        return 0;
    };
    dl_iterate_phdr(count, &cores);
    return cores;
}

/// The adapter replaces some of ns-3's functions and knows its classes' layouts, so it fits one release only.
[[gnu::constructor]] void take_over() {
    if (loaded_ns3_cores() > 1 || ns3::Version::Minor() != NS3_VERSION_MINOR) {
        fmt::print(stderr,
                   "fmsim: the ns-3 adapter was built for the shared libraries of ns-3.{}, and this program uses "
                   "another build of ns-3\n",
                   NS3_VERSION_MINOR);
        std::_Exit(2);
    }
    ns3::GlobalValue::Bind("SimulatorImplementationType", ns3::StringValue(Simulator::GetTypeId().GetName()));
}

}  // namespace
}  // namespace fmsim::sim::adapter
