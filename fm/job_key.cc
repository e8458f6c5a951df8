#include "fm/job_key.h"

#include <sodium.h>

#include <fstream>

namespace fmsim::fm {
namespace {

void start_sodium() {
    if (sodium_init() < 0) throw std::runtime_error("libsodium cannot start");
}

const unsigned char* unsigned_chars(const void* bytes) { return static_cast<const unsigned char*>(bytes); }
unsigned char* unsigned_chars(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

using Bits128 = std::array<unsigned char, 16>;

std::string digits_of(const Bits128& bits) {
    std::array<char, 33> digits;
    return sodium_bin2hex(digits.data(), digits.size(), bits.data(), bits.size());
}

}  // namespace

std::string random_token() {
    start_sodium();
    Bits128 bits;
    randombytes_buf(bits.data(), bits.size());
    return digits_of(bits);
}

JobKey::JobKey(std::string_view secret) {
    start_sodium();
    crypto_generichash(key_.data(), key_.size(), unsigned_chars(secret.data()), secret.size(), nullptr, 0);
}

bool JobKey::matches(const Bytes& other) const { return sodium_memcmp(key_.data(), other.data(), key_.size()) == 0; }

SecretReceiver::SecretReceiver() {
    static_assert(sizeof public_key_ == crypto_box_PUBLICKEYBYTES && sizeof private_key_ == crypto_box_SECRETKEYBYTES);
    start_sodium();
    crypto_box_keypair(public_key_.data(), private_key_.data());
}

std::string SecretReceiver::lock_for(std::string_view public_key, std::string_view secret) {
    start_sodium();
    std::string locked(secret.size() + crypto_box_SEALBYTES, '\0');
    if (public_key.size() != crypto_box_PUBLICKEYBYTES ||
        crypto_box_seal(unsigned_chars(locked), unsigned_chars(secret.data()), secret.size(),
                        unsigned_chars(public_key.data())) != 0)
        throw std::runtime_error("a rank's public key was changed on the way");
    return locked;
}

std::string SecretReceiver::unlock(std::string_view locked) const {
    std::string secret(locked.size(), '\0');
    if (crypto_box_seal_open(unsigned_chars(secret), unsigned_chars(locked.data()), locked.size(), public_key_.data(),
                             private_key_.data()) != 0)
        throw std::runtime_error("the job key was changed on the way");
    secret.resize(locked.size() - crypto_box_SEALBYTES);
    return secret;
}

std::string hash_of_files(const std::vector<std::string>& paths) {
    start_sodium();
    Bits128 hash;
    crypto_generichash_state state;
    crypto_generichash_init(&state, nullptr, 0, hash.size());
    std::vector<char> block(64 << 10);
    for (const std::string& path : paths) {
        std::ifstream file(path, std::ios::binary);
        while (const std::streamsize count = file.read(block.data(), std::ssize(block)).gcount())
            crypto_generichash_update(&state, unsigned_chars(block.data()), count);
    }
    crypto_generichash_final(&state, hash.data(), hash.size());
    return digits_of(hash);
}

}  // namespace fmsim::fm
