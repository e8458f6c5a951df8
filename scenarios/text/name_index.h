#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "scenarios/text/names.h"

namespace fmsim::scenarios {

/// Numbers names from 0, in the order in which they are added. It probes one flat table: with millions of names,
/// std::unordered_map takes longer than all else that an importer does.
class NameIndex {
public:
    NameIndex() = default;
    /// The numbers are the positions in `names`, up to the first name that comes again.
    explicit NameIndex(const Names& names) {
        for (std::uint32_t position = 0; position < names.size(); ++position) add(names[position]);
    }

    /// By their numbers.
    const Names& names() const { return names_; }

    std::optional<std::uint32_t> find(std::string_view name) const {
        const Slot& slot = slots_[place_of(name, hash_of(name))];
        return slot.number == vacant ? std::nullopt : std::optional(slot.number);
    }

    /// The name's number, and whether it is new.
    std::pair<std::uint32_t, bool> add(std::string_view name) {
        if (2 * std::size_t{names_.size()} >= slots_.size()) grow();
        const std::uint32_t hash = hash_of(name);
        Slot& slot = slots_[place_of(name, hash)];
        if (slot.number != vacant) return {slot.number, false};
        slot = {hash, names_.size()};
        names_.push_back(name);
        return {slot.number, true};
    }

private:
    static constexpr std::uint32_t vacant = UINT32_MAX;

    struct Slot {
        std::uint32_t hash = 0;
        std::uint32_t number = vacant;
    };

    static std::uint32_t hash_of(std::string_view name) {
        return static_cast<std::uint32_t>(std::hash<std::string_view>()(name));
    }

    /// The slot that has the name, or else the one that it would get.
    std::size_t place_of(std::string_view name, std::uint32_t hash) const {
        for (std::size_t place = hash;; ++place) {
            place &= slots_.size() - 1;
            const Slot& slot = slots_[place];
            if (slot.number == vacant || (slot.hash == hash && names_[slot.number] == name)) return place;
        }
    }

    void grow() {
        for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
            if (slot.number == vacant) continue;
            std::size_t place = slot.hash & (slots_.size() - 1);
            while (slots_[place].number != vacant) place = (place + 1) & (slots_.size() - 1);
            slots_[place] = slot;
        }
    }

    Names names_;
    std::vector<Slot> slots_ = std::vector<Slot>(16);  ///< A power of two, and at most half are taken.
};

}  // namespace fmsim::scenarios
