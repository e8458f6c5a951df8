// The byte form of what crosses ranks or waits on disk. It is the same on every machine and free of struct layouts.
#pragma once

#include <fmsim/models/settings.h>
#include <fmsim/sim/random.h>

#include <array>
#include <concepts>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "sim/team.h"

namespace fmsim::scenarios {

/// Stored bytes that cannot be what fmsim wrote. what() is a clause, such as "it is cut short".
class Damaged : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

using Checksum = std::array<std::byte, 16>;

/// BLAKE2b of `bytes`, keyed by the checksum of whatever came before them.
Checksum checksum(std::span<const std::byte> bytes, const Checksum& before = {});
/// The same for bytes that come in pieces.
class RunningChecksum {
public:
    explicit RunningChecksum(const Checksum& before = {});
    ~RunningChecksum();

    void add(std::span<const std::byte> bytes);
    /// Once.
    Checksum finish();

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Eight hex digits that tell texts apart in file names.
std::string short_hash(std::string_view text);
/// What sha256sum prints for these bytes.
std::string sha256_text(std::string_view bytes);

/// A struct is encoded by one function for both directions: `void fields(auto& io, MaybeConst<T> auto& value)`.
template <class Actual, class T>
concept MaybeConst = std::same_as<std::remove_const_t<Actual>, T>;

template <class T>
concept Whole = std::is_integral_v<T> || std::is_enum_v<T>;

/// Numbers are LEB128, and a list is its length and its items.
class Encoder {
public:
    void operator()(const auto&... values) { (put(values), ...); }
    sim::Bytes take() { return std::move(bytes_); }

private:
    void put(Whole auto value) {
        auto rest = static_cast<std::uint64_t>(value);
        for (; rest >= 0x80; rest >>= 7) bytes_.push_back(static_cast<std::byte>(rest | 0x80));
        bytes_.push_back(static_cast<std::byte>(rest));
    }
    template <class Rep, class Period>
    void put(std::chrono::duration<Rep, Period> value) {
        put(value.count());
    }
    void put(sim::Uint128 value) {
        (*this)(static_cast<std::uint64_t>(value), static_cast<std::uint64_t>(value >> 64));
    }
    void put(models::BitRate rate) { put(rate.bits_per_second); }
    void put(const Checksum& sum) { put_block(sum); }
    void put(const sim::Bytes& block) { put_block(block); }
    void put(const std::string& text) { put_block(std::as_bytes(std::span(text))); }
    template <class T>
    void put(const std::vector<T>& items) {
        put(items.size());
        for (const T& item : items) put(item);
    }
    template <class T>
    requires std::is_class_v<T>
    void put(const T& value) { fields(*this, value); }

    void put_block(std::span<const std::byte> block) {
        put(block.size());
        bytes_.insert(bytes_.end(), block.begin(), block.end());
    }

    sim::Bytes bytes_;
};

/// Throws Damaged, and never takes memory for more items than it has read.
class Decoder {
public:
    explicit Decoder(std::span<const std::byte> bytes) : rest_(bytes) {}
    void operator()(auto&... values) { (get(values), ...); }
    /// Reads a block without copying it.
    std::span<const std::byte> block();
    std::span<const std::byte> rest() const { return rest_; }
    void require_end() const {
        if (!rest_.empty()) throw Damaged("it goes on after its end");
    }

private:
    template <Whole T>
    void get(T& value) {
        const std::uint64_t read = number();
        value = static_cast<T>(read);
        if (static_cast<std::uint64_t>(value) != read) throw Damaged("it holds a number that is out of range");
    }
    template <class Rep, class Period>
    void get(std::chrono::duration<Rep, Period>& value) {
        value = std::chrono::duration<Rep, Period>(static_cast<Rep>(number()));
    }
    void get(sim::Uint128& value) {
        value = number();
        value |= sim::Uint128{number()} << 64;
    }
    void get(models::BitRate& rate) { get(rate.bits_per_second); }
    void get(Checksum& sum);
    void get(sim::Bytes& bytes);
    void get(std::string& text);
    template <class T>
    void get(std::vector<T>& items) {
        for (std::uint64_t left = number(); left > 0; --left) get(items.emplace_back());
    }
    template <class T>
    requires std::is_class_v<T>
    void get(T& value) { fields(*this, value); }

    std::uint64_t number() {
        if (rest_.empty() || rest_.front() >= std::byte{0x80}) return long_number();
        const auto value = std::to_integer<std::uint64_t>(rest_.front());
        rest_ = rest_.subspan(1);
        return value;
    }
    std::uint64_t long_number();

    std::span<const std::byte> rest_;
};

sim::Bytes encode(const auto&... values) {
    Encoder encoder;
    encoder(values...);
    return encoder.take();
}

/// Lists are appended to.
void decode(std::span<const std::byte> bytes, auto&... values) {
    Decoder decoder(bytes);
    decoder(values...);
    decoder.require_end();
}

}  // namespace fmsim::scenarios
