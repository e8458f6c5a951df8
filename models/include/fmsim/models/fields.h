// How a model's state gets into checkpoints.
#pragma once

#include <fmsim/models/packet.h>

#include <cstddef>
#include <ranges>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace fmsim::models {
namespace detail {

struct AnyMember {
    template <class T>
    operator T() const;
};

template <class T, class... Members>
constexpr std::size_t member_count() {
    if constexpr (requires { T{Members{}..., AnyMember{}}; }) {
        return member_count<T, Members..., AnyMember>();
    } else {
        return sizeof...(Members);
    }
}

/// References to the members of a plain struct. C++20 has no shorter way.
template <class T>
auto members_of(T& value) {
    constexpr std::size_t count = member_count<T>();
    static_assert(count >= 1 && count <= 12, "give this struct a member `fields`, or gather its members in structs");
#define FMSIM_MEMBERS(n, ...)         \
    if constexpr (count == (n)) {     \
        auto& [__VA_ARGS__] = value;  \
        return std::tie(__VA_ARGS__); \
    }
    FMSIM_MEMBERS(1, a)
    FMSIM_MEMBERS(2, a, b)
    FMSIM_MEMBERS(3, a, b, c)
    FMSIM_MEMBERS(4, a, b, c, d)
    FMSIM_MEMBERS(5, a, b, c, d, e)
    FMSIM_MEMBERS(6, a, b, c, d, e, f)
    FMSIM_MEMBERS(7, a, b, c, d, e, f, g)
    FMSIM_MEMBERS(8, a, b, c, d, e, f, g, h)
    FMSIM_MEMBERS(9, a, b, c, d, e, f, g, h, i)
    FMSIM_MEMBERS(10, a, b, c, d, e, f, g, h, i, j)
    FMSIM_MEMBERS(11, a, b, c, d, e, f, g, h, i, j, k)
    FMSIM_MEMBERS(12, a, b, c, d, e, f, g, h, i, j, k, l)
#undef FMSIM_MEMBERS
}

template <class T>
struct Assignable {
    using type = T;
};
template <class Key, class Mapped>
struct Assignable<std::pair<const Key, Mapped>> {
    using type = std::pair<Key, Mapped>;
};

}  // namespace detail

/// Saves and loads state, with the same calls for both. It knows plain data, the standard containers that keep an
/// order, and plain structs of those. Any other class needs `void fields(Fields& field) { field("alpha", alpha_); }`.
class Fields {
public:
    /// `name` must be a literal.
    template <class T>
    void operator()(const char* name, T& value) {
        if constexpr (std::is_same_v<T, bool>) {
            // Not every byte that a file may hold is a bool.
            unsigned char byte = value;
            visit(name, &byte, 1);
            value = byte != 0;
        } else if constexpr (requires { value.fields(*this); }) {
            value.fields(*this);
        } else if constexpr (std::is_trivially_copyable_v<T>) {
            if constexpr (!std::is_empty_v<T>) visit(name, &value, sizeof value);
        } else if constexpr (requires { value.clear(); }) {
            static_assert(
                !requires { typename T::hasher; }, "a hash table's order would change with the ranks");
            container(name, value);
        } else if constexpr (requires { std::tuple_size<T>::value; }) {
            std::apply([&](auto&... members) { ((*this)(name, members), ...); }, value);
        } else {
            static_assert(std::is_aggregate_v<T>, "give this class a member `fields`");
            auto members = detail::members_of(value);
            (*this)(name, members);
        }
    }

    /// A time that is not negative.
    void time(const char* name, Time& value) {
        visit(name, &value, sizeof value);
        require(value >= Time{});
    }
    /// A time that later ones are counted from, so that it cannot be `never` either.
    void finite(const char* name, Time& value) {
        time(name, value);
        require(value != sim::never);
    }
    /// Refuses the checkpoint unless `holds`. What is being saved is not judged.
    void require(bool holds) const {
        if (reading() && !holds) reject();
    }

    virtual bool reading() const = 0;
    virtual void visit(const char* name, void* value, std::size_t bytes) = 0;

protected:
    ~Fields() = default;
    virtual void reject() const = 0;
    /// The size of what is being read, which bounds any count of its fields.
    virtual std::size_t group_bytes() const = 0;

private:
    template <class Container>
    void container(const char* name, Container& items) {
        using Item = typename detail::Assignable<typename Container::value_type>::type;
        std::uint64_t size = items.size();
        visit(name, &size, sizeof size);
        if (!reading()) {
            for (Item item : items) (*this)(name, item);
            return;
        }
        require(size <= group_bytes());
        for (items.clear(); size > 0; --size) {
            Item item{};
            (*this)(name, item);
            items.insert(items.end(), std::move(item));
        }
    }
};

}  // namespace fmsim::models
