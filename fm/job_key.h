#pragma once

#include <array>
#include <string>

#include "fm/transport.h"

namespace fmsim::fm {

/// 128 unpredictable bits, as 32 hexadecimal digits.
std::string random_token();

/// The 256 bits that a job's secret stands for.
class JobKey {
public:
    using Bytes = std::array<unsigned char, 32>;

    explicit JobKey(std::string_view secret);

    const Bytes& bytes() const { return key_; }
    /// Takes as long wherever they differ.
    bool matches(const Bytes& other) const;

private:
    Bytes key_;
};

/// Receives a secret over a channel that others may overhear.
class SecretReceiver {
public:
    SecretReceiver();

    /// What the sender needs for lock_for. It is no secret.
    std::string public_key() const { return {public_key_.begin(), public_key_.end()}; }
    static std::string lock_for(std::string_view public_key, std::string_view secret);
    std::string unlock(std::string_view locked) const;

private:
    std::array<unsigned char, 32> public_key_;
    std::array<unsigned char, 32> private_key_;
};

/// The BLAKE2b hash of some files, one after the other, as 32 hexadecimal digits. One that cannot be read counts as
/// empty.
std::string hash_of_files(const std::vector<std::string>& paths);

}  // namespace fmsim::fm
