// The executable and the libraries in this process, and which of them are the program's own.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace fmsim::sim::adapters {

/// The executable, or a library that is neither the system's nor one of the modules that come with ns-3.
struct OwnImage {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    /// Its global variables, and those of this thread.
    std::vector<std::span<std::byte>> variables;
};

/// Looks at what is loaded now. Until then no image is the program's own.
void find_images();
std::span<const OwnImage> own_images();
/// Null unless the code or variable is the program's own.
const OwnImage* own_image_at(const void* address);

/// "internet" for an address in that module's library; empty outside the modules that come with ns-3.
std::string_view stock_module_of(const void* address);
/// The constant data with addresses in it, of ns-3 and of the program.
std::span<const std::span<void*>> relocated_tables();
/// How many builds of ns-3 are loaded.
int ns3_builds();

/// Whether an address among the program's variables belongs to a library's, such as std::cout, of which the linker has
/// put the only copy there.
bool is_library_variable(const void* address);

/// What the type of the object that starts a block of memory says about it.
struct ObjectKind {
    std::size_t bookkeeping_bytes = 0;  ///< Its first bytes, with ns-3's reference count.
    bool is_stock = false;              ///< Its class is one of ns-3's.
};
/// `first_word` need not point to a table of virtual functions, or anywhere at all.
ObjectKind kind_of_object(const void* first_word);

}  // namespace fmsim::sim::adapters
