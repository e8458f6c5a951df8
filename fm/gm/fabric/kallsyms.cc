#include "fm/gm/fabric/kallsyms.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <map>
#include <span>
#include <string_view>

#include "fm/descriptor.h"

namespace fmsim::fm::gm {
namespace {

std::FILE* open_any_other_file(const char* path, const char* mode) {
    if (std::string_view(path) != "/proc/kallsyms") return std::fopen(path, mode);
    errno = ENOENT;
    return nullptr;
}

/// The entry of a 64-bit library's global offset table through which it calls `name`, or null.
const std::uintptr_t* find_reference(const link_map& library, std::string_view name) {
    std::map<std::int64_t, std::uintptr_t> tags;
    for (const auto* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) tags[entry->d_tag] = entry->d_un.d_ptr;
    if (sizeof(void*) != sizeof(Elf64_Addr) || tags[DT_PLTREL] != DT_RELA) return nullptr;
    // On most processors the loader has added the library's base already.
    const auto address = [&](int tag) { return tags[tag] + (tags[tag] < library.l_addr ? library.l_addr : 0); };
    const auto* symbols = reinterpret_cast<const Elf64_Sym*>(address(DT_SYMTAB));
    const auto* names = reinterpret_cast<const char*>(address(DT_STRTAB));
    const std::span calls(reinterpret_cast<const Elf64_Rela*>(address(DT_JMPREL)),
                          tags[DT_PLTRELSZ] / sizeof(Elf64_Rela));
    for (const Elf64_Rela& call : calls) {
        if (name == names + symbols[ELF64_R_SYM(call.r_info)].st_name)
            return reinterpret_cast<const std::uintptr_t*>(library.l_addr + call.r_offset);
    }
    return nullptr;
}

/// The table is read-only, and this way it stays so.
bool overwrite(const std::uintptr_t* place, std::uintptr_t value) {
    const Descriptor memory(::open("/proc/self/mem", O_WRONLY | O_CLOEXEC));
    return ::pwrite(memory.get(), &value, sizeof value, reinterpret_cast<std::intptr_t>(place)) == sizeof value;
}

}  // namespace

KallsymsHidden::KallsymsHidden(void* function) {
    std::error_code absent;
    if (!std::filesystem::is_empty("/sys/class/infiniband", absent) && !absent) return;
    Dl_info symbol;
    void* library = nullptr;
    if (::dladdr1(function, &symbol, &library, RTLD_DL_LINKMAP) == 0) return;
    const std::uintptr_t* reference = find_reference(*static_cast<const link_map*>(library), "fopen");
    if (reference == nullptr) return;
    original_ = *reference;
    if (overwrite(reference, reinterpret_cast<std::uintptr_t>(&open_any_other_file))) reference_ = reference;
}

KallsymsHidden::~KallsymsHidden() {
    if (reference_ != nullptr) overwrite(reference_, original_);
}

}  // namespace fmsim::fm::gm
