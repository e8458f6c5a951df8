// ns-3 is compiled so that its tables of virtual functions name the functions directly, and not by their symbols. To
// replace a virtual function, the tables must be rewritten.
#pragma once

#include "sim/adapters/replace.h"

namespace fmsim::sim::adapters {

/// Notes a replacement, as the library is loaded.
struct VirtualReplacement {
    VirtualReplacement(const char* symbol, void* replacement);
};

/// Points the tables of ns-3 and of the program at the replacements. It needs find_images.
void replace_virtual_functions();

}  // namespace fmsim::sim::adapters

/// As FMSIM_REPLACE.
#define FMSIM_REPLACE_VIRTUAL(symbol, Result, ...)                                                     \
    extern "C" Result replaced_##symbol(__VA_ARGS__) __asm__(#symbol);                                 \
    [[gnu::init_priority(1000)]] static const fmsim::sim::adapters::VirtualReplacement noted_##symbol( \
        #symbol, reinterpret_cast<void*>(&replaced_##symbol));                                         \
    extern "C" Result replaced_##symbol(__VA_ARGS__)
