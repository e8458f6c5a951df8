// A preloaded library's definition of a symbol takes the place of any other library's.
#pragma once

#include <dlfcn.h>

#include <atomic>

/// Begins the definition that replaces the function with the linker name `symbol`. A member takes its object first.
#define FMSIM_REPLACE(symbol, Result, ...)                             \
    extern "C" Result replaced_##symbol(__VA_ARGS__) __asm__(#symbol); \
    extern "C" Result replaced_##symbol(__VA_ARGS__)

/// The function that was replaced. Its address is kept without a guard, as the guards' own functions may be replaced.
#define FMSIM_ORIGINAL(symbol)                                                                          \
    [] {                                                                                                \
        static constinit std::atomic<void*> address = nullptr;                                          \
        if (!address.load(std::memory_order_relaxed)) address = dlsym(RTLD_NEXT, #symbol);              \
        return reinterpret_cast<decltype(&replaced_##symbol)>(address.load(std::memory_order_relaxed)); \
    }()
