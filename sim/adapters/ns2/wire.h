// The messages between ranks. All are the same program on the same kind of machine, so values travel as they are.
#pragma once

#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace fmsim::sim::ns2 {

template <class Value>
void pack(std::string& message, const Value& value) {
    static_assert(std::is_trivially_copyable_v<Value>);
    message.append(reinterpret_cast<const char*>(&value), sizeof value);
}

inline void pack_text(std::string& message, std::string_view text) {
    pack(message, text.size());
    message.append(text);
}

template <class Value>
void pack_all(std::string& message, std::span<const Value> values) {
    static_assert(std::is_trivially_copyable_v<Value>);
    pack_text(message, {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

/// Takes back what was packed, in the same order. The message must outlive it.
class Unpacker {
public:
    explicit Unpacker(std::string_view message) : left_(message) {}

    bool empty() const { return left_.empty(); }

    template <class Value>
    Value take() {
        Value value;
        std::memcpy(&value, take_bytes(sizeof value).data(), sizeof value);
        return value;
    }

    std::string_view take_text() { return take_bytes(take<std::size_t>()); }

    template <class Value>
    void append_to(std::vector<Value>& values) {
        const std::string_view bytes = take_text();
        if (bytes.empty()) return;
        const std::size_t before = values.size();
        values.resize(before + bytes.size() / sizeof(Value));
        std::memcpy(&values[before], bytes.data(), bytes.size());
    }

    std::string_view take_bytes(std::size_t count) {
        const char* const bytes = left_.data();
        left_ = left_.substr(count);  // It throws past the end.
        return {bytes, count};
    }

    std::string_view rest() const { return left_; }

private:
    std::string_view left_;
};

}  // namespace fmsim::sim::ns2
