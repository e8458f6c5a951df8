// Plain data to and from the blocks that a team exchanges. All ranks are of one build, so layouts agree.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "sim/team.h"

namespace fmsim::sim {

/// Not inline: g++ 12 would warn of overflows that cannot happen.
[[gnu::noinline]] inline void append_bytes(Bytes& to, std::span<const std::byte> bytes) {
    to.insert(to.end(), bytes.begin(), bytes.end());
}

template <class T>
void append_plain(Bytes& to, const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    append_bytes(to, std::as_bytes(std::span(&value, 1)));
}

/// Removes a value from the front of `from`, which must be long enough.
template <class T>
T take_plain(std::span<const std::byte>& from) {
    static_assert(std::is_trivially_copyable_v<T>);
    T value;
    std::memcpy(static_cast<void*>(&value), from.data(), sizeof value);
    from = from.subspan(sizeof value);
    return value;
}

/// A vector or a string of plain values, after their number.
template <class List>
void append_list(Bytes& to, const List& list) {
    static_assert(std::is_trivially_copyable_v<typename List::value_type>);
    append_plain(to, std::uint64_t{list.size()});
    append_bytes(to, std::as_bytes(std::span(list)));
}

template <class List>
List take_list(std::span<const std::byte>& from) {
    List list;
    list.resize(take_plain<std::uint64_t>(from));
    const auto bytes = std::as_writable_bytes(std::span(list));
    std::ranges::copy(from.first(bytes.size()), bytes.begin());
    from = from.subspan(bytes.size());
    return list;
}

template <class T, class Visit>
void for_each_plain(std::span<const std::byte> from, Visit visit) {
    while (from.size() >= sizeof(T)) visit(take_plain<T>(from));
}

/// Every rank's `own`, one after the other, on every rank.
template <class T>
std::vector<T> all_gather_plain(Team& team, const std::vector<T>& own) {
    Bytes bytes;
    for (const T& value : own) append_plain(bytes, value);
    std::vector<T> all;
    for (const Bytes& block : team.all_gather(std::move(bytes)))
        for_each_plain<T>(block, [&](const T& value) { all.push_back(value); });
    return all;
}

}  // namespace fmsim::sim
