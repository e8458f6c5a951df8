// Plain values in and out of the texts that ranks exchange. All ranks run the same build.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace fmsim::sim::adapters {

template <class Value>
std::string_view bytes_of(const Value& value) {
    return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

/// Appends `part` so that Reader::take_part finds its end.
inline void put_part(std::string& text, std::string_view part) { text.append(bytes_of(part.size())).append(part); }

class Reader {
public:
    explicit Reader(std::string_view text) : rest_(text) {}

    bool empty() const { return rest_.empty(); }
    std::string_view rest() const { return rest_; }

    std::string_view take_bytes(std::size_t length) {
        if (length > rest_.size()) throw std::runtime_error("a message between ranks is cut short");
        const std::string_view bytes = rest_.substr(0, length);
        rest_.remove_prefix(length);
        return bytes;
    }
    template <class Value>
    Value take() {
        Value value;
        std::memcpy(static_cast<void*>(&value), take_bytes(sizeof(value)).data(), sizeof(value));
        return value;
    }
    std::string_view take_part() { return take_bytes(take<std::size_t>()); }

private:
    std::string_view rest_;
};

/// FNV-1a, whose value does not depend on the pieces in which it gets its bytes.
struct Digest {
    void add(std::string_view bytes) {
        for (const char byte : bytes) value = (value ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
    }
    template <class... Numbers>
    void add_numbers(Numbers... numbers) {
        (add(bytes_of(numbers)), ...);
    }

    std::uint64_t value = 0xcbf29ce484222325;
};

}  // namespace fmsim::sim::adapters
