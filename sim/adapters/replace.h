// A preloaded library's definition of a symbol takes the place of any other library's.
#pragma once

#include <dlfcn.h>

/// Begins the definition that replaces the function with the linker name `symbol`. A member takes its object first.
#define FMSIM_REPLACE(symbol, Result, ...)                             \
    extern "C" Result replaced_##symbol(__VA_ARGS__) __asm__(#symbol); \
    extern "C" Result replaced_##symbol(__VA_ARGS__)

/// The function that was replaced.
#define FMSIM_ORIGINAL(symbol)                                                                                  \
    [] {                                                                                                        \
        static const auto function = reinterpret_cast<decltype(&replaced_##symbol)>(dlsym(RTLD_NEXT, #symbol)); \
        return function;                                                                                        \
    }()
