#include "sim/adapters/ns3/memory_watch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iostream>

#include "sim/adapters/ns3/images.h"
#include "sim/adapters/rank.h"

namespace fmsim::sim::adapters {
namespace {

constexpr std::size_t unit = sizeof(std::uint32_t);

template <class... Numbers>
std::uint64_t name_from(Numbers... numbers) {
    Digest digest;
    digest.add_numbers(numbers...);
    return digest.value;
}

/// What lies at `offset`, with zeros beyond the end.
template <class Word>
Word word_at(std::span<const std::byte> bytes, std::size_t offset) {
    Word word{};
    std::memcpy(&word, bytes.data() + offset, std::min(sizeof(word), bytes.size() - offset));
    return word;
}

/// Linux puts libraries, stacks and all of a position-independent program near the top of the address space.
bool looks_like_pointer(std::uintptr_t word) {
    constexpr std::uintptr_t high = std::uintptr_t{1} << 46;
    return (word >= high && word < 4 * high) ||
           (word >= own_images().front().begin && word < reinterpret_cast<std::uintptr_t>(::sbrk(0)));
}

template <class Value>
std::string_view bytes_of_all(const std::vector<Value>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

}  // namespace

MemoryWatch& MemoryWatch::get() {
    static auto* const never_destroyed = new MemoryWatch;
    return *never_destroyed;
}

void MemoryWatch::add(Block& block) { by_name_[block.name] = &block; }

void MemoryWatch::allocated(void* start, std::size_t size, const void* caller) {
    if (std::exchange(step_, writer().order[0]) != step_) allocations_ = {};
    const OwnImage& image = *own_image_at(caller);
    const std::uint64_t place =
        name_from(step_, &image - own_images().data(), reinterpret_cast<std::uintptr_t>(caller) - image.begin, size);
    add(heap_[start] = {name_from(place, allocations_[place]++), {static_cast<std::byte*>(start), size}});
}

bool MemoryWatch::freed(void* start) {
    const auto block = heap_.find(start);
    if (block == heap_.end()) return false;
    by_name_.erase(block->second.name);
    heap_.erase(block);
    return true;
}

void MemoryWatch::describe(const void* start, Digest& digest) const {
    const auto block = heap_.find(start);
    if (block == heap_.end() || !is_running()) return;
    for (std::size_t offset = 0; offset < block->second.bytes.size(); offset += sizeof(void*))
        if (const auto word = word_at<std::uintptr_t>(block->second.bytes, offset); !looks_like_pointer(word))
            digest.add_numbers(word);
}

void MemoryWatch::watch_part(std::span<std::byte> bytes, const std::string& name, PartRules rules) {
    const auto [entry, is_new] = parts_.try_emplace(bytes.data());
    Block& block = entry->second;
    block.rules = rules;
    if (!is_new) return;
    Digest digest;
    digest.add(name);
    add(block = {digest.value, bytes, Kind::part, rules, {bytes.begin(), bytes.end()}});
}

void MemoryWatch::forget_parts() {
    for (const auto& [start, block] : parts_) by_name_.erase(block.name);
    parts_.clear();
}

void MemoryWatch::ignore(std::span<const std::byte> bytes) { ignored_[bytes.data()] = bytes.size(); }

void MemoryWatch::stop_ignoring(std::span<const std::byte> bytes) {
    ignored_.erase(ignored_.lower_bound(bytes.data()), ignored_.lower_bound(bytes.data() + bytes.size()));
}

void MemoryWatch::begin_run(const void* frame) {
    if (globals_.empty()) {
        for (const OwnImage& image : own_images())
            for (const auto variables : image.variables)
                globals_.push_back({name_from(globals_.size()), variables, Kind::global});
        for (Block& block : globals_) add(block);
    }
    auto* const low = static_cast<std::byte*>(const_cast<void*>(frame));
    const std::ptrdiff_t size = static_cast<const std::byte*>(frame_above_main()) - low;
    if (!frame_above_main() || size <= 0) fall_back("the simulation does not run within main");
    add(stack_ = {name_from(size, 0), {low, static_cast<std::size_t>(size)}, Kind::stack});
    blame_main();
}

void MemoryWatch::end_run() {
    by_name_.erase(stack_.name);
    stack_ = {};
}

void MemoryWatch::blame_nodes() { blame(Cause::nodes); }
void MemoryWatch::blame_main() { blame(Cause::main); }
void MemoryWatch::blame_nobody() { blame(Cause::nobody); }

void MemoryWatch::blame(Cause cause) {
    const Unheld unheld;
    streams_.clear();
    for (Block& block : globals_) blame(cause, block);
    blame(cause, stack_);
    for (auto* blocks : {&heap_, &parts_})
        for (auto& [start, block] : *blocks) blame(cause, block);
}

void MemoryWatch::blame(Cause cause, Block& block) {
    const std::span<const std::byte> now = block.bytes;
    std::vector<std::byte>& before = block.snapshot;
    const bool is_part = block.kind == Kind::part;
    if (before.size() != now.size() || cause == Cause::nobody ||
        (is_part && (cause == Cause::nodes ? block.rules.is_local : !block.rules.is_compared)))
        return before.assign(now.begin(), now.end());
    if (now.empty() || std::memcmp(now.data(), before.data(), now.size()) == 0) return;

    const bool is_object = is_part || block.kind == Kind::heap;
    const ObjectKind object = is_object ? kind_of_object(word_at<const void*>(now, 0)) : ObjectKind{};
    constexpr std::size_t stride = 256;
    for (std::size_t offset = object.bookkeeping_bytes; offset < now.size(); offset += unit) {
        while (offset % stride == 0 && offset + stride < now.size() &&
               std::memcmp(&now[offset], &before[offset], stride) == 0)
            offset += stride;
        const auto value = word_at<std::uint32_t>(now, offset);
        const std::uint32_t difference = value ^ word_at<std::uint32_t>(before, offset);
        if (difference == 0 || is_ignored(block, offset)) continue;
        if (is_part && cause == Cause::nodes) fall_back("a node's event changes a part of a node on another rank");

        Change change{block.name, offset, value, 0};
        const std::size_t word = offset - offset % sizeof(void*);
        // One of ns-3's objects does not survive taking over only some of its members.
        const bool is_plain = !looks_like_pointer(word_at<std::uintptr_t>(now, word)) &&
                              !looks_like_pointer(word_at<std::uintptr_t>(before, word)) &&
                              (is_part || !object.is_stock);
        for (std::uint32_t byte = 0xff; is_plain && byte != 0; byte <<= 8)
            if (difference & byte) change.mask |= byte;
        if (cause == Cause::main && change.mask != 0) by_main_.push_back(change);
        if (cause == Cause::nodes && (changed_by_own_nodes_.insert(name_from(block.name, offset)).second || is_plain))
            by_nodes_.push_back(change);
    }
    before.assign(now.begin(), now.end());
}

bool MemoryWatch::is_ignored(const Block& block, std::size_t offset) {
    const std::byte* address = block.bytes.data() + offset;
    if (const auto next = ignored_.upper_bound(address); next != ignored_.begin())
        if (const auto& [start, size] = *std::prev(next); address < start + size) return true;

    if (streams_.empty()) {
        for (const std::ostream* stream : {&std::cout, &std::cerr, &std::clog})
            streams_.push_back(reinterpret_cast<const std::byte*>(stream));
        for (const std::ios* stream : merged_file_streams())
            streams_.push_back(static_cast<const std::byte*>(dynamic_cast<const void*>(stream)));
        std::ranges::sort(streams_);
    }
    if (block.kind == Kind::global) {
        const auto [known, is_new] = library_variables_.try_emplace(address);
        if (is_new) known->second = is_library_variable(address);
        if (known->second) return true;
    }
    if (const auto next = std::ranges::upper_bound(streams_, address); next != streams_.begin()) {
        const std::byte* stream = *std::prev(next);
        const bool is_standard = stream == static_cast<void*>(&std::cout) || stream == static_cast<void*>(&std::cerr) ||
                                 stream == static_cast<void*>(&std::clog);
        if (!is_standard && address < stream + sizeof(std::ofstream)) return true;
    }
    // An OutputStreamWrapper has no virtual functions to know it by: a reference count, a stream and a flag.
    return offset == 0 && block.bytes.size() == 3 * sizeof(void*) &&
           std::ranges::binary_search(streams_, word_at<const std::byte*>(block.bytes, sizeof(void*)));
}

std::string MemoryWatch::news() {
    std::string text;
    put_part(text, bytes_of_all(by_nodes_));
    put_part(text, bytes_of_all(by_main_));
    by_nodes_.clear();
    told_by_main_ = std::exchange(by_main_, {});
    return text;
}

std::byte* MemoryWatch::find(const Change& change) const {
    const auto block = by_name_.find(change.block);
    return block == by_name_.end() || change.offset >= block->second->bytes.size()
               ? nullptr
               : &block->second->bytes[change.offset];
}

void MemoryWatch::compare(std::span<const std::string_view> news_by_rank, int own_rank) {
    std::vector<Change> by_main;
    bool nodes_have_changed = false;
    for (int rank = 0; rank < std::ssize(news_by_rank); ++rank) {
        if (rank == own_rank) continue;
        Reader news(news_by_rank[rank]);
        for (Reader changes(news.take_part()); !changes.empty(); nodes_have_changed = true)
            compare_nodes(changes.take<Change>(), rank, own_rank);
        for (Reader changes(news.take_part()); !changes.empty();) by_main.push_back(changes.take<Change>());
    }
    if (nodes_have_changed && own_rank < 0) blame_nobody();
    compare_main(by_main, own_rank);
}

void MemoryWatch::compare_nodes(const Change& change, int rank, int own_rank) {
    if (changed_by_own_nodes_.contains(name_from(change.block, change.offset))) {
        const auto block = by_name_.find(change.block);
        const Kind kind = block == by_name_.end() ? Kind::heap : block->second->kind;
        fall_back(fmt::format("nodes on ranks {} and {} change the same {}", std::min(rank, own_rank),
                              std::max(rank, own_rank),
                              kind == Kind::global  ? "global variable"
                              : kind == Kind::stack ? "local variable of main"
                                                    : "object, which the program has allocated"));
    }
    std::byte* place = own_rank < 0 ? find(change) : nullptr;
    for (std::size_t i = 0; place && i < unit; ++i)
        if (bytes_of(change.mask)[i] != 0) place[i] = static_cast<std::byte>(bytes_of(change.value)[i]);
}

void MemoryWatch::compare_main(std::span<const Change> changes, int own_rank) {
    const char* const reason = "main stores what it has read from a node, which is up to date only on that node's rank";
    std::unordered_set<std::uint64_t> places;
    for (const Change& change : changes) {
        if (own_rank < 0) places.insert(name_from(change.block, change.offset));
        const std::byte* place = find(change);
        for (std::size_t i = 0; place && i < unit; ++i)
            if (bytes_of(change.mask)[i] != 0 && static_cast<char>(place[i]) != bytes_of(change.value)[i])
                fall_back(reason);
    }
    // Only the witness may have seen that a condition on several nodes holds.
    for (const Change& change : told_by_main_)
        if (own_rank < 0 && !places.contains(name_from(change.block, change.offset))) fall_back(reason);
}

}  // namespace fmsim::sim::adapters
