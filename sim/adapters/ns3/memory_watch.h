// Every rank has its own copy of the program's memory, and of every node. Comparing it with snapshots shows when the
// copies no longer stand for the one memory of the plain program.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "sim/adapters/bytes.h"

namespace fmsim::sim::adapters {

class MemoryWatch {
public:
    struct PartRules {
        bool is_local = false;     ///< This rank's nodes may change it.
        bool is_compared = false;  ///< What main sets in it must be the same on every rank.
    };

    static MemoryWatch& get();

    /// For a block that the program's own code at `caller` allocates while all ranks do the same.
    void allocated(void* start, std::size_t size, const void* caller);
    /// Returns whether it was such a block.
    bool freed(void* start);
    /// Adds what such a block holds beside pointers, if it was allocated during a run.
    void describe(const void* start, Digest& digest) const;
    template <class Part>
    void watch_part(Part& part, std::size_t size, const std::string& name, PartRules rules) {
        watch_part({reinterpret_cast<std::byte*>(&part), size}, name, rules);
    }
    void forget_parts();
    /// For a member that is merged in another way.
    void ignore(std::span<const std::byte> bytes);
    void stop_ignoring(std::span<const std::byte> bytes);

    /// The program's local variables lie above `frame`.
    void begin_run(const void* frame);
    void end_run();
    bool is_running() const { return !stack_.bytes.empty(); }

    /// Each puts the changes since the last of these calls down to this rank's nodes, to main, or to nobody.
    void blame_nodes();
    void blame_main();
    void blame_nobody();

    /// The changes since the last call, for all ranks to `compare`.
    std::string news();
    /// Falls back if nodes on two ranks have changed the same memory, or main has stored different values. The witness
    /// takes the nodes' changes over, and so has the program's variables as they would be.
    void compare(std::span<const std::string_view> news_by_rank, int own_rank);

private:
    /// Memory is compared in units of four bytes.
    struct Change {
        std::uint64_t block;
        std::uint64_t offset;
        std::uint32_t value;
        std::uint32_t mask;  ///< The bytes that changed; 0 in a pointer, which means nothing on another rank.
    };
    enum class Kind : std::uint8_t { global, stack, heap, part };
    struct Block {
        std::uint64_t name = 0;  ///< The same on every rank.
        std::span<std::byte> bytes;
        Kind kind = Kind::heap;
        PartRules rules;
        std::vector<std::byte> snapshot;
    };
    enum class Cause { nodes, main, nobody };

    void watch_part(std::span<std::byte> bytes, const std::string& name, PartRules rules);
    void add(Block& block);
    void blame(Cause cause);
    void blame(Cause cause, Block& block);
    bool is_ignored(const Block& block, std::size_t offset);
    std::byte* find(const Change& change) const;
    void compare_nodes(const Change& change, int rank, int own_rank);
    void compare_main(std::span<const Change> changes, int own_rank);

    std::vector<Block> globals_;
    Block stack_;
    std::unordered_map<const void*, Block> heap_;
    std::unordered_map<const void*, Block> parts_;
    std::unordered_map<std::uint64_t, Block*> by_name_;
    /// How many blocks of each place and size have been allocated in the current step of main's.
    std::unordered_map<std::uint64_t, std::uint64_t> allocations_;
    std::uint64_t step_ = 0;

    std::map<const std::byte*, std::size_t> ignored_;
    std::unordered_map<const std::byte*, bool> library_variables_;
    std::vector<const std::byte*> streams_;  ///< In order.
    std::unordered_set<std::uint64_t> changed_by_own_nodes_;
    std::vector<Change> by_nodes_;
    std::vector<Change> by_main_;
    std::vector<Change> told_by_main_;
};

}  // namespace fmsim::sim::adapters
