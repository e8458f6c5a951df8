#pragma once

#include <array>
#include <string>

#include "fm/transport.h"

namespace fmsim::fm {

/// 128 unpredictable bits, as 32 hexadecimal digits.
std::string random_token();

/// Proves membership of a job.
class JobKey {
public:
    using Proof = std::array<unsigned char, 32>;

    explicit JobKey(std::string_view secret);

    const std::array<unsigned char, 32>& bytes() const { return key_; }
    Proof prove(ByteView statement) const;
    bool verify(ByteView statement, const Proof& proof) const;

private:
    std::array<unsigned char, 32> key_;
};

}  // namespace fmsim::fm
