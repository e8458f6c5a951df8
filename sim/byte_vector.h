// Sixteen bytes in a vector register, on any processor.
#pragma once

#include <cstdint>
#include <cstring>

namespace fmsim::sim {

using ByteVector [[gnu::vector_size(16)]] = std::uint8_t;

inline ByteVector load_vector(const void* from) {
    ByteVector vector;
    std::memcpy(&vector, from, sizeof vector);
    return vector;
}
inline void store_vector(void* to, ByteVector vector) { std::memcpy(to, &vector, sizeof vector); }

/// Byte i of the result is `bytes[places[i] % 16]`. For use within with_quick_shuffles.
[[gnu::always_inline]] inline ByteVector shuffle(ByteVector bytes, ByteVector places) {
#if defined(__clang__)
    ByteVector picked{};
    places &= 15;
#pragma unroll
    for (int i = 0; i < 16; ++i) picked[i] = bytes[places[i]];
    return picked;
#else
    return __builtin_shuffle(bytes, places);
#endif
}

#if defined(__x86_64__)
[[gnu::target("ssse3"), gnu::flatten]] auto with_ssse3(auto work) { return work(); }
#endif

/// Calls `work`, compiled so that a shuffle is one instruction if this processor has it. The first x86-64 had none.
auto with_quick_shuffles(auto work) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("ssse3")) return with_ssse3(work);
#endif
    return work();
}

}  // namespace fmsim::sim
