#include "scenarios/results/encoding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sodium.h>

#include <algorithm>

namespace fmsim::scenarios {

struct RunningChecksum::State {
    crypto_generichash_state hash;
};

RunningChecksum::RunningChecksum(const Checksum& before) : state_(std::make_unique<State>()) {
    if (sodium_init() < 0) throw std::runtime_error("libsodium cannot start");
    crypto_generichash_init(&state_->hash, reinterpret_cast<const unsigned char*>(before.data()), before.size(),
                            sizeof(Checksum));
}

RunningChecksum::~RunningChecksum() = default;

void RunningChecksum::add(std::span<const std::byte> bytes) {
    crypto_generichash_update(&state_->hash, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

Checksum RunningChecksum::finish() {
    Checksum sum;
    crypto_generichash_final(&state_->hash, reinterpret_cast<unsigned char*>(sum.data()), sum.size());
    return sum;
}

Checksum checksum(std::span<const std::byte> bytes, const Checksum& before) {
    RunningChecksum sum(before);
    sum.add(bytes);
    return sum.finish();
}

std::string short_hash(std::string_view text) {
    const Checksum sum = checksum(std::as_bytes(std::span(text)));
    return fmt::format("{:02x}", fmt::join(std::span(reinterpret_cast<const unsigned char*>(sum.data()), 4), ""));
}

std::string sha256_text(std::string_view bytes) {
    std::array<unsigned char, crypto_hash_sha256_BYTES> hash;
    crypto_hash_sha256(hash.data(), reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    return fmt::format("{:02x}", fmt::join(hash, ""));
}

void Decoder::get(Checksum& sum) {
    const auto bytes = block();
    if (bytes.size() != sum.size()) throw Damaged("it holds a checksum of the wrong length");
    std::ranges::copy(bytes, sum.begin());
}

void Decoder::get(sim::Bytes& bytes) {
    const auto read = block();
    bytes.assign(read.begin(), read.end());
}

void Decoder::get(std::string& text) {
    const auto read = block();
    text.assign(reinterpret_cast<const char*>(read.data()), read.size());
}

std::uint64_t Decoder::long_number() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        if (rest_.empty()) throw Damaged("it is cut short");
        const auto byte = std::to_integer<std::uint64_t>(rest_.front());
        rest_ = rest_.subspan(1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
    throw Damaged("it holds a number that is too long");
}

std::span<const std::byte> Decoder::block() {
    const std::uint64_t size = number();
    if (size > rest_.size()) throw Damaged("it is cut short");
    const auto bytes = rest_.first(size);
    rest_ = rest_.subspan(size);
    return bytes;
}

}  // namespace fmsim::scenarios
