#pragma once

#include <fmsim/models/connection.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "models/core/block_pool.h"
#include "models/core/event.h"

namespace fmsim::models {

/// This rank's own number for a flow: the FlowId for a planned one, and else `unplanned_bit` and a position.
using FlowIndex = std::uint32_t;

/// Where a rank keeps the state of each flow that has any. Flows that run at one time mostly have numbers that lie
/// close together, so it has pages, which exist only while they are in use.
class FlowDirectory {
public:
    struct Entry {
        /// While its connection is open.
        Source* open = nullptr;
        /// The numbers of the records of its two ends; 0 for none.
        std::uint32_t source = 0;
        std::uint32_t sink = 0;
    };

    /// Makes room for the flows up to this one, among the planned or the unplanned ones. It never shrinks.
    void extend_to(FlowIndex flow) {
        std::vector<Page*>& pages = pages_[flow / unplanned_bit];
        pages.resize(std::max<std::size_t>(pages.size(), page_number(flow) + 1), &blank_);
    }

    const Entry& operator[](FlowIndex flow) const {
        return pages_[flow / unplanned_bit][page_number(flow)]->entries[flow % page_flows];
    }

    /// Gives one `end` of the flow a record, where it had none.
    void add(FlowIndex flow, std::uint32_t Entry::*end, std::uint32_t record) {
        Page*& page = page_of(flow);
        if (page == &blank_) page = new (blocks_.take()) Page;
        ++page->records;
        page->entries[flow % page_flows].*end = record;
    }
    /// Returns the record that the end had.
    std::uint32_t remove(FlowIndex flow, std::uint32_t Entry::*end) {
        Page*& page = page_of(flow);
        const std::uint32_t record = std::exchange(page->entries[flow % page_flows].*end, 0);
        if (--page->records == 0) blocks_.give_back(std::exchange(page, &blank_));
        return record;
    }
    /// For a flow with a record of its source.
    void set_open(FlowIndex flow, Source* source) { page_of(flow)->entries[flow % page_flows].open = source; }

    /// Calls `visit` with each flow that has a record, in order. It may remove that flow's.
    void for_each(auto visit) const {
        for (const FlowIndex first : {FlowIndex{0}, unplanned_bit}) {
            const std::vector<Page*>& pages = pages_[first / unplanned_bit];
            for (FlowIndex page = 0; page < pages.size(); ++page) {
                for (FlowIndex place = 0; place < page_flows && pages[page] != &blank_; ++place) {
                    const Entry& entry = pages[page]->entries[place];
                    if (entry.source || entry.sink) visit(first + page * page_flows + place);
                }
            }
        }
    }
    void shrink() { blocks_.shrink(); }

private:
    /// Few, as one long flow keeps its page.
    static constexpr FlowIndex page_flows = 64;

    struct Page {
        std::array<Entry, page_flows> entries{};
        std::uint32_t records = 0;
    };

    static FlowIndex page_number(FlowIndex flow) { return flow % unplanned_bit / page_flows; }
    Page*& page_of(FlowIndex flow) { return pages_[flow / unplanned_bit][page_number(flow)]; }

    /// Stands for every page that does not exist, so that a look-up has no branch.
    Page blank_;
    BlockPool blocks_{sizeof(Page)};
    std::array<std::vector<Page*>, 2> pages_;
};

}  // namespace fmsim::models
