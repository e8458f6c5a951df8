#pragma once

#include <fmsim/models/connection.h>
#include <fmsim/models/path_chooser.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <stdexcept>
#include <vector>

#include "models/core/message_label.h"
#include "models/core/pool.h"
#include "sim/team.h"

namespace fmsim::models {

/// Tells a receiver of a message that is not in the spec.
struct Introduction {
    static constexpr std::uint64_t persists = ~std::uint64_t{0};

    std::uint64_t bytes = 0;  ///< 0 for no introduction, or `persists`.
    std::uint64_t tag = 0;
    std::uint32_t transport = 0;
    std::uint32_t program = 0;
};

/// Up to `capacity` bytes, in place.
template <std::size_t capacity>
struct ShortBytes {
    std::uint64_t size = 0;
    std::array<std::byte, capacity> bytes{};

    std::span<const std::byte> view() const { return {bytes.data(), size}; }
    void assign(std::span<const std::byte> from) {
        if (from.size() > capacity) throw std::logic_error("a packet has more options than fit");
        size = from.size();
        std::memmove(bytes.data(), from.data(), size);
    }
    void fields(Fields& field) {
        field("size", size);
        field.require(size <= capacity);
        if (size) field.visit("bytes", bytes.data(), size);
    }
};

struct DamagedBatch : std::runtime_error {
    DamagedBatch() : std::runtime_error("the events that another rank sent are damaged") {}
};

/// What few packets carry, kept outside their events. Each part has its own user, and none displaces another.
struct Extension {
    std::vector<HopRecord> hops;
    Introduction introduction;
    MessageLabel label;
    ShortBytes<max_option_bytes> options;  ///< The transport's.
    ShortBytes<max_stamp_bytes> stamp;     ///< The load balancer's.

    void clear() {
        hops.clear();
        introduction.bytes = label.bytes = options.size = stamp.size = 0;
    }

    /// For another rank of the same build: only the parts that are in use.
    void append_to(sim::Bytes& batch) const;
    /// Returns what follows it. Throws a DamagedBatch.
    std::span<const std::byte> read_from(std::span<const std::byte> bytes);
    void fields(Fields& field);
};

/// A rank's extensions, by number. They never move, as a transport may read one while it makes another.
class Extensions {
public:
    /// An empty one.
    std::uint32_t take() {
        const std::uint32_t number = pool_.take();
        if (!pool_[number]) pool_[number] = &stored_.emplace_back();
        pool_[number]->clear();
        return number;
    }
    void give_back(std::uint32_t number) { pool_.give_back(number); }
    Extension& operator[](std::uint32_t number) { return *pool_[number]; }
    std::size_t in_use() const { return pool_.in_use(); }

private:
    Pool<Extension*> pool_;
    std::deque<Extension> stored_;
};

}  // namespace fmsim::models
