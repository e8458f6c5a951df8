#include "sim/adapters/ns3/images.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>
#include <ns3/object.h>

#include <algorithm>
#include <array>
#include <unordered_map>

namespace fmsim::sim::adapters {
namespace {

constexpr std::array stock_modules{"antenna",
                                   "aodv",
                                   "applications",
                                   "bridge",
                                   "brite",
                                   "buildings",
                                   "click",
                                   "config-store",
                                   "core",
                                   "csma",
                                   "dsdv",
                                   "dsr",
                                   "energy",
                                   "fd-net-device",
                                   "flow-monitor",
                                   "internet",
                                   "lr-wpan",
                                   "lte",
                                   "mesh",
                                   "mobility",
                                   "mpi",
                                   "netanim",
                                   "network",
                                   "nix-vector-routing",
                                   "olsr",
                                   "openflow",
                                   "point-to-point",
                                   "propagation",
                                   "sixlowpan",
                                   "spectrum",
                                   "stats",
                                   "tap-bridge",
                                   "topology-read",
                                   "traffic-control",
                                   "uan",
                                   "virtual-net-device",
                                   "visualizer",
                                   "wave",
                                   "wifi",
                                   "wimax",
                                   "zigbee"};

struct Segment {
    std::uintptr_t begin;
    std::uintptr_t end;
    std::string_view stock_module;
};

struct Images {
    std::vector<OwnImage> own;
    std::vector<Segment> readable;
    std::vector<std::span<void*>> relocated;
    int cores = 0;
};

/// Allocations ask before this library's static objects are made, and after they are destroyed.
constinit Images* images = nullptr;

/// From a name such as libns3-internet-apps.so.37 or libns3.43-core-default.so.
std::string_view stock_module_in(std::string_view file) {
    if (!file.starts_with("libns3")) return {};
    std::string_view name = file.substr(file.starts_with("libns3-dev-") ? file.find('-') + 5 : file.find('-') + 1);
    name = name.substr(0, name.find('.'));
    for (const std::string_view suffix : {"-default", "-debug", "-optimized", "-relwithdebinfo", "-apps", "-layout"})
        if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
    const auto* const module = std::ranges::find(stock_modules, name);
    return module == stock_modules.end() ? "" : *module;
}

bool is_of_system(std::string_view path, std::string_view file) {
    for (const char* start : {"libstdc++", "libgcc", "libc.", "libm.", "ld-", "linux-", "libfmt", "libfmsim-"})
        if (file.starts_with(start)) return true;
    return !file.starts_with("libns3") && (path.starts_with("/lib") || path.starts_with("/usr/lib"));
}

/// What the loader writes comes first in the segment: relocations, and then the addresses of functions as they are
/// used.
std::uintptr_t end_of_loader_data(const dl_phdr_info& image) {
    std::uintptr_t end = 0;
    for (const auto& header : std::span(image.dlpi_phdr, image.dlpi_phnum)) {
        const std::uintptr_t begin = image.dlpi_addr + header.p_vaddr;
        if (header.p_type == PT_GNU_RELRO) end = std::max(end, begin + header.p_memsz);
        if (header.p_type != PT_DYNAMIC) continue;
        constexpr std::size_t reserved_entries = 3;
        std::uintptr_t table = 0;
        std::size_t entries = reserved_entries;
        for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(begin); entry->d_tag != DT_NULL; ++entry) {
            if (entry->d_tag == DT_PLTGOT) table = entry->d_un.d_ptr;
            if (entry->d_tag == DT_PLTRELSZ) entries += entry->d_un.d_val / sizeof(ElfW(Rela));
        }
        end = std::max(end, table + entries * sizeof(void*));
    }
    return end;
}

int add_image(dl_phdr_info* image, std::size_t /*size*/, void* all) {
    Images& found = *static_cast<Images*>(all);
    const std::string_view path = image->dlpi_name;
    const std::string_view file = path.substr(path.rfind('/') + 1);
    const std::string_view module = stock_module_in(file);
    found.cores += module == "core";
    OwnImage own{~std::uintptr_t{0}, 0};
    for (const auto& header : std::span(image->dlpi_phdr, image->dlpi_phnum)) {
        if (header.p_type == PT_TLS && image->dlpi_tls_data)
            own.variables.emplace_back(static_cast<std::byte*>(image->dlpi_tls_data), header.p_memsz);
        if (header.p_type == PT_GNU_RELRO && !is_of_system(path, file))
            found.relocated.emplace_back(reinterpret_cast<void**>(image->dlpi_addr + header.p_vaddr),
                                         header.p_memsz / sizeof(void*));
        if (header.p_type != PT_LOAD) continue;
        const std::uintptr_t begin = image->dlpi_addr + header.p_vaddr;
        const std::uintptr_t end = begin + header.p_memsz;
        if (header.p_flags & PF_R) found.readable.push_back({begin, end, module});
        own.begin = std::min(own.begin, begin);
        own.end = std::max(own.end, end);
        if (const std::uintptr_t first = std::max(begin, end_of_loader_data(*image));
            (header.p_flags & PF_W) && first < end)
            own.variables.emplace_back(reinterpret_cast<std::byte*>(first), end - first);
    }
    if (module.empty() && !is_of_system(path, file)) found.own.push_back(std::move(own));
    return 0;
}

/// Null unless two words can be read on either side of `address`.
const Segment* segment_at(const void* address) {
    const auto number = reinterpret_cast<std::uintptr_t>(address);
    constexpr std::size_t margin = 2 * sizeof(void*);
    for (const Segment& segment : images->readable)
        if (number >= segment.begin + margin && number + margin <= segment.end) return &segment;
    return nullptr;
}

bool derives_from(const std::type_info& type, std::string_view name_start) {
    if (std::string_view(type.name()).starts_with(name_start)) return true;
    if (const auto* single = dynamic_cast<const abi::__si_class_type_info*>(&type))
        return derives_from(*single->__base_type, name_start);
    const auto* several = dynamic_cast<const abi::__vmi_class_type_info*>(&type);
    return several && derives_from(*several->__base_info[0].__base_type, name_start);
}

ObjectKind find_kind(const void* first_word) {
    // In the Itanium ABI, the word before a table of virtual functions points to the type_info.
    const void* type = static_cast<const void* const*>(first_word)[-1];
    if (!segment_at(type) || reinterpret_cast<std::uintptr_t>(type) % sizeof(void*) != 0) return {};
    const auto is_like = [&](const std::type_info& sample) {
        return *static_cast<const void* const*>(type) == *reinterpret_cast<const void* const*>(&sample);
    };
    struct Base {
        virtual ~Base() = default;
    };
    struct Single : Base {};
    struct Virtual : virtual Base {};
    if (!is_like(typeid(Single)) && !is_like(typeid(Virtual))) return {};

    const auto& info = *static_cast<const std::type_info*>(type);
    ObjectKind kind;
    if (derives_from(info, "N3ns314SimpleRefCount")) kind.bookkeeping_bytes = sizeof(void*) + sizeof(std::uint32_t);
    if (derives_from(info, typeid(ns3::Object).name())) kind.bookkeeping_bytes = sizeof(ns3::Object);
    const void* in_library = dlsym(RTLD_NEXT, (std::string("_ZTI") + info.name()).c_str());
    kind.is_stock = in_library && !stock_module_of(in_library).empty();
    return kind;
}

}  // namespace

void find_images() {
    auto* found = new Images;
    dl_iterate_phdr(&add_image, found);
    images = found;
}

std::span<const OwnImage> own_images() { return images ? images->own : std::span<const OwnImage>(); }

const OwnImage* own_image_at(const void* address) {
    const auto number = reinterpret_cast<std::uintptr_t>(address);
    for (const OwnImage& image : own_images())
        if (number >= image.begin && number < image.end) return &image;
    return nullptr;
}

std::string_view stock_module_of(const void* address) {
    const Segment* segment = segment_at(address);
    return segment ? segment->stock_module : "";
}

std::span<const std::span<void*>> relocated_tables() { return images->relocated; }

int ns3_builds() { return images->cores; }

bool is_library_variable(const void* address) {
    Dl_info symbol{};
    if (dladdr(address, &symbol) == 0 || !symbol.dli_sname) return false;
    const void* other = dlsym(RTLD_NEXT, symbol.dli_sname);
    return other && !own_image_at(other);
}

ObjectKind kind_of_object(const void* first_word) {
    static auto* const known = new std::unordered_map<const void*, ObjectKind>;
    if (reinterpret_cast<std::uintptr_t>(first_word) % sizeof(void*) != 0 || !segment_at(first_word)) return {};
    const auto [entry, is_new] = known->try_emplace(first_word);
    if (is_new) entry->second = find_kind(first_word);
    return entry->second;
}

}  // namespace fmsim::sim::adapters
