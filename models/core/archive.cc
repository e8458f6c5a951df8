#include "models/core/archive.h"

#include <fmt/format.h>

#include <bit>
#include <limits>
#include <stdexcept>

#include "models/core/unusable_state.h"

namespace fmsim::models {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t heading_bytes = 6;

template <class T>
T read(const std::byte* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

void append(sim::Bytes& to, const void* from, std::size_t bytes) {
    const auto* first = static_cast<const std::byte*>(from);
    to.insert(to.end(), first, first + bytes);
}

}  // namespace

void Archive::refuse() { throw UnusableState("the saved state of the network is malformed"); }

Archive::Archive(std::span<const std::byte> bytes) : reading_(true) {
    require(bytes.size() >= 4);
    const std::size_t length = read<std::uint32_t>(bytes.last(4).data());
    require(length <= bytes.size() - 4);
    scope_ = bytes.first(bytes.size() - 4 - length);
    std::string_view names(reinterpret_cast<const char*>(bytes.data()) + scope_.size(), length);
    while (!names.empty()) {
        const std::size_t end = names.find('\0');
        require(end != std::string_view::npos);
        names_.push_back(names.substr(0, end));
        names.remove_prefix(end + 1);
    }
}

void Archive::visit(const char* name, void* value, std::size_t bytes) {
    if (!reading_) {
        const std::size_t start = open(name);
        append(written_, value, bytes);
        close(start);
    } else if (std::span<const std::byte> content; find(name, content)) {
        if (content.size() != bytes) {
            throw std::runtime_error(
                fmt::format("the saved field \"{}\" has {} bytes, not {}", name, content.size(), bytes));
        }
        std::memcpy(value, content.data(), bytes);
    }
}

void Archive::model(const ModelType& type, const StateType& state_type, void* state) {
    std::uint32_t version = type.version;
    const bool found = group(type.name.c_str(), [&] {
        (*this)("model_version", version);
        if (version == type.version) state_type.fields(state, *this);
    });
    if (!found || version != type.version) {
        throw UnusableState(
            fmt::format("the checkpoint was not made with version {} of the model \"{}\"", type.version, type.name));
    }
}

sim::Bytes Archive::finish() {
    const std::size_t start = written_.size();
    for (const std::string_view name : names_) append(written_, name.data(), name.size() + 1);
    const auto length = static_cast<std::uint32_t>(written_.size() - start);
    append(written_, &length, sizeof length);
    return std::move(written_);
}

std::size_t Archive::open(const char* name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, static_cast<std::uint16_t>(names_.size()));
    if (is_new) names_.emplace_back(name);
    if (names_.size() > std::numeric_limits<std::uint16_t>::max()) throw std::length_error("too many saved fields");
    const std::size_t start = written_.size();
    written_.resize(start + heading_bytes);
    std::memcpy(&written_[start], &entry->second, 2);
    return start;
}

void Archive::close(std::size_t start) {
    const std::size_t length = written_.size() - start - heading_bytes;
    if (length > std::numeric_limits<std::uint32_t>::max()) throw std::length_error("a saved queue is past 4 GB");
    std::memcpy(&written_[start + 2], &length, 4);
}

bool Archive::find(std::string_view name, std::span<const std::byte>& content) {
    // Fields are nearly always read in the order in which they were written.
    const std::size_t from = next_;
    if (scan(name, next_, scope_.size(), content)) return true;
    next_ = 0;
    return scan(name, next_, from, content);
}

bool Archive::scan(std::string_view name, std::size_t& at, std::size_t end, std::span<const std::byte>& content) const {
    while (at < end) {
        require(scope_.size() - at >= heading_bytes);
        const auto number = read<std::uint16_t>(&scope_[at]);
        const std::size_t length = read<std::uint32_t>(&scope_[at + 2]);
        at += heading_bytes;
        require(number < names_.size() && length <= scope_.size() - at);
        content = scope_.subspan(at, length);
        at += length;
        if (names_[number] == name) return true;
    }
    return false;
}

}  // namespace fmsim::models
