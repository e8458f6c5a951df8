#pragma once

#include <cstdint>
#include <vector>

#include "sim/huge_pages.h"

namespace fmsim::models {

/// Objects known by a number other than 0. One that is given back is reused as it was left, with the memory it owns.
/// A reference lasts until the next take.
template <class T>
class Pool {
public:
    std::uint32_t take() {
        if (free_.empty()) {
            items_.emplace_back();
            return static_cast<std::uint32_t>(items_.size());
        }
        const std::uint32_t number = free_.back();
        free_.pop_back();
        return number;
    }
    void give_back(std::uint32_t number) { free_.push_back(number); }

    T& operator[](std::uint32_t number) { return items_[number - 1]; }
    const T& operator[](std::uint32_t number) const { return items_[number - 1]; }
    std::size_t in_use() const { return items_.size() - free_.size(); }
    /// Gives the memory back, if nothing is in use.
    void shrink() {
        if (in_use() == 0) *this = {};
    }

private:
    sim::LargeVector<T> items_;
    std::vector<std::uint32_t> free_;
};

}  // namespace fmsim::models
