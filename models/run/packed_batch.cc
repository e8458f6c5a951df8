#include "models/run/packed_batch.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace fmsim::models {
namespace {

constexpr std::size_t word_bytes = 8;

/// Numbers come in pairs, after a byte with the size of each.
class NumberWriter {
public:
    /// Makes room for `count` numbers at the end of `bytes`, and gives back what is not used when it is destroyed.
    NumberWriter(sim::Bytes& bytes, std::size_t count) : bytes_(bytes), end_(bytes.size()) {
        bytes.resize(end_ + count * (word_bytes + 1));
    }
    NumberWriter(const NumberWriter&) = delete;
    ~NumberWriter() { bytes_.resize(end_); }

    void put_difference(std::uint64_t number, std::uint64_t old) {
        // Zigzag: a difference of either sign becomes a small number.
        const std::uint64_t difference = number - old, folded = difference << 1 ^ -(difference >> 63);
        const std::size_t size = (std::bit_width(folded) + 7) / 8;
        if (is_second_) {
            bytes_[sizes_at_] |= static_cast<std::byte>(size << 4);
        } else {
            bytes_[sizes_at_ = end_++] = static_cast<std::byte>(size);
        }
        is_second_ = !is_second_;
        std::memcpy(&bytes_[end_], &folded, word_bytes);
        end_ += size;
    }

private:
    sim::Bytes& bytes_;
    std::size_t end_;
    std::size_t sizes_at_ = 0;
    bool is_second_ = false;
};

class NumberReader {
public:
    explicit NumberReader(std::span<const std::byte>& unread) : unread_(unread) {}

    std::uint64_t take(std::size_t size) {
        if (size > std::min(unread_.size(), word_bytes)) throw DamagedBatch();
        std::uint64_t word = 0;
        if (unread_.size() >= word_bytes) [[likely]] {
            std::memcpy(&word, unread_.data(), word_bytes);
            word &= (std::uint64_t{1} << 4 * size << 4 * size) - 1;
        } else if (size) {
            std::memcpy(&word, unread_.data(), size);
        }
        unread_ = unread_.subspan(size);
        return word;
    }
    std::uint64_t take_difference(std::uint64_t old) {
        sizes_ = is_second_ ? sizes_ >> 4 : take(1);
        is_second_ = !is_second_;
        const std::uint64_t folded = take(sizes_ & 15);
        return old + (folded >> 1 ^ -(folded & 1));
    }

private:
    std::span<const std::byte>& unread_;
    std::uint64_t sizes_ = 0;
    bool is_second_ = false;
};

/// Zero past the end.
std::uint64_t word_at(std::span<const std::byte> bytes, std::size_t offset) {
    std::uint64_t word = 0;
    if (offset < bytes.size()) std::memcpy(&word, &bytes[offset], word_bytes);
    return word;
}

/// A batch's first event has no other to differ from. In these parts its zeros are easy to leave out.
using Parts = std::array<std::uint32_t, sizeof(Event) / 4>;

void pack_first(const Event& event, sim::Bytes& batch) {
    NumberWriter writer(batch, std::tuple_size_v<Parts>);
    for (const std::uint32_t part : std::bit_cast<Parts>(event))
        writer.put_difference(static_cast<std::int32_t>(part), 0);
}

Event unpack_first(std::span<const std::byte>& unread) {
    NumberReader reader(unread);
    Parts parts;
    for (std::uint32_t& part : parts) part = static_cast<std::uint32_t>(reader.take_difference(0));
    return std::bit_cast<Event>(parts);
}

}  // namespace

std::span<const std::byte> RecentExtensions::like(const Event& event) const {
    if (filled_[slot_of(event)]) return slots_[slot_of(event)];
    return latest_ ? std::span(*latest_) : std::span<const std::byte>();
}

void RecentExtensions::remember(const Event& event, sim::Bytes& extension) {
    const std::size_t slot = slot_of(event);
    slots_.resize(filled_.size());
    slots_[slot].swap(extension);
    filled_[slot] = true;
    latest_ = &slots_[slot];
}

void BatchPacker::pack(std::span<const Event> events, Extensions& extensions, sim::Bytes& batch) {
    if (batch.empty()) recent_.forget();
    while (!events.empty()) {
        const auto run = events.first(batch.empty() ? 1 : std::min(events.size(), most_block_events));
        events = events.subspan(run.size());
        if (extensions.in_use() == 0 || std::ranges::none_of(run, &Event::extension)) {
            pack_run(run, batch);
            continue;
        }
        // An extension's number means nothing to another rank.
        std::array<Event, most_block_events> unnumbered;
        for (std::size_t i = 0; i < run.size(); ++i) (unnumbered[i] = run[i]).extension = run[i].extension != 0;
        pack_run({unnumbered.data(), run.size()}, batch);
        for (const Event& event : run) {
            if (!event.extension) continue;
            pack_extension(event, extensions[event.extension], batch);
            extensions.give_back(event.extension);
        }
    }
}

void BatchPacker::pack_run(std::span<const Event> events, sim::Bytes& batch) {
    if (batch.empty()) {
        pack_first(events.front(), batch);
    } else {
        std::array<std::byte, 1 + most_block_bytes> block;
        block[0] = static_cast<std::byte>(events.size());
        batch.insert(batch.end(), block.data(), pack_block(events, base_, &block[1]));
    }
    // The kernel hands over its newest events first, so the next run ends where this one begins.
    base_ = events.front();
}

void BatchPacker::pack_extension(const Event& event, const Extension& extension, sim::Bytes& batch) {
    extension_.clear();
    extension.append_to(extension_);
    const std::size_t words = (extension_.size() + word_bytes - 1) / word_bytes;
    extension_.resize(words * word_bytes);
    const std::span<const std::byte> old = recent_.like(event);
    NumberWriter writer(batch, 1 + words);
    writer.put_difference(words, old.size() / word_bytes);
    for (std::size_t offset = 0; offset < extension_.size(); offset += word_bytes)
        writer.put_difference(word_at(extension_, offset), word_at(old, offset));
    recent_.remember(event, extension_);
}

void BatchUnpacker::begin_batch(std::span<const std::byte> batch) {
    unread_ = batch;
    base_.reset();
    recent_.forget();
}

std::span<const Event> BatchUnpacker::unpack(Extensions& extensions) {
    if (unread_.empty()) return {};
    const std::size_t count = base_ ? NumberReader(unread_).take(1) : 1;
    if (count == 0 || count > unpacked_.size()) throw DamagedBatch();
    const std::span<Event> events(unpacked_.data(), count);
    if (base_) {
        unread_ = unpack_block(unread_, *base_, events);
    } else {
        events.front() = unpack_first(unread_);
    }
    base_ = events.front();
    for (Event& event : events) {
        if (event.extension) [[unlikely]]
            unpack_extension(event, extensions[event.extension = extensions.take()]);
    }
    return events;
}

void BatchUnpacker::unpack_extension(const Event& event, Extension& extension) {
    const std::span<const std::byte> old = recent_.like(event);
    NumberReader reader(unread_);
    const std::uint64_t words = reader.take_difference(old.size() / word_bytes);
    if (words / 2 > unread_.size()) throw DamagedBatch();
    extension_.resize(words * word_bytes);
    for (std::size_t offset = 0; offset < extension_.size(); offset += word_bytes) {
        const std::uint64_t word = reader.take_difference(word_at(old, offset));
        std::memcpy(&extension_[offset], &word, word_bytes);
    }
    extension.read_from(extension_);
    recent_.remember(event, extension_);
}

}  // namespace fmsim::models
