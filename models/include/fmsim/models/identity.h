#pragma once

#include <fmsim/sim/random.h>

#include <cstdint>
#include <string_view>

namespace fmsim::models {

/// Names a random stream by what it is for, so that it stays the same whatever else a scenario holds.
class Identity {
public:
    explicit Identity(std::string_view purpose) { add(purpose); }

    Identity& add(std::uint64_t number) {
        hash_ = sim::mix(hash_ + number + 1);
        return *this;
    }

    Identity& add(std::string_view text) {
        for (const char c : text) add(static_cast<unsigned char>(c));
        return add(text.size());
    }

    std::uint64_t hash() const { return hash_; }
    sim::Random stream(std::uint64_t seed) const { return {seed, hash_}; }

private:
    std::uint64_t hash_ = 0;
};

}  // namespace fmsim::models
