// The fast box, its shuttle and the cell queue between threads, for ThreadSanitizer. It follows addresses, so there is
// one mapping.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "fm/shm/cell_pool.h"
#include "fm/shm/shuttle.h"

namespace {

using namespace fmsim::fm;
using namespace fmsim::fm::shm;

constexpr std::uint32_t frames = 4000, producers = 3;

/// A region with room for the cells that it lends to one receiver.
struct Member {
    Region region;
    std::array<std::byte, region_bytes(1) - sizeof(Region)> cells;
};

void require(bool holds, const char* claim) {
    if (holds) return;
    std::fprintf(stderr, "not true: %s\n", claim);
    std::abort();
}

/// Every third frame has all bits set and every third none, which is what a stale header would look like.
std::vector<std::byte> contents(std::uint32_t number, std::size_t longest) {
    const auto fill = static_cast<std::byte>(number % 3 == 0 ? 0xff : number % 3 == 1 ? 0 : number);
    return std::vector(1 + number * 37 % (number % 4 == 0 ? longest : 40), fill);
}

void run_fast_box(FastBox& box) {
    std::thread producer([&] {
        FastBoxWriter writer(&box);
        for (std::uint32_t number = 0; number < frames; ++number) {
            const std::vector<std::byte> bytes = contents(number, FastBox::max_frame_bytes);
            const ByteView part(bytes);
            while (!writer.try_write({{&part, 1}, part.size()}, number)) std::this_thread::yield();
        }
    });
    FastBoxReader reader(&box);
    for (std::uint32_t number = 0; number < frames; ++number) {
        const auto check = [&](ByteView frame) {
            require(std::ranges::equal(frame, contents(number, FastBox::max_frame_bytes)), "a box keeps its frames");
        };
        while (!reader.try_read(number, check)) std::this_thread::yield();
    }
    producer.join();
    for (const std::uint32_t sequence : {0U, frames, ~0U})
        require(!reader.try_read(sequence, [](ByteView) {}), "an empty box has no frame");
}

/// Sends even numbers from one end and odd ones from the other. Each answer is written while its question is in use.
void run_shuttle_end(FastBox& box, Shuttle::End end) {
    constexpr std::size_t longest = FastBox::slot_payload_bytes;
    Shuttle shuttle(box, end);
    const auto try_write = [&](std::uint32_t number) {
        const std::vector<std::byte> bytes = contents(number, longest);
        const ByteView part(bytes);
        return shuttle.try_write({{&part, 1}, part.size()}, number);
    };
    const bool is_first = end == Shuttle::End::box_writer;
    require(try_write(0) == is_first, "only a box's writer has the first turn");
    for (std::uint32_t number = is_first; number < frames; number += 2) {
        require(!try_write(number), "a shuttle takes no frame out of turn");
        require(!shuttle.try_read(number - 1, [](ByteView) {}), "a shuttle does not give a rank its own frame");
        const auto answer = [&](ByteView frame) {
            require(try_write(number + 1), "whoever has read may write");
            require(std::ranges::equal(frame, contents(number, longest)), "a shuttle keeps its frames");
        };
        while (!shuttle.try_read(number, answer)) std::this_thread::yield();
    }
}

void run_shuttle(FastBox& box) {
    std::thread other([&] { run_shuttle_end(box, Shuttle::End::box_reader); });
    run_shuttle_end(box, Shuttle::End::box_writer);
    other.join();
}

void produce_cells(std::byte* segment, Member* members, std::uint32_t self) {
    CellPool pool(segment, members[self].region, 1);
    for (std::uint32_t number = 0; number < frames; ++number) {
        const std::vector<std::byte> bytes = contents(number, 3000);
        Cell* cell = nullptr;
        while ((cell = pool.take(0, bytes.size())) == nullptr) std::this_thread::yield();
        cell->size = static_cast<std::uint32_t>(bytes.size());
        cell->sequence = number;
        cell->source = self;
        std::ranges::copy(bytes, cell->frame());
        members[0].region.arrived.push(segment, *cell);
    }
}

void run_cell_queue(Member* members) {
    auto* segment = reinterpret_cast<std::byte*>(members);
    std::vector<std::thread> threads;
    for (std::uint32_t self = 1; self <= producers; ++self) threads.emplace_back(produce_cells, segment, members, self);
    std::array<std::uint32_t, producers + 1> expected = {};
    const auto consume = [&](Cell& cell) {
        require(cell.sequence == expected.at(cell.source)++, "each producer's cells stay in order");
        require(std::ranges::equal(ByteView(cell.frame(), cell.size), contents(cell.sequence, 3000)),
                "a cell keeps its frame");
        members[cell.source].region.returned.push(segment, cell);
    };
    while (std::ranges::count(expected, frames) < producers) {
        if (!members[0].region.arrived.drain(segment, consume)) std::this_thread::yield();
    }
    for (std::thread& thread : threads) thread.join();
}

}  // namespace

int main() {
    static std::array<Member, producers + 1> members;
    run_fast_box(members[0].region.boxes[0]);
    run_shuttle(members[0].region.boxes[0]);
    run_cell_queue(members.data());
}
