#pragma once

#include <vector>

#include "fm/shm/region.h"

namespace fmsim::fm::shm {

/// A sender's own cells. The one that came back last goes out first, so few are ever touched.
class CellPool {
public:
    CellPool() = default;
    CellPool(std::byte* segment, Region& region, std::size_t members)
        : segment_(segment), region_(&region), lent_(members) {}

    /// Null while none is free, or the target has its share.
    Cell* take(std::uint32_t target, std::size_t frame_bytes) {
        collect_returned();
        std::uint32_t size_class = 0;
        while (size_classes[size_class].frame_bytes < frame_bytes) ++size_class;
        if (has_its_share(target, size_class) || is_used_up(size_class)) return nullptr;
        Cell* cell = take_from(size_class);
        ++lent_[target][size_class];
        cell->target = target;
        cell->size_class = size_class;
        return cell;
    }

    /// The size up to which no cell is missing because other targets hold it.
    std::size_t frame_bytes_for(std::uint32_t target) {
        collect_returned();
        std::size_t next = 1;
        while (next < size_classes.size() && (has_its_share(target, next) || !is_used_up(next))) ++next;
        return size_classes[next - 1].frame_bytes;
    }

private:
    using Counts = std::array<std::size_t, size_classes.size()>;

    void collect_returned() {
        region_->returned.drain(segment_, [&](Cell& cell) {
            --lent_[cell.target][cell.size_class];
            free_[cell.size_class].push_back(&cell);
        });
    }

    bool has_its_share(std::uint32_t target, std::size_t size_class) const {
        return lent_[target][size_class] == size_classes[size_class].cells_per_receiver;
    }

    bool is_used_up(std::size_t size_class) const {
        return free_[size_class].empty() && touched_[size_class] == cells_of_class(size_class, lent_.size());
    }

    Cell* take_from(std::size_t size_class) {
        if (std::vector<Cell*>& free = free_[size_class]; !free.empty()) {
            Cell* cell = free.back();
            free.pop_back();
            return cell;
        }
        const std::size_t start =
            start_of_class(size_class, lent_.size()) + touched_[size_class]++ * size_classes[size_class].cell_bytes();
        return reinterpret_cast<Cell*>(reinterpret_cast<std::byte*>(region_) + start);
    }

    std::byte* segment_ = nullptr;
    Region* region_ = nullptr;
    std::array<std::vector<Cell*>, size_classes.size()> free_;
    Counts touched_ = {};
    std::vector<Counts> lent_;
};

}  // namespace fmsim::fm::shm
