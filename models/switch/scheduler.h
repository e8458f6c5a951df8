// Which traffic class a port serves next.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "models/spec.h"

namespace fmsim::models {

/// Ports keep queues only for the classes that a network uses. Those have *slots*, from 0 in the order of the classes.
class ClassSlots {
public:
    explicit ClassSlots(ClassSet in_use) {
        for (std::uint8_t traffic_class = 0; traffic_class < traffic_classes; ++traffic_class) {
            if (!(in_use >> traffic_class & 1)) continue;
            slots_[traffic_class] = size_;
            classes_[size_++] = traffic_class;
        }
    }

    std::uint32_t size() const { return size_; }
    std::uint32_t slot_of(std::uint8_t traffic_class) const { return slots_[traffic_class]; }
    std::uint8_t class_in(std::uint32_t slot) const { return classes_[slot]; }

private:
    std::array<std::uint8_t, traffic_classes> slots_{};
    std::array<std::uint8_t, traffic_classes> classes_{};
    std::uint8_t size_ = 0;
};

/// Slot n is bit n.
using SlotSet = std::uint8_t;
constexpr SlotSet only(std::uint32_t slot) { return static_cast<SlotSet>(1U << slot); }

/// Strict priority. `ready` is not empty.
inline std::uint32_t highest_of(SlotSet ready) { return std::bit_width(unsigned{ready}) - 1; }

/// Start-time fair queueing (Goyal et al., SIGCOMM 1996). A class's *lead* is its bytes over its weight beyond those of
/// the class being served, so a class that was idle has saved nothing up.
inline std::uint32_t least_served(SlotSet ready, std::span<double> leads) {
    std::uint32_t chosen = highest_of(ready);
    for (std::uint32_t slot = chosen; slot-- > 0;) {
        if ((ready & only(slot)) && leads[slot] < leads[chosen]) chosen = slot;
    }
    const double passed = leads[chosen];
    for (double& lead : leads) lead = std::max(lead - passed, 0.0);
    return chosen;
}

}  // namespace fmsim::models
